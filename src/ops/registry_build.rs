//! `registry build`: gathers the builder's inputs, and writes and signs its snapshot.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::future::join_all;
use jiff::{Timestamp, civil::Time, tz::Offset};
use serde::Serialize;

use super::Context;
use crate::{
    domain::{Error, Result, words},
    net,
    project::{Document, disk},
    registry::{
        Snapshot,
        build::{self, ANNOUNCEMENTS, Curated, FEEDS, Feed, FeedReport, Inputs},
        signature,
    },
};

const MAX_INPUT_BYTES: usize = 256 << 20;
const FEED_TIMEOUT: Duration = Duration::from_secs(120);

pub struct BuildRequest {
    pub out: PathBuf,
    /// `None` for the ones that ship with this release.
    pub announcements: Option<PathBuf>,
    /// A folder that holds feeds under their usual names. Nothing is fetched for those that it lacks.
    pub feed_folder: Option<PathBuf>,
    /// A feed's name, and its file or URL.
    pub feeds: Vec<(String, String)>,
    /// `None` for the snapshot at `out`.
    pub previous: Option<PathBuf>,
    pub signing_key: Option<PathBuf>,
    /// The build is dated at the start of the context's day, so that it can be repeated byte for byte.
    pub is_dated: bool,
}

#[derive(Serialize)]
pub struct RegistryBuilt {
    schema: &'static str,
    pub path: PathBuf,
    pub generated_at: Timestamp,
    pub models: usize,
    pub events: usize,
    pub signed: bool,
    pub feeds: Vec<FeedReport>,
    pub conflicts: Vec<String>,
}

pub fn build(context: &Context, request: &BuildRequest) -> Result<RegistryBuilt> {
    let names: Vec<_> = FEEDS.iter().map(|feed| feed.name).collect();
    if let Some((unknown, _)) = request.feeds.iter().find(|(name, _)| !names.contains(&name.as_str())) {
        return Err(Error::usage(format!("`{unknown}` is not a feed")).help(words::pick_from(unknown, &names)));
    }
    let project = context.project()?;
    if let Some(folder) = request.feed_folder.as_ref().filter(|folder| !project.root.join(folder).is_dir()) {
        return Err(Error::usage("no such folder")
            .in_file(folder.display())
            .help("point --feeds at the folder that holds the feeds"));
    }
    let announcements = match &request.announcements {
        Some(path) => project.read_given(path, MAX_INPUT_BYTES as u64)?,
        None => Document::new("announcements.json", ANNOUNCEMENTS),
    };
    let curated = Curated::read(&announcements)?;
    let signing_key =
        request.signing_key.as_ref().map(|path| project.read_given(path, 1 << 16)).transpose()?.map(|file| file.text);
    let signing_key = signing_key.as_deref().or(context.env.get("SWAPCHECK_REGISTRY_SIGNING_KEY"));
    let out = project.root.join(&request.out);
    let previous = read_previous(&project.root, request)?;

    let feeds = net::block_on(async {
        Ok(join_all(FEEDS.iter().map(async |feed| (feed, load(context, &project.root, request, feed).await))).await)
    })?;
    let day_start =
        Offset::UTC.to_timestamp(context.today.to_datetime(Time::midnight())).ok().filter(|_| request.is_dated);
    let generated_at =
        day_start.unwrap_or_else(|| Timestamp::from_second(context.now.as_second()).unwrap_or(context.now));
    let built = build::build(Inputs { generated_at, curated, feeds, previous: previous.as_ref() })?;

    let text = built.snapshot.to_text();
    let signature = signing_key.map(|key| signature::sign(key, text.as_bytes())).transpose()?;
    let write = |path: &Path, content: &str| {
        disk::write(path, content.as_bytes()).map_err(|error| disk::write_error(&path.display().to_string(), &error))
    };
    let signature_path = out.with_added_extension("sig");
    if signature.is_none() && signature_path.exists() {
        let error = Error::usage("this signature would no longer match the snapshot").in_file(signature_path.display());
        return Err(error.help("pass --sign-key, or delete it"));
    }
    write(&out, &text)?;
    signature.iter().try_for_each(|signature| write(&signature_path, signature))?;
    Ok(RegistryBuilt {
        schema: "swapcheck.registry-build/v1",
        path: request.out.clone(),
        generated_at: built.snapshot.generated_at,
        models: built.snapshot.models.len(),
        events: built.snapshot.events.len(),
        signed: signature.is_some(),
        feeds: built.feeds,
        conflicts: built.conflicts,
    })
}

fn read_previous(root: &Path, request: &BuildRequest) -> Result<Option<Snapshot>> {
    let path = request.previous.as_ref().unwrap_or(&request.out);
    let read = match fs::read(root.join(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound && request.previous.is_none() => return Ok(None),
        read => read.map_err(|error| error.to_string()),
    };
    read.and_then(|bytes| Snapshot::parse(&bytes)).map(Some).map_err(|cause| {
        Error::usage(format!("cannot read the previous snapshot: {cause}"))
            .in_file(path.display())
            .help("restore it, or name another file")
    })
}

/// The error says why there is nothing to read.
async fn load(context: &Context, root: &Path, request: &BuildRequest, feed: &Feed) -> Result<Vec<u8>, String> {
    let given = request.feeds.iter().rfind(|(name, _)| name == feed.name).map(|(_, place)| place.as_str());
    let read = |path: &Path| fs::read(root.join(path)).map_err(|error| format!("{}: {}", path.display(), error));
    let url = match (given, &request.feed_folder) {
        (Some(url), _) if url.contains("://") => url,
        (Some(file), _) => return read(Path::new(file)),
        (None, Some(folder)) => return read(&folder.join(feed.file)),
        (None, None) if context.is_offline() => return Err("offline".to_owned()),
        (None, None) => feed.url.ok_or("it has no URL, and no file was given")?,
    };
    let url = net::secure_url(url, feed.name).map_err(|error| error.to_string())?;
    net::download(&context.env, &url, MAX_INPUT_BYTES, FEED_TIMEOUT).await
}
