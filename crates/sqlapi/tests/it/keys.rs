//! OpenSSL makes the files, as it does for anyone who follows Snowflake's guide.

use std::process::Command;

use evergrant_sqlapi::{KeyError, KeyPair};
use secrecy::ExposeSecret;

/// Runs a shell pipeline in a folder that holds `key` as key.pem.
fn openssl(key: &KeyPair, pipeline: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("key.pem"), key.to_pem().expose_secret()).unwrap();
    let output = Command::new("sh").args(["-c", pipeline]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{pipeline}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_public_key_and_its_fingerprint_are_those_that_openssl_computes() {
    let key = KeyPair::generate().unwrap();
    let der = "openssl rsa -in key.pem -pubout -outform DER";
    assert_eq!(key.public_key(), openssl(&key, &format!("{der} | openssl base64 -A")).trim());
    let digest = openssl(&key, &format!("{der} | openssl dgst -sha256 -binary | openssl base64"));
    assert_eq!(key.fingerprint(), format!("SHA256:{}", digest.trim()));
    assert_eq!(format!("{key:?}"), format!("KeyPair({:?})", key.fingerprint()));
    assert_eq!(KeyPair::from_pkcs8_der(&key.to_pkcs8_der()).unwrap().fingerprint(), key.fingerprint());
}

#[test]
fn an_encrypted_key_opens_with_its_passphrase_and_no_other() {
    let key = KeyPair::generate().unwrap();
    for cipher in ["des3", "des3 -v2prf hmacWithSHA1", "aes256", "aes128"] {
        let pem =
            openssl(&key, &format!("openssl pkcs8 -topk8 -v2 {cipher} -in key.pem -passout pass:sesame"));
        assert_eq!(
            KeyPair::from_pem(&pem, Some("sesame")).unwrap().fingerprint(),
            key.fingerprint(),
            "{cipher}"
        );
        assert_eq!(
            KeyPair::from_pem(&pem, Some("barley")).unwrap_err(),
            KeyError::WrongPassphrase,
            "{cipher}"
        );
        assert_eq!(KeyPair::from_pem(&pem, None).unwrap_err(), KeyError::PassphraseMissing, "{cipher}");
    }
}

#[test]
fn a_key_is_read_however_it_was_saved_or_pasted() {
    let key = KeyPair::generate().unwrap();
    let pem = key.to_pem().expose_secret().to_owned();
    let pkcs1 = openssl(&key, "openssl rsa -in key.pem -traditional || openssl rsa -in key.pem");
    assert!(pkcs1.contains("BEGIN RSA PRIVATE KEY"));
    let after_public = openssl(&key, "openssl rsa -in key.pem -pubout; cat key.pem");
    let mangled =
        ["\r\n", "\\n", " ", " \n    "].map(|line_end| format!("\u{feff}{}", pem.replace('\n', line_end)));
    for text in mangled.into_iter().chain([pkcs1, after_public]) {
        assert_eq!(KeyPair::from_pem(&text, Some("unneeded")).unwrap().fingerprint(), key.fingerprint());
    }
}

#[test]
fn a_file_that_holds_no_usable_key_says_what_is_wrong() {
    let key = KeyPair::generate().unwrap();
    let cases = [
        ("echo hello", "not a private key in PEM form"),
        ("head -n 9 key.pem", "not a private key in PEM form"),
        ("openssl rsa -in key.pem -pubout", "this is a public key"),
        ("openssl genrsa 1024", "2048 to 8192 bits"),
        (
            "openssl ecparam -name prime256v1 -genkey -noout | openssl pkcs8 -topk8 -nocrypt",
            "not an RSA private key",
        ),
        ("openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in key.pem -passout pass:sesame", "convert it with"),
    ];
    for (pipeline, expected) in cases {
        let error = KeyPair::from_pem(&openssl(&key, pipeline), Some("sesame")).unwrap_err().to_string();
        assert!(error.contains(expected), "{pipeline}: {error}");
    }
}
