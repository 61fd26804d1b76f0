//! What an error complains of, by its phrases.

#[derive(Clone, Debug, PartialEq)]
pub enum Complaint {
    /// "Does not exist or not authorized".
    Unseen,
    /// The object is visible, and this privilege on it is missing.
    Denied(Option<String>),
    Warehouse {
        over_quota: bool,
    },
    Login,
    Late,
    Blip,
    /// Any other failure of SQL or Python.
    Code,
    Unrecognized,
}

pub(super) fn complaint(upper: &str) -> Complaint {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| upper.contains(phrase));
    const BLIPS: [&str; 19] = [
        "INTERNAL ERROR",
        "; INCIDENT",
        "PROCESSING ABORTED",
        "000603",
        "(57014)",
        "TIMEOUT OF",
        "TIMED OUT",
        "TIME-OUT",
        "EXECUTION CANCELED",
        "HAS LOCKED TABLE",
        "SNOWFLAKE IS UNAVAILABLE",
        "SERVICE UNAVAILABLE",
        "TOO MANY REQUESTS",
        "UNKNOWN WHETHER",
        "CONNECTION RESET",
        "CONNECTION ABORTED",
        "CONNECTION REFUSED",
        "CONNECTION CLOSED",
        "FAILED TO CONNECT",
    ];
    if says(&["RESOURCE MONITOR '", "EXCEEDED ITS QUOTA", "CANNOT BE RESUMED", "090073"]) {
        Complaint::Warehouse { over_quota: true }
    } else if says(&["NO ACTIVE WAREHOUSE", "000606 "]) {
        Complaint::Warehouse { over_quota: false }
    } else if says(&[
        "REFUSED THE LOGIN",
        "JWT TOKEN IS INVALID",
        "USER ACCESS DISABLED",
        "HAS NOT CREATED USER",
    ]) {
        Complaint::Login
    } else if says(&["DATA HAD NOT ARRIVED"]) {
        Complaint::Late
    } else if says(&BLIPS) {
        Complaint::Blip
    } else if says(&["NOT AUTHORIZED", "OBJECT DOES NOT EXIST", "002003", "002043", "002141"]) {
        Complaint::Unseen
    } else if says(&["INSUFFICIENT PRIVILEGES", "ACCESS CONTROL ERROR"]) {
        Complaint::Denied(None)
    } else if says(&[
        "SQL COMPILATION ERROR",
        "SQL EXECUTION ERROR",
        "UNCAUGHT EXCEPTION",
        "TRACEBACK",
        "DIVISION BY ZERO",
        "INVALID IDENTIFIER",
        "IS NOT RECOGNIZED",
        "SYNTAX ERROR",
    ]) || pattern!(r"[0-9]{5} \([0-9A-Z]{5}\)").is_match(upper)
    {
        Complaint::Code
    } else {
        Complaint::Unrecognized
    }
}
