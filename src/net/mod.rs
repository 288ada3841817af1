//! The HTTP client that every request goes through: TLS, proxies, and bounds on size and time.

mod stop;

use std::{error::Error as _, time::Duration};

use reqwest::{Certificate, Client, Response, redirect};
pub use stop::Stop;
use url::{Host, Url};

use crate::domain::{Env, Error, Result, VERSION};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs async work from an operation, which is synchronous.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::unavailable(format!("cannot start network I/O: {error}")))?;
    let result = runtime.block_on(work);
    // A name look-up that hangs must not hold the process open.
    runtime.shutdown_background();
    result
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// `setting` names the flag or variable. The text itself stays out of the error, as it may hold a password.
pub fn secure_url(text: &str, setting: &str) -> Result<Url> {
    Url::parse(text)
        .ok()
        .filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)))
        .ok_or_else(|| {
            Error::usage(format!("{setting} is not a usable URL"))
                .help("start it with https://, or with http:// for localhost or 127.0.0.1")
        })
}

/// The host and port, which are safe to show.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// A client for `url`'s host that follows no redirects, so a key goes nowhere else.
pub fn client(env: &Env, url: &Url) -> Result<Client> {
    client_with(env, url, redirect::Policy::none())
}

fn client_with(env: &Env, url: &Url, redirects: redirect::Policy) -> Result<Client> {
    let mut builder = Client::builder()
        .user_agent(format!("swapcheck/{VERSION}"))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirects);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails on machines that have none.
        builder = builder.tls_certs_only([]);
    } else if let Some(path) = env.get("NODE_EXTRA_CA_CERTS") {
        let certificates = std::fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
        builder = builder.tls_certs_merge(certificates.ok_or_else(|| {
            Error::usage(format!("cannot read certificates from {path}"))
                .help("point NODE_EXTRA_CA_CERTS at a PEM file")
        })?);
    }
    builder.build().map_err(|error| {
        Error::unavailable(format!("cannot set up HTTPS: {}", cause(error)))
            .help("install the system's CA certificates, or set SSL_CERT_FILE")
    })
}

/// Fetches public data, which carries no key and so may be redirected. The inner error says why it failed.
pub async fn download(env: &Env, url: &Url, max_bytes: usize, timeout: Duration) -> Result<Vec<u8>, String> {
    let client = client_with(env, url, redirect::Policy::limited(5)).map_err(|error| error.to_string())?;
    let response = client.get(url.clone()).timeout(timeout).send().await.map_err(cause)?;
    if !response.status().is_success() {
        return Err(format!("HTTP {}", response.status()));
    }
    body(response, max_bytes).await
}

pub async fn body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, String> {
    let too_large = || format!("the reply is over the limit of {} MiB", max_bytes >> 20);
    if response.content_length().is_some_and(|length| length > max_bytes as u64) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// The innermost cause, which is the one that helps, and never the URL.
pub fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".to_owned();
    }
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |inner| (*inner).source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}
