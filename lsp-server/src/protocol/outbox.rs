//! Messages from the worker to the client.

use std::pin::Pin;

use tokio::sync::mpsc::{self, UnboundedSender};
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::Request;

type Sending = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Sends in order, and never makes the worker wait.
pub struct Outbox {
    client: Client,
    queue: UnboundedSender<Sending>,
}

impl Outbox {
    /// Must be called inside the runtime.
    pub fn new(client: Client) -> Outbox {
        let (queue, mut pending) = mpsc::unbounded_channel::<Sending>();
        tokio::spawn(async move {
            while let Some(sending) = pending.recv().await {
                sending.await;
            }
        });
        Outbox { client, queue }
    }

    pub fn notify<N: Notification<Params: Send> + 'static>(&self, params: N::Params) {
        let client = self.client.clone();
        _ = self.queue.send(Box::pin(async move { client.send_notification::<N>(params).await }));
    }

    /// The request gets a task of its own, as tower-lsp panics on an answer that nobody waits for any longer.
    pub fn request<R: Request<Params: Send, Result: Send> + 'static>(&self, params: R::Params) {
        let client = self.client.clone();
        _ = self.queue.send(Box::pin(async move {
            tokio::spawn(async move { client.send_request::<R>(params).await });
        }));
    }
}
