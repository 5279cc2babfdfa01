//! Runs tower-lsp on standard input and output, and fixes where it departs from the specification.

use std::io::{self, Cursor};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use llc::Llc;
use model::Interface;
use serde_json::{Value, json};
use settings::Overrides;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc::Receiver;
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_lsp::{LspService, Server};
use tower_service::Service;

use super::configuration::Wishes;
use super::handlers::Handlers;
use super::inbox::{self, UNDECODABLE};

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
    let overrides = Overrides { interface: Interface::Editor, ..overrides };
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let (seen, llc) = (Arc::new(Seen::default()), Llc::chosen(None, Llc::DEFAULT_SECONDS));
    runtime.block_on(async {
        let service = LspService::build(|client| Handlers::start(client, Wishes { overrides, llc }));
        #[cfg(debug_assertions)]
        let service = service.custom_method("mirverify/panic", Handlers::panic);
        let service = service.custom_method("mirverify/compare", Handlers::compare);
        let service = service.custom_method("mirverify/extract", Handlers::extract);
        let (inner, socket) = service.custom_method("mirverify/cfg", Handlers::cfg).finish();
        let input = Input { messages: inbox::open(), current: Cursor::default(), seen: seen.clone() };
        let server = Server::new(input, tokio::io::stdout(), socket).concurrency_level(MAX_WAITING_HANDLERS);
        server.serve(Lifecycle { inner, seen: seen.clone() }).await;
    });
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
    messages: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
    seen: Arc<Seen>,
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let is_used_up = self.current.position() == self.current.get_ref().len() as u64;
        if is_used_up && !self.seen.exit.load(Relaxed) {
            self.current = Cursor::new(ready!(self.messages.poll_recv(context)).unwrap_or_default());
        }
        Pin::new(&mut self.current).poll_read(context, buffer)
    }
}

struct Lifecycle<S> {
    inner: S,
    seen: Arc<Seen>,
}

impl<S: Service<Request, Response = Option<Response>, Future: Send + 'static>> Service<Request> for Lifecycle<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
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
            ("initialize", Some(id)) => {
                let params = without_strict_types(request.params().cloned().unwrap_or_default());
                Request::build("initialize").id(id.clone()).params(params).finish()
            }
            // The protocol wants an error for an unknown `$/` request, but tower-lsp would ignore it.
            (method, Some(id)) if method.starts_with("$/") => {
                let response = Response::from_error(id.clone(), Error::method_not_found());
                return Box::pin(async { Ok(Some(response)) });
            }
            (UNDECODABLE, Some(id)) => {
                let error = request.params().and_then(|error| serde_json::from_value(error.clone()).ok());
                let response = Response::from_error(id.clone(), error.unwrap_or_else(Error::invalid_request));
                return Box::pin(async { Ok(Some(response)) });
            }
            _ => request,
        };
        Box::pin(self.inner.call(request))
    }
}

/// tower-lsp refuses `initialize` for any value of an enumeration that it does not know. So the capabilities go to
/// the session as `experimental`, which it does not decode, and the trace level, which nothing reads, is dropped.
fn without_strict_types(mut params: Value) -> Value {
    if let Some(fields) = params.as_object_mut() {
        let capabilities = fields.remove("capabilities");
        fields.insert("capabilities".to_owned(), json!({"experimental": capabilities}));
        fields.remove("trace");
    }
    params
}
