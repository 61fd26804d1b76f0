//! Keys made with `openssl pkcs8 -topk8 -v2 des3`, the command in Snowflake's own guide.

use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2;
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, KeyIvInit};
use pkcs8::der::{AnyRef, Decode, Reader};
use pkcs8::pkcs5::pbes2::{Kdf, PBES2_OID, Pbkdf2Params, Pbkdf2Prf};
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier};
use secrecy::SecretSlice;

use crate::KeyError;

const DES_EDE3_CBC: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.3.7");

struct Envelope<'a> {
    derivation: Pbkdf2Params,
    iv: &'a [u8],
    ciphertext: &'a [u8],
}

impl<'a> Envelope<'a> {
    fn parse(der: &'a [u8]) -> Option<Self> {
        let (scheme, ciphertext) = pair::<AlgorithmIdentifierRef, AnyRef>(AnyRef::from_der(der).ok()?)?;
        let (kdf, cipher) = pair::<AlgorithmIdentifierRef, AlgorithmIdentifierRef>(scheme.parameters?)?;
        if scheme.oid != PBES2_OID || cipher.oid != DES_EDE3_CBC {
            return None;
        }
        let Kdf::Pbkdf2(derivation) = Kdf::try_from(kdf).ok()? else { return None };
        Some(Self { derivation, iv: cipher.parameters?.value(), ciphertext: ciphertext.value() })
    }
}

fn pair<'a, A: Decode<'a>, B: Decode<'a>>(sequence: AnyRef<'a>) -> Option<(A, B)> {
    let mut reader = pkcs8::der::SliceReader::new(sequence.value()).ok()?;
    Some((reader.decode().ok()?, reader.decode().ok()?))
}

pub(crate) fn decrypt(der: &[u8], passphrase: &str) -> Result<SecretSlice<u8>, KeyError> {
    let Envelope { derivation, iv, ciphertext } = Envelope::parse(der).ok_or(KeyError::Unsupported)?;
    let algorithm = match derivation.prf {
        Pbkdf2Prf::HmacWithSha1 => pbkdf2::PBKDF2_HMAC_SHA1,
        Pbkdf2Prf::HmacWithSha256 => pbkdf2::PBKDF2_HMAC_SHA256,
        Pbkdf2Prf::HmacWithSha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        _ => return Err(KeyError::Unsupported),
    };
    let rounds = NonZeroU32::new(derivation.iteration_count).ok_or(KeyError::Unsupported)?;
    let mut key = [0; 24];
    pbkdf2::derive(algorithm, rounds, derivation.salt.as_ref(), passphrase.as_bytes(), &mut key);
    let cipher =
        cbc::Decryptor::<des::TdesEde3>::new_from_slices(&key, iv).map_err(|_| KeyError::Unsupported)?;
    let mut buffer = ciphertext.to_vec();
    let length = cipher.decrypt_padded::<Pkcs7>(&mut buffer).map_err(|_| KeyError::WrongPassphrase)?.len();
    buffer.truncate(length);
    Ok(buffer.into())
}
