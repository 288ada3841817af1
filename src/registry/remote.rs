//! Fetches the signed remote snapshot, and caches it for a day.
//!
//! The cache holds only verified data, and is replaced by rename, so concurrent runs each see a whole file.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use ed25519_dalek::VerifyingKey;
use jiff::Timestamp;
use url::Url;

use super::{Origin, Snapshot, layer::Layer, signature};
use crate::{
    domain::{Env, Error, Result, VERSION, hash::hash16},
    net,
    project::disk,
};

const DEFAULT_URL: &str = "https://allthingsn.github.io/swapcheck-registry/snapshot.json";
const CACHE_LIFETIME: Duration = Duration::from_hours(24);
/// How long the default registry is left alone after it could not be reached.
const RETRY_AFTER: Duration = Duration::from_hours(1);
/// The default has a fallback, so it is not worth a long wait.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const CHOSEN_TIMEOUT: Duration = Duration::from_secs(30);
/// A cached snapshot from further ahead was dated by mistake, and must not shut out every later one.
const MISDATED_AFTER: Duration = Duration::from_hours(24 * 45);
const MAX_SNAPSHOT_BYTES: usize = 32 << 20;
const MAX_SIGNATURE_BYTES: usize = 1 << 20;

pub struct Source<'a> {
    /// `None` for the published registry.
    pub url: Option<&'a str>,
    /// A trusted public key, or the path of one.
    pub key: Option<&'a str>,
    pub offline: bool,
}

pub struct Fetched {
    pub(super) layer: Option<Layer>,
    pub(super) origin: Origin,
    pub(super) warning: Option<String>,
}

enum Failure {
    Unusable(String),
    BadSignature,
}

pub fn load(source: &Source, env: &Env) -> Result<Fetched> {
    let url = net::secure_url(source.url.unwrap_or(DEFAULT_URL), "the registry URL")?;
    let key = source.key.unwrap_or(signature::PUBLISHED_KEY);
    let key = signature::public_key(&fs::read_to_string(key).unwrap_or_else(|_| key.to_owned()))?;
    let cache = Cache::new(env, &url, &key);
    let cached = cache.read();
    let without_fetch = |layer: Option<Layer>, warning| {
        let origin = if layer.is_some() { Origin::Cache } else { Origin::Bundled };
        Ok(Fetched { layer, origin, warning })
    };
    let host = net::host_of(&url);
    let fallback = if cached.is_some() { "the cached copy" } else { "the bundled snapshot" };
    if source.offline {
        let is_missed = source.url.is_some() && cached.is_none();
        return without_fetch(
            cached,
            is_missed.then(|| format!("offline, so the registry at {host} was not read; using {fallback}")),
        );
    }
    if cached.is_some() && cache.is_fresh() {
        return without_fetch(cached, None);
    }
    if source.url.is_none() && cache.failed_lately() {
        return without_fetch(
            cached,
            Some(format!("the registry at {host} failed within the last hour; using {fallback}")),
        );
    }

    let timeout = if source.url.is_some() { CHOSEN_TIMEOUT } else { DEFAULT_TIMEOUT };
    match net::block_on(async { Ok(fetch(env, &url, &key, timeout, cached.as_ref()).await) })? {
        Ok(snapshot) => {
            cache.write(&snapshot);
            Ok(Fetched { layer: Some(Layer::of(&snapshot)), origin: Origin::Remote, warning: None })
        }
        Err(Failure::BadSignature) => {
            Err(Error::unavailable(format!("the registry at {host} failed its signature check, so it was not read"))
                .help("for your own registry, pass its public key with --registry-key; --offline goes on without it"))
        }
        Err(Failure::Unusable(cause)) if source.url.is_some() => {
            Err(Error::unavailable(format!("cannot use the registry at {host}: {cause}"))
                .help(format!("check the URL, or pass --offline to use {fallback}")))
        }
        Err(Failure::Unusable(cause)) => {
            cache.note_failure();
            without_fetch(cached, Some(format!("cannot use the registry at {host} ({cause}); using {fallback}")))
        }
    }
}

async fn fetch(
    env: &Env,
    url: &Url,
    key: &VerifyingKey,
    timeout: Duration,
    cached: Option<&Layer>,
) -> Result<Snapshot, Failure> {
    let mut signature_url = url.clone();
    signature_url.set_path(&format!("{}.sig", url.path()));
    let (bytes, signed) = tokio::join!(
        net::download(env, url, MAX_SNAPSHOT_BYTES, timeout),
        net::download(env, &signature_url, MAX_SIGNATURE_BYTES, timeout)
    );
    let bytes = bytes.map_err(Failure::Unusable)?;
    let signed = signed.map_err(|cause| Failure::Unusable(format!("its signature (.sig) is missing: {cause}")))?;
    if !signature::is_valid(key, &bytes, &signed) {
        return Err(Failure::BadSignature);
    }
    let snapshot = Snapshot::parse(&bytes).map_err(Failure::Unusable)?;
    // A signature never expires, so an old snapshot could be replayed to hide a retirement.
    match cached.filter(|cached| {
        snapshot.generated_at < cached.generated_at && cached.generated_at < Timestamp::now() + MISDATED_AFTER
    }) {
        Some(cached) => Err(Failure::Unusable(format!(
            "its snapshot of {} is older than the cached one of {}",
            snapshot.generated_at, cached.generated_at
        ))),
        None => Ok(snapshot),
    }
}

/// `None` inside on a machine with no home folder. A cache that cannot be written only costs time.
struct Cache(Option<PathBuf>);

impl Cache {
    fn new(env: &Env, url: &Url, key: &VerifyingKey) -> Self {
        let under = |variable, rest| env.get(variable).map(|folder| Path::new(folder).join(rest));
        let folder = under("XDG_CACHE_HOME", "swapcheck").or_else(|| match std::env::consts::OS {
            "windows" => under("LOCALAPPDATA", "swapcheck/Cache"),
            "macos" => under("HOME", "Library/Caches/swapcheck"),
            _ => under("HOME", ".cache/swapcheck"),
        });
        // The version is part of the name, because a release keeps only the fields that it knows.
        let name = format!("registry-{}.json", hash16(&(url.as_str(), key.as_bytes(), VERSION)));
        Self(folder.map(|folder| folder.join(name)))
    }

    fn failure_mark(&self) -> Option<PathBuf> {
        self.0.as_ref().map(|path| path.with_extension("failed"))
    }

    fn read(&self) -> Option<Layer> {
        Layer::index(fs::read_to_string(self.0.as_ref()?).ok()?.into())
    }

    fn is_fresh(&self) -> bool {
        self.0.as_deref().is_some_and(|path| is_younger_than(path, CACHE_LIFETIME))
    }

    fn failed_lately(&self) -> bool {
        self.failure_mark().is_some_and(|path| is_younger_than(&path, RETRY_AFTER))
    }

    fn write(&self, snapshot: &Snapshot) {
        if let Some(path) = &self.0 {
            let _ = disk::write(path, snapshot.to_text().as_bytes());
        }
    }

    fn note_failure(&self) {
        if let Some(path) = self.failure_mark() {
            let _ = disk::write(&path, b"");
        }
    }
}

fn is_younger_than(path: &Path, limit: Duration) -> bool {
    let age = fs::metadata(path).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age < limit)
}
