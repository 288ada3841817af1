//! Ed25519 over a snapshot's exact bytes, in base64 beside it.

use base64::{Engine, engine::general_purpose::STANDARD};
use ed25519_dalek::{
    Signature, Signer, SigningKey, VerifyingKey,
    pkcs8::{DecodePrivateKey, DecodePublicKey},
};

use crate::domain::{Error, Result};

/// The key of the published registry.
pub const PUBLISHED_KEY: &str = "MCowBQYDK2VwAyEAUKgdSlRzX5U1Sw4gneS8HNyF5Vj1vV7u4GkKhkhOTqA=";

/// The bytes of a key written as PEM, as PEM's base64 alone, or as hex.
fn key_bytes(text: &str) -> Option<Vec<u8>> {
    // CI secrets often hold PEM with its line breaks as spaces or as `\n`.
    let body = text.split("-----").nth(2).unwrap_or(text).replace("\\n", "");
    let body: String = body.split_whitespace().collect();
    hex::decode(&body).ok().or_else(|| STANDARD.decode(&body).ok())
}

pub fn public_key(text: &str) -> Result<VerifyingKey> {
    key_bytes(text)
        .and_then(|bytes| {
            VerifyingKey::try_from(&bytes[..]).ok().or_else(|| VerifyingKey::from_public_key_der(&bytes).ok())
        })
        .ok_or_else(|| {
            Error::usage("the registry key is not an Ed25519 public key").help(
                "give --registry-key or SWAPCHECK_REGISTRY_KEY a PEM file, PEM text, or 32 bytes in hex or base64",
            )
        })
}

pub fn is_valid(key: &VerifyingKey, bytes: &[u8], signature: &[u8]) -> bool {
    let signature = STANDARD.decode(signature.trim_ascii()).ok().and_then(|raw| Signature::from_slice(&raw).ok());
    signature.is_some_and(|signature| key.verify_strict(bytes, &signature).is_ok())
}

pub fn sign(private_key: &str, bytes: &[u8]) -> Result<String> {
    let key = key_bytes(private_key).and_then(|der| SigningKey::from_pkcs8_der(&der).ok()).ok_or_else(|| {
        Error::usage("the signing key is not an Ed25519 private key in PEM")
            .help("make one with `openssl genpkey -algorithm ed25519`")
    })?;
    Ok(STANDARD.encode(key.sign(bytes).to_bytes()))
}
