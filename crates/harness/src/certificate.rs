//! Certificates for the TLS servers that tests start.

use std::{path::Path, process::Command};

const OPENSSL_CONFIG: &str = "[req]\ndistinguished_name = name\nx509_extensions = extensions\nprompt = no\n\
    [name]\nCN = loopback\n[extensions]\nsubjectAltName = IP:127.0.0.1\nbasicConstraints = CA:FALSE\n";

/// Writes `cert.pem`, which is for 127.0.0.1 and signs itself, and `key.pem`.
pub fn write_certificate(folder: &Path) {
    std::fs::write(folder.join("openssl.cnf"), OPENSSL_CONFIG).expect("the folder is ours");
    let request =
        "req -x509 -newkey rsa:2048 -nodes -days 2 -config openssl.cnf -keyout key.pem -out cert.pem";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(folder).output();
    assert!(made.as_ref().is_ok_and(|made| made.status.success()), "openssl made no certificate: {made:?}");
}
