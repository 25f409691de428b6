//! `mcp`: the agent's commands as tools. Nothing here or below it prints, since stdout is the protocol's.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, ContentBlock, Implementation, ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::Deserialize;

use super::desk::{self, Desk, LoopFlags};
use super::submissions::Submission;
use super::{GUIDE, words};
use crate::cli::exit::Exit;
use crate::cli::flags::Common;
use crate::exec;

const INSTRUCTIONS: &str = "Gives every function of this Rust crate a unit test, with you as the \
    author. Read `guide` once. Then call `next` and `submit` until one says that the loop is over. \
    Edit no file: `submit` writes the tests.";

/// For a coding agent: serve next, submit, lookup and status over stdio
#[derive(clap::Args)]
pub struct Mcp {
    #[command(flatten)]
    flags: LoopFlags,
}

impl Mcp {
    pub fn run(self, common: Common) -> Result<Exit> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let server = Server(Arc::new((common, self.flags)));
        let served = runtime.block_on(async {
            let stdio = rmcp::transport::stdio();
            let running = server.serve(stdio).await.context("no MCP client began a session")?;
            tokio::select! {
                ended = running.waiting() => ended.map(|_| Exit::Passed).map_err(Into::into),
                () = interrupted() => Ok(Exit::Interrupted),
            }
        });
        // A call that is still running has nobody to answer, and a read of stdin may never return.
        exec::interrupt();
        runtime.shutdown_timeout(Duration::from_secs(2));
        served
    }
}

async fn interrupted() {
    while !exec::interrupted() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

#[derive(Clone)]
struct Server(Arc<(Common, LoopFlags)>);

#[derive(Deserialize, JsonSchema)]
struct NextArguments {
    /// How many briefs to get. 5 to 10 share a build well. The default is 1.
    count: Option<NonZeroUsize>,
    /// Get this function's brief again.
    id: Option<String>,
    /// Your name, where several agents work at once.
    agent: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct SubmitArguments {
    /// One for each function.
    tests: Vec<Submission>,
}

#[derive(Deserialize, JsonSchema)]
struct LookupArguments {
    /// Such as `Parser` or `Parser::new`.
    names: Vec<String>,
}

#[tool_router]
impl Server {
    #[tool(description = "The rules for tests. Read them once, before `next`.")]
    fn guide(&self) -> String {
        GUIDE.into()
    }

    #[tool(
        description = "Get briefs of functions that need a test, or hear that the loop is over."
    )]
    async fn next(&self, Parameters(given): Parameters<NextArguments>) -> CallToolResult {
        self.answer(move |common, flags| {
            let desk = Desk::open(common, flags)?.for_agent(given.agent);
            Ok(words::next(&desk.next(given.count.map_or(1, Into::into), given.id.as_deref())?))
        })
        .await
    }

    #[tool(description = "Have tests judged and written, and hear what each still misses.")]
    async fn submit(&self, Parameters(given): Parameters<SubmitArguments>) -> CallToolResult {
        self.answer(move |common, flags| {
            ensure!(
                !given.tests.is_empty(),
                "`tests` is empty: give an `id` and a `test` for each"
            );
            Ok(words::submitted(&Desk::open(common, flags)?.submit(given.tests)?))
        })
        .await
    }

    #[tool(description = "Get the crate's definitions of types, traits, functions or constants.")]
    async fn lookup(&self, Parameters(given): Parameters<LookupArguments>) -> CallToolResult {
        self.answer(move |common, _| Ok(words::definitions(&desk::lookup(common, &given.names)?)))
            .await
    }

    #[tool(description = "See how far the loop is, and who holds which function.")]
    async fn status(&self) -> CallToolResult {
        self.answer(|common, flags| Ok(words::status(&Desk::open(common, flags)?.status()?))).await
    }

    /// A failure is the tool's answer, not the protocol's, so that the agent gets to read it.
    async fn answer(
        &self,
        call: impl FnOnce(&Common, &LoopFlags) -> Result<String> + Send + 'static,
    ) -> CallToolResult {
        let given = self.0.clone();
        let answer = tokio::task::spawn_blocking(move || call(&given.0, &given.1)).await;
        match answer.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        }
    }
}

#[tool_handler]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agent-tests", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }
}
