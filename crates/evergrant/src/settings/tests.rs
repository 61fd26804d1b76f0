use std::time::Duration;

use evergrant_core::Mode;
use evergrant_sqlapi::KeyPair;
use tempfile::TempDir;

use super::{given::KEYS, *};

const LEAST: &str = "[server]\nadmin_key = 'an-admin-key-of-some-length'\n[snowflake]\naccount = 'My_Org.main'\ntoken = 'a-token'\n";

const OIDC: &str = "[oidc]\nissuer = 'https://id.example'\nclient_id = 'c'\n[oidc.groups.'Data.On-Call']\nrole = 'Operator'\norgs = ['Big-Co']\n";

fn load_in(folder: &TempDir, bytes: impl AsRef<[u8]>, env: &[(&str, &str)]) -> Result<Settings, String> {
    let file = folder.path().join("e.toml");
    std::fs::write(&file, bytes).unwrap();
    let env = env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Settings::load(&file, &env).map_err(|error| format!("{error:#}"))
}

fn load(bytes: impl AsRef<[u8]>, env: &[(&str, &str)]) -> Result<Settings, String> {
    load_in(&TempDir::new().unwrap(), bytes, env)
}

#[test]
fn what_is_left_out_has_its_documented_default() {
    let folder = TempDir::new().unwrap();
    let Settings { engine, accounts, store_url, listen, warnings, .. } =
        load_in(&folder, LEAST, &[]).unwrap();
    let Account { options: snowflake, login, .. } = &accounts[&AccountKey::default()];
    assert_eq!([engine.retry, engine.pulse, engine.sweep].map(|wait| wait.as_secs()), [5, 60, 3600]);
    assert_eq!((engine.mode, engine.statements_per_day, engine.grace), (Mode::Repair, 300_000, None));
    assert_eq!((engine.snowflake.concurrency, snowflake.concurrency), (32, 32));
    assert_eq!(
        (engine.snowflake.role.as_str(), login.user(), engine.snowflake.history_warehouse),
        ("EVERGRANT", "EVERGRANT", None)
    );
    assert_eq!(store_url.expose_secret(), format!("sqlite://{}/evergrant.db", folder.path().display()));
    assert_eq!((listen.to_string().as_str(), warnings.len()), ("127.0.0.1:8080", 0));
}

#[test]
fn the_environment_overrides_the_file_even_with_text_that_looks_like_a_number() {
    let env = [
        ("EVERGRANT_SERVER__ADMIN_KEY", "loses"),
        ("EVERGRANT_ADMIN_KEY", "0070000000000007"),
        ("EVERGRANT_SNOWFLAKE__USER", "1e3"),
        ("EVERGRANT_SNOWFLAKE__HISTORY_WAREHOUSE", ""),
        ("EVERGRANT_SYNC__MODE", "observe"),
        ("EVERGRANT_OBSERVE__PULSE_SECONDS", "0.25"),
        ("EVERGRANT_URL", "belongs to the client commands"),
    ];
    let text =
        format!("{LEAST}history_warehouse = 'wh'\n[observe]\npulse_seconds = 9\nstatements_per_day = 2_000");
    let Settings { engine, admin_key, accounts, .. } = load(text, &env).unwrap();
    let login = &accounts[&AccountKey::default()].login;
    assert_eq!((admin_key.expose_secret(), login.user()), ("0070000000000007", "1e3"));
    assert_eq!(
        (engine.mode, engine.pulse, engine.statements_per_day),
        (Mode::Observe, Duration::from_millis(250), 2000)
    );
    assert_eq!(engine.snowflake.history_warehouse, None);
}

/// All that was read, but the secrets.
fn shown(settings: Result<Settings, String>) -> String {
    let Settings { listen, proxy_hops, requests_per_second, store_url, accounts, engine, .. } =
        settings.unwrap();
    let Account { options: snowflake, login, .. } = &accounts[&AccountKey::default()];
    format!(
        "{:?}",
        (listen, proxy_hops, requests_per_second, store_url.expose_secret(), snowflake, login, engine)
    )
}

#[test]
fn a_file_gives_the_same_settings_however_it_was_saved_or_typed() {
    let folder = TempDir::with_prefix("Données de l'été").unwrap();
    let clean = format!("# One\n[sync]\nmode = 'observe'\n[runs]\nper_org = 10\n{LEAST}");
    let windows = format!("\u{feff}{}", clean.replace('\n', "  \r\n"));
    let typed = [
        ("\n", "\r"),
        ("# One\n", "# One\r"),
        ("[runs]", "\u{feff}[runs]"),
        ("a-token'\n", "a-token'\n\u{1a}"),
        ("[sync]\nmode", "[SYNC]\nMode"),
        ("[sync]\nmode", "sync.mode"),
        ("'observe'", "\" Observe\" # for now"),
        ("per_org = 10", "Per-Org = \"10\""),
        ("'My_Org.main'", "'https://My_Org.main.snowflakecomputing.com/'"),
    ];
    let saved = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
    ];
    let expected = shown(load_in(&folder, &clean, &[]));
    assert_ne!(shown(load_in(&folder, LEAST, &[])), expected);
    for bytes in typed.map(|(from, to)| clean.replace(from, to).into_bytes()).into_iter().chain(saved) {
        assert_eq!(shown(load_in(&folder, &bytes, &[])), expected, "{}", String::from_utf8_lossy(&bytes));
    }
    let env = [
        ("EVERGRANT_ADMIN_KEY", "a-key-of-sixteen"),
        ("EVERGRANT_SNOWFLAKE__ACCOUNT", "My_Org.main"),
        ("EVERGRANT_SNOWFLAKE__TOKEN", "t"),
    ];
    assert_eq!(shown(load_in(&folder, "", &env)), shown(load_in(&folder, LEAST, &[])), "an empty file");
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_the_cause() {
    for (bytes, fault) in [
        (&b"[sync]\nmode = 'observe'\n[Sync]\nMODE = 'repair'"[..], "e.toml:4:1: sync.mode is also set at"),
        (b"[sync]\n# caf\xe9", "e.toml: line 2 is not UTF-8 text"),
        (b"[store]\nurl = \"C:\\temp\\new.db\"", "backslashes in single quotes"),
        (b"[sync]\nmode = observe", "e.toml:2:8: not valid TOML"),
        (b"[sync]\nmode = ''", "e.toml:2:1: sync.mode: expected repair or observe"),
        ("[sync]\nmode =\u{a0}'observe'".as_bytes(), "no-break space"),
        ("[sync]\nmode = “observe”".as_bytes(), "curly quotes"),
        (b"```toml\n[sync]\n```", "Markdown fence"),
        (b"[store]\nurl = \"C:\\Users\\me.db\"", "backslashes in single quotes"),
        (b"", "snowflake.account is not set"),
        (&vec![b'#'; 2 << 20], "over the limit of 1 MiB"),
    ] {
        let report = load(bytes, &[]).err().unwrap();
        assert!(report.contains(fault), "{fault} is not in {report}");
    }
}

#[test]
fn a_path_may_start_at_the_home_folder() {
    let settings = load(LEAST, &[("EVERGRANT_STORE__URL", "~/e.db")]).unwrap();
    assert_eq!(
        settings.store_url.expose_secret(),
        values::sqlite_url(&std::env::home_dir().unwrap().join("e.db"))
    );
}

#[test]
fn the_manual_has_every_setting_and_no_other_and_its_defaults_are_the_real_ones() {
    let folder = TempDir::new().unwrap();
    let all = format!(
        "{LEAST}[sigma]\nurl = 'https://api.example.com'\nclient_id = 'i'\nclient_secret = 's'\n\
         [smtp]\nhost = 'mail.example'\nfrom = 'a@example.com'\n[alerts]\nemail = 'a@example.com'\n{OIDC}"
    );
    let usual = shown(load_in(&folder, &all, &[]));
    let (mut listed, mut tried) = (Vec::new(), 0);
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/settings.md"))
            .unwrap();
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let cells = |at: usize| row.split('|').nth(at).unwrap().split(',').map(str::trim);
        let keys =
            Vec::from_iter(cells(1).map(|key| key.trim_matches('`')).filter(|key| !key.contains("NAME")));
        // A default that is told in words, or has a placeholder, cannot be tried.
        let is_value =
            |text: &str| text.parse::<u64>().is_ok() || text.starts_with('`') && !text.contains([' ', '<']);
        for (key, default) in keys.iter().zip(cells(2)).filter(|(_, default)| is_value(default)) {
            let variable = format!("EVERGRANT_{}", key.replace('.', "__").to_uppercase());
            assert_eq!(
                shown(load_in(&folder, &all, &[(&variable, default.trim_matches('`'))])),
                usual,
                "{key}"
            );
            tried += 1;
        }
        listed.extend(keys);
    }
    let mut known = KEYS.to_vec();
    known.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, known);
    assert!(tried >= 30, "{tried}");
}

#[test]
fn every_fault_is_reported_at_once_with_its_place_and_a_suggestion() {
    let text = format!(
        "{LEAST}concurency = 4\n[sync]\npulse_seconds = 1\nmode = 'fix'\n[obsreve]\nsweep_seconds = 5\n"
    );
    let report = load(text, &[("EVERGRANT_STORE__URI", "x")]).err().unwrap();
    for fault in [
        "e.toml:6:1: unknown setting snowflake.concurency; did you mean snowflake.concurrency?",
        "e.toml:8:1: unknown setting sync.pulse_seconds; did you mean observe.pulse_seconds?",
        "e.toml:9:1: sync.mode: expected repair or observe",
        "e.toml:11:1: unknown setting obsreve.sweep_seconds; did you mean observe.sweep_seconds?",
        "EVERGRANT_STORE__URI: unknown setting; did you mean EVERGRANT_STORE__URL?",
    ] {
        assert!(report.contains(fault), "{fault} is not in {report}");
    }
}

#[test]
fn a_misspelled_variable_for_the_mode_does_not_leave_the_engine_writing() {
    for variable in ["EVERGRANT_MODE", "EVERGRANT_SYNC_MODE", "EVERGRANT_SNYC__MODE"] {
        let report = load(LEAST, &[(variable, "observe")]).err().unwrap();
        assert!(report.contains("did you mean EVERGRANT_SYNC__MODE?"), "{report}");
    }
    assert!(load(LEAST, &[("EVERGRANT_MODE", "observe"), ("EVERGRANT_SYNC__MODE", "observe")]).is_ok());
}

#[test]
fn a_number_out_of_range_is_refused() {
    for key in KEYS.iter().filter(|key| {
        key.ends_with("_seconds")
            || key.ends_with("_day")
            || key.ends_with("concurrency")
            || key.ends_with("resends")
    }) {
        for value in ["-1", "nan", "inf", "1e30", "true", "'soon'", "[1]"] {
            let report = load(format!("{key} = {value}"), &[]).err().unwrap();
            assert!(report.contains(&format!(": {key}")), "{key} = {value}: {report}");
        }
    }
}

#[test]
fn no_error_quotes_a_value_wherever_a_secret_was_put() {
    for key in KEYS {
        for value in [
            "'x://me:hunter2@ y'",
            "hunter2",
            "\"hunter2",
            "['hunter2']",
            "\"hunter2\\u0007x\"",
            "{ a = 'hunter2' }",
        ] {
            let report = load(format!("{key} = {value}"), &[]).err().unwrap();
            assert!(!report.contains("hunter2"), "{report}");
        }
    }
}

#[test]
fn paths_start_from_the_file_and_the_environment_chooses_between_rivals() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("key.p8"), KeyPair::generate().unwrap().to_pem().expose_secret())
        .unwrap();
    std::fs::write(folder.path().join("seal"), format!("{}\r\n", "s".repeat(32))).unwrap();
    let text = format!("{LEAST}[secrets]\nkey_file = 'seal'\n[store]\nurl = 'sqlite://data/e.db'");
    let settings = load_in(&folder, text, &[("EVERGRANT_SNOWFLAKE__PRIVATE_KEY_FILE", "key.p8")]).unwrap();
    assert_eq!(settings.secrets_key.expose_secret(), "s".repeat(32));
    assert_eq!(settings.store_url.expose_secret(), format!("sqlite://{}/data/e.db", folder.path().display()));
    assert!(format!("{:?}", settings.account(None).unwrap().login).contains("KeyPair"));

    let report = load_in(&folder, format!("{LEAST}private_key_file = 'key.p8'"), &[]).err().unwrap();
    assert!(report.contains("are both set"), "{report}");
}

#[test]
fn the_default_secrets_key_is_made_once_and_only_for_good_settings() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join(SECRETS_FILE);
    assert!(load_in(&folder, format!("{LEAST}oops = 1"), &[]).is_err() && !file.exists());
    assert!(
        load_in(&folder, format!("{LEAST}[secrets]\nkey_file = 'unmounted'"), &[]).is_err() && !file.exists()
    );
    let [first, second] = [(); 2].map(|()| load_in(&folder, LEAST, &[]).unwrap().secrets_key);
    assert_eq!(first.expose_secret(), second.expose_secret());
    assert_ne!(first.expose_secret(), load(LEAST, &[]).unwrap().secrets_key.expose_secret());
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn an_account_gives_its_address() {
    for (account, host) in [
        ("My_Org.main", "my-org-main"),
        ("myorg-main.privatelink", "myorg-main.privatelink"),
        ("xy12345.us-east-2.aws", "xy12345.us-east-2.aws"),
        ("myorg-main.snowflakecomputing.com", "myorg-main"),
    ] {
        assert_eq!(values::account_url(account), format!("https://{host}.snowflakecomputing.com"));
    }
}

#[test]
fn routes_come_from_the_file_and_the_environment() {
    let text = format!(
        "{LEAST}[smtp]\nhost = 'mail.example'\nport = 465\nfrom = 'Grants <a@example.com>'\n[alerts]\nemail = 'a@example.com, B <b@example.com>'\n\
         [alerts.routes.Big-Team]\norgs = ['Acme-EU', 'globex']\ncontacts = ['Doe, J']\nkinds = 'red'"
    );
    let env = [
        ("EVERGRANT_ALERTS__ROUTES__BIG_TEAM__SLACK_WEBHOOK", "https://slack.example/x"),
        ("EVERGRANT_SERVER__PUBLIC_URL", "https://grants.example/config/sync/overview"),
    ];
    let alerts = load(text, &env).unwrap().engine.alerts;
    let channels = alerts.routes.iter().flat_map(|(name, it)| it.named_channels(name).map(|(name, _)| name));
    assert_eq!(
        Vec::from_iter(channels),
        ["big_team/slack", "default/a@example.com", "default/b@example.com"]
    );
    let route = format!("{:?}", alerts.routes["big_team"].route);
    assert_eq!(
        route,
        r#"Route { orgs: {Key("acme_eu"), Key("globex")}, apps: {}, contacts: {"Doe, J"}, kinds: {Red} }"#
    );
    assert!(format!("{:?}", alerts.routes["default"]).contains("Implicit"));
    assert_eq!(alerts.site.as_deref(), Some("https://grants.example"));
}

#[test]
fn a_route_that_would_be_too_wide_or_go_nowhere_is_refused() {
    let slack = "[alerts.routes.a]\nslack_webhook = 'https://slack.example/x'";
    for (text, fault) in [
        (format!("{slack}\norgs = []"), "alerts.routes.a.orgs: expected one or more"),
        (format!("{slack}\ncontacts = ' '"), "alerts.routes.a.contacts: expected one or more"),
        (format!("{slack}\norg = 'acme'"), "unknown setting alerts.routes.a.org; a route is"),
        (format!("{slack}\nkinds = ['reds']"), "alerts.routes.a.kinds: expected"),
        ("[[alerts.routes]]\norgs = 'acme'".into(), "a route is a section [alerts.routes.NAME]"),
        ("[alerts.routes.a]\norgs = 'acme'".into(), "a route needs a channel"),
        ("[alerts]\nwebhook = 'https://hook.example'".into(), "alerts.webhook_secret is not set"),
        ("[alerts]\nemail = 'a@example.com'".into(), "smtp.host is not set"),
        ("[alerts]\nemail = \"a@example.com\\r\\nBcc: b@example.com\"".into(), "expected a mail address"),
        ("[smtp]\nuser = 'u'\npassword = 'p'\ntls = 'none'".into(), "would travel in the clear"),
        ("[smtp]\nca_file = 'e.toml'".into(), "expected certificates in PEM form"),
    ] {
        let report = load(format!("{LEAST}{text}"), &[]).err().unwrap();
        assert!(report.contains(fault), "{fault} is not in {report}");
    }
}

#[test]
fn sigma_is_set_up_whole_or_not_at_all() {
    let with =
        |section: &str| load(format!("{LEAST}[sigma]\n{section}"), &[]).map(|settings| settings.engine.sigma);
    assert!(with("").unwrap().is_none());
    let whole =
        with("url = 'https://api.example.com'\nclient_id = 'i'\nclient_secret = 's'").unwrap().unwrap();
    assert_eq!((&*whole.organization.account, &*whole.organization.account_type), ("MY_ORG-MAIN", "View"));
    for (part, lacks) in [
        ("url = 'https://api.example.com'", "client_id"),
        ("client_id = 'i'\nclient_secret = 's'", "url"),
        ("embed_secret = 's'", "embed_client_id"),
    ] {
        assert!(with(part).unwrap_err().contains(&format!("sigma.{lacks} is not set")), "{part}");
    }
}

#[test]
fn sigma_gets_the_account_in_the_form_that_it_takes() {
    let sigma = "[sigma]\nurl = 'https://api.example.com'\nclient_id = 'i'\nclient_secret = 's'";
    for (name, typed) in [
        ("EVERGRANT_SNOWFLAKE__ACCOUNT", "myorg.main"),
        ("EVERGRANT_SNOWFLAKE__ACCOUNT", "https://myorg-main.snowflakecomputing.com/"),
        ("EVERGRANT_SNOWFLAKE__ACCOUNT", "MyOrg-Main.snowflakecomputing.com"),
        ("EVERGRANT_SIGMA__SNOWFLAKE_ACCOUNT", "myorg-main"),
    ] {
        let settings = load(format!("{LEAST}{sigma}"), &[(name, typed)]).unwrap();
        assert_eq!(settings.engine.sigma.unwrap().organization.account, "MYORG-MAIN", "{typed}");
    }
}

#[test]
fn a_group_keeps_its_exact_name_and_a_slip_in_it_opens_nothing() {
    let env = [
        ("EVERGRANT_OIDC__GROUPS__ALL__ROLE", "viewer"),
        ("EVERGRANT_OIDC__GROUPS__ALL__NAME", "/All Staff"),
    ];
    let groups = load(format!("{LEAST}{OIDC}"), &env).unwrap().engine.oidc.unwrap().groups;
    let read = Vec::from_iter(groups.iter().map(|(name, it)| format!("{name} {} {:?}", it.role, it.orgs)));
    assert_eq!(read, ["/All Staff viewer None", r#"Data.On-Call operator Some({Key("big_co")})"#]);
    for (old, new, fault) in [
        ("['Big-Co']", "[]", "expected one or more keys of orgs"),
        ("orgs =", "org =", "a group is a section"),
        ("'Operator'", "'ci'", "expected admin, operator, viewer or customer"),
        ("role = 'Operator'", "", "a group needs its role"),
        ("https://id", "http://id", "expected an https address"),
        ("client_id = 'c'", "", "oidc.client_id is not set"),
    ] {
        let report = load(format!("{LEAST}{}", OIDC.replace(old, new)), &[]).err().unwrap();
        assert!(report.contains(fault), "{report}");
    }
}

const EU: &str = "[accounts.eu]\naccount = 'my_org-eu'\ntoken = 'hush-eu'\n";
const SIGMA: &str = "[sigma]\nurl = 'https://api.example.com'\nclient_id = 'i'\nclient_secret = 's'\n";

fn eu() -> AccountKey {
    "eu".parse().unwrap()
}

#[test]
fn a_further_account_comes_from_the_file_or_the_environment_and_inherits_nothing() {
    let us = format!(
        "{LEAST}user = 'us'\nrole = 'us'\nhistory_warehouse = 'us'\nconcurrency = 3\nresends = 1\nidentity = ' aws_us.a1'\n\
         runner_network_policy = 'us'\nurl = 'https://us.example'\n"
    );
    let of = |settings: &Settings, name: &AccountKey| {
        let Account { options, login, engine } = &settings.accounts[name];
        format!("{:?}", (options, login, engine))
    };
    let alone = of(&load(LEAST.replace("My_Org.main", "my_org-eu"), &[]).unwrap(), &AccountKey::default());
    let [account, token] =
        [("EVERGRANT_ACCOUNTS__EU__ACCOUNT", "my_org-eu"), ("EVERGRANT_ACCOUNTS__EU__TOKEN", "t")];
    for (section, env) in [
        (EU, &[][..]),
        ("[Accounts.EU]\nAccount = 'my_org-eu'\ntoken = 't'", &[]),
        ("", &[account, token]),
        ("[accounts.eu]\naccount = 'loses'\nprivate_key_file = 'its-rival-wins.p8'", &[account, token]),
    ] {
        let settings = load(format!("{us}{section}"), env).unwrap();
        assert_eq!((settings.accounts.len(), of(&settings, &eu())), (2, alone.clone()), "{section}");
        let default = settings.engine.snowflake;
        assert_eq!((default.role.as_str(), default.identity.as_deref()), ("US", Some("AWS_US.A1")));
    }
}

#[test]
fn each_account_has_its_own_identity_and_its_own_name_in_sigma() {
    for (keys, identity, in_sigma) in [
        ("", None, "MY_ORG-EU"),
        ("identity = 'aws_eu.b2'\nsigma_account = 'other.name'\n", Some("AWS_EU.B2"), "OTHER-NAME"),
    ] {
        let settings = load(format!("{LEAST}{EU}{keys}{SIGMA}snowflake_account = 'us-own'"), &[]).unwrap();
        assert_eq!(settings.accounts[&eu()].engine.identity.as_deref(), identity);
        assert_eq!(settings.engine.snowflake.identity, None);
        let sigma = settings.engine.sigma.unwrap().organization;
        assert_eq!([&sigma.account, &sigma.other_accounts[&eu()]], ["US-OWN", in_sigma]);
    }
}

#[test]
fn a_fault_in_an_account_names_its_section_and_no_secret() {
    let many =
        String::from_iter((0..32).map(|n| format!("[accounts.a{n}]\naccount = 'o-a{n}'\ntoken = 'hush'\n")));
    for (text, env, fault) in [
        (format!("{EU}token_file = 'hush'"), None, "accounts.eu.token_file and accounts.eu.token"),
        (format!("{EU}tokn = 'hush'"), None, "unknown setting accounts.eu.tokn"),
        (EU.into(), Some("EVERGRANT_ACCOUNTS__EU__TOKN"), "EVERGRANT_ACCOUNTS__EU__TOKN: unknown setting"),
        (EU.replace(".eu]", ".default]"), None, "whose own name is `default`"),
        (EU.replace(".eu]", "]"), None, "a section [accounts.NAME]"),
        (format!("{EU}[accounts.EU]\ntoken = 'hush'"), None, "accounts.eu.token is also set at"),
        (
            "[accounts.eu]\naccount = 'o-eu'".into(),
            None,
            "accounts.eu.token or accounts.eu.token_file is not set",
        ),
        (String::new(), Some("EVERGRANT_ACCOUNTS__EU__TOKEN"), "accounts.eu.account is not set"),
        (EU.replace("my_org-eu", "MY_ORG.MAIN"), None, "[snowflake] and [accounts.eu] have one address"),
        (EU.replace("token", "private_key_file"), None, "accounts.eu.private_key_file: "),
        (EU.into(), Some("EVERGRANT_ACCOUNTS__EU__CONCURRENCY"), "accounts.eu.concurrency: "),
        (format!("{EU}sigma_account = 'hush hush!'\n{SIGMA}"), None, "accounts.eu.sigma_account: "),
        ("sigma_account = 'hush'".into(), None, "unknown setting snowflake.sigma_account"),
        (many, None, "there are 33 accounts, and the limit is 32"),
    ] {
        let report = load(format!("{LEAST}{text}"), &Vec::from_iter(env.map(|name| (name, "hush"))))
            .err()
            .expect(fault);
        assert!(report.contains(fault) && !report.contains("hush"), "{fault}: {report}");
    }
}
