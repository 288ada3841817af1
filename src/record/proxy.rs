//! Passes each request on to its upstream, and a copy of both bodies to a channel. Headers are never copied.

use std::{
    convert::Infallible,
    sync::{Arc, mpsc::Sender},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited, combinators::BoxBody};
use hyper::{Request, Response, StatusCode, body::Incoming, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::Upstream;
use crate::net;

const MAX_REQUEST_BYTES: usize = 512 << 20;
/// A longer reply is passed on, and not recorded.
const MAX_COPIED_BYTES: usize = 32 << 20;
/// These belong to one connection. Without `accept-encoding`, the copy of the reply is plain text.
const NOT_PASSED_ON: [&str; 7] =
    ["host", "connection", "keep-alive", "transfer-encoding", "expect", "proxy-authorization", "accept-encoding"];

type Body = BoxBody<Bytes, reqwest::Error>;

#[derive(Default)]
pub struct Call {
    pub upstream: usize,
    /// Without its query, which may hold a key.
    pub path: String,
    pub request: Bytes,
    /// 0 if no reply came.
    pub status: u16,
    pub is_success: bool,
    pub response: Vec<u8>,
    pub latency: Duration,
}

/// Sends its call when the reply has ended, or the app has hung up.
struct Copy {
    call: Call,
    to: Sender<Call>,
    started: Instant,
}

impl Copy {
    fn add(&mut self, bytes: &[u8]) {
        self.call.is_success &= self.call.response.len() + bytes.len() <= MAX_COPIED_BYTES;
        if self.call.is_success {
            self.call.response.extend_from_slice(bytes);
        }
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        self.call.latency = self.started.elapsed();
        let _ = self.to.send(std::mem::take(&mut self.call));
    }
}

pub async fn serve(listener: TcpListener, upstreams: Arc<[Upstream]>, calls: Sender<Call>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else { continue };
        let _ = stream.set_nodelay(true);
        let (upstreams, calls) = (upstreams.clone(), calls.clone());
        let service = service_fn(move |request| {
            let (upstreams, calls) = (upstreams.clone(), calls.clone());
            async move { Ok::<_, Infallible>(forward(request, &upstreams, calls).await.unwrap_or_else(refusal)) }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn refusal((status, why): (StatusCode, String)) -> Response<Body> {
    let body = serde_json::json!({"error": {"message": format!("swapcheck record: {why}")}}).to_string();
    let mut response = Response::new(Full::from(body).map_err(|never| match never {}).boxed());
    *response.status_mut() = status;
    response
}

async fn forward(
    request: Request<Incoming>,
    upstreams: &[Upstream],
    to: Sender<Call>,
) -> Result<Response<Body>, (StatusCode, String)> {
    let (mut head, body) = request.into_parts();
    let addressed = |(position, upstream): (usize, &Upstream)| {
        Some((position, upstream.url_for(head.uri.path(), head.uri.query())?))
    };
    let (upstream, url) = upstreams
        .iter()
        .enumerate()
        .find_map(addressed)
        .ok_or((StatusCode::NOT_FOUND, "this path has no upstream".to_owned()))?;
    let unreachable =
        |cause: String| (StatusCode::BAD_GATEWAY, format!("{} could not be reached: {cause}", net::host_of(&url)));
    let body = Limited::new(body, MAX_REQUEST_BYTES)
        .collect()
        .await
        .map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?
        .to_bytes();
    NOT_PASSED_ON.iter().for_each(|name| drop(head.headers.remove(*name)));

    let mut copy = Copy {
        call: Call { upstream, path: head.uri.path().to_owned(), request: body.clone(), ..Call::default() },
        to,
        started: Instant::now(),
    };
    let sent = upstreams[upstream]
        .client()
        .map_err(unreachable)?
        .request(head.method, url.clone())
        .headers(head.headers)
        .body(body);
    let mut response: Response<reqwest::Body> =
        sent.send().await.map_err(|error| unreachable(net::cause(error)))?.into();
    copy.call.status = response.status().as_u16();
    copy.call.is_success = response.status().is_success();
    [header::CONNECTION, header::TRANSFER_ENCODING].iter().for_each(|name| drop(response.headers_mut().remove(name)));
    *response.version_mut() = head.version;
    let copied = move |frame: hyper::body::Frame<Bytes>| {
        frame.data_ref().into_iter().for_each(|bytes| copy.add(bytes));
        frame
    };
    Ok(response.map(|body| body.map_frame(copied).boxed()))
}
