//! The MCP server, on stdio. Each call runs one operation on a thread of its own.

mod allowance;
mod brief;
mod tools;

use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, Instant},
};

use allowance::Allowance;
use futures_util::FutureExt;
use jiff::Timestamp;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use tokio::sync::mpsc;
use tokio_util::{io::InspectReader, sync::CancellationToken};

use crate::{
    domain::{Error, VERSION, date},
    net::{self, Stop},
    ops::Context,
    render,
    trial::Progress,
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

struct Server {
    context: Context,
    /// `None` unless spending is allowed.
    allowance: Option<Arc<Allowance>>,
    /// The client has closed our input.
    hung_up: CancellationToken,
}

pub fn serve(context: Context) -> u8 {
    let served = Allowance::from_env(&context.env).and_then(|allowance| {
        net::block_on(async {
            let hung_up = CancellationToken::new();
            let server = Server { context, allowance: allowance.map(Arc::new), hung_up: hung_up.clone() };
            let (input, output) = rmcp::transport::stdio();
            let input = InspectReader::new(input, move |bytes| {
                if bytes.is_empty() {
                    hung_up.cancel()
                }
            });
            // A client that hangs up, even before its greeting, has only ended the session.
            if let Ok(session) = server.serve((input, output)).await {
                let _ = session.waiting().await;
            }
            Ok(())
        })
    });
    served.map_or_else(
        |error| {
            anstream::eprint!("{}", render::error(&error));
            error.exit_code()
        },
        |()| 0,
    )
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("swapcheck", VERSION))
            .with_instructions("Says which hosted LLM models this project uses, what is changing for them, and what could replace them. Start with `scan`.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list(self.allowance.is_some())))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        call: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::Call::read(&request.name, request.arguments.unwrap_or_default(), self.allowance.clone());
        let tool = tool.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        // A server runs for days, so only a day that was asked for stays fixed.
        let (started, now) = (&self.context, Timestamp::now());
        let today = if started.today == date::day_of(started.now) { date::day_of(now) } else { started.today };
        let stop = call.ct.child_token();
        // A free call is still answered, for a client that writes its requests and then only reads.
        if matches!(tool, tools::Call::Test(..)) {
            let (hung_up, stop) = (self.hung_up.clone(), stop.clone());
            tokio::spawn(async move { hung_up.cancelled().map(|()| stop.cancel()).await });
        }
        let context = Context { now, today, stop: Stop::OnRequest(stop), ..started.clone() };

        let (sender, mut updates) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            let last = Cell::new(None::<(Instant, usize)>);
            let on_progress = |progress: Progress| {
                if last
                    .get()
                    .is_none_or(|(at, finished)| at.elapsed() >= PROGRESS_INTERVAL && progress.finished > finished)
                {
                    last.set(Some((Instant::now(), progress.finished)));
                    let _ = sender.send(progress);
                }
            };
            Error::catching_panics(|| tool.run(&context, &on_progress))
        });
        while let Some(Progress { finished, planned, spent }) = updates.recv().await {
            if let Some(token) = call.meta.get_progress_token().filter(|_| !call.ct.is_cancelled()) {
                let update = ProgressNotificationParam::new(token, finished as f64).with_total(planned as f64);
                let _ = call.peer.notify_progress(update.with_message(format!("{spent} spent"))).await;
            }
        }

        let env = &self.context.env;
        let result = match work.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(json) => CallToolResult::structured(brief::fit(json, env)),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(env.mask(&error.to_string()))]),
        };
        Ok(result.into())
    }
}
