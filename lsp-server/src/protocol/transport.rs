//! Runs tower-lsp on standard input and output, and mends its handling of `shutdown` and `exit`.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use settings::Overrides;
use tokio::io::{AsyncRead, ReadBuf, Stdin};
use tower_lsp::jsonrpc::Request;
use tower_lsp::{LspService, Server};
use tower_service::Service;

use super::handlers::Handlers;

/// Handlers only wait for the worker. With few slots, waiting requests would hold back the edits behind them.
const MAX_WAITING_HANDLERS: usize = 1024;

/// How a session ended. The protocol asks for exit status 0 only after `shutdown`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    AfterShutdown,
    Abrupt,
}

/// Serves one client, until it says `exit` or closes the input. The editor's settings win over `overrides`.
pub fn serve(overrides: Overrides) -> io::Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let seen = Arc::new(Seen::default());
    runtime.block_on(async {
        let service = LspService::build(|client| Handlers::start(client, overrides));
        #[cfg(debug_assertions)]
        let service = service.custom_method("mirverify/panic", Handlers::panic);
        let (inner, socket) = service.custom_method("mirverify/cfg", Handlers::cfg).finish();
        let input = Input { stdin: tokio::io::stdin(), seen: seen.clone() };
        let server = Server::new(input, tokio::io::stdout(), socket).concurrency_level(MAX_WAITING_HANDLERS);
        server.serve(Lifecycle { inner, seen: seen.clone() }).await;
    });
    // A read of standard input cannot be interrupted, so it must not be waited for.
    runtime.shutdown_background();
    Ok(if seen.shutdown.load(Relaxed) { Exit::AfterShutdown } else { Exit::Abrupt })
}

#[derive(Default)]
struct Seen {
    shutdown: AtomicBool,
    exit: AtomicBool,
}

/// Standard input, which ends at `exit`. tower-lsp returns only at the end of its input, with every answer written.
struct Input {
    stdin: Stdin,
    seen: Arc<Seen>,
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.seen.exit.load(Relaxed) {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.stdin).poll_read(context, buffer)
    }
}

struct Lifecycle<S> {
    inner: S,
    seen: Arc<Seen>,
}

impl<S: Service<Request>> Service<Request> for Lifecycle<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> S::Future {
        let request = match (request.method(), request.id()) {
            // Clients send `params: null` or `{}`, and tower-lsp refuses both.
            ("shutdown", Some(id)) => {
                self.seen.shutdown.store(true, Relaxed);
                Request::build("shutdown").id(id.clone()).finish()
            }
            // tower-lsp would cancel what is still unanswered, even `shutdown`. It ignores unknown `$/` messages.
            ("exit", _) => {
                self.seen.exit.store(true, Relaxed);
                Request::build("$/exit").finish()
            }
            _ => request,
        };
        self.inner.call(request)
    }
}
