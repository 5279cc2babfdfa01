//! The thread that does all the work.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};

use super::session::Session;

/// How often an idle server looks at its configuration files. Editors watch only inside the workspace, if at all.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

type Job = Box<dyn FnOnce(&mut Session) + Send>;

pub struct Worker {
    jobs: Arc<Sender<Job>>,
}

/// Lets another thread hand its result to the worker. It does not keep the worker alive.
#[derive(Clone)]
pub struct Mailbox(Weak<Sender<Job>>);

impl Mailbox {
    pub fn tell(&self, job: impl FnOnce(&mut Session) + Send + 'static) {
        if let Some(jobs) = self.0.upgrade() {
            Worker { jobs }.tell(job);
        }
    }
}

impl Worker {
    pub fn start(session: impl FnOnce(Mailbox) -> Session) -> Worker {
        let (jobs, queue) = mpsc::channel();
        let jobs = Arc::new(jobs);
        let session = session(Mailbox(Arc::downgrade(&jobs)));
        thread::spawn(move || work(session, &queue));
        Worker { jobs }
    }

    pub fn tell(&self, job: impl FnOnce(&mut Session) + Send + 'static) {
        _ = self.jobs.send(Box::new(job));
    }

    /// Queues the job before it first waits. If the request is cancelled before its turn, the job is not run.
    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(move |session| {
            if !reply.is_closed() {
                _ = reply.send(job(session));
            }
        });
        // A job that panics drops `reply`.
        answer.await.unwrap_or_else(|_| Err(Error::internal_error()))
    }
}

fn work(mut session: Session, queue: &Receiver<Job>) {
    loop {
        let mut next = queue.try_recv().ok();
        if next.is_none() {
            contain(|| {
                session.publish(|| {
                    next = queue.try_recv().ok();
                    next.is_some()
                })
            });
        }
        match next.map_or_else(|| queue.recv_timeout(POLL_INTERVAL), Ok) {
            Ok(job) => contain(|| job(&mut session)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// The panic hook has already written the cause to standard error, which editors keep as the server's log.
fn contain(work: impl FnOnce()) {
    _ = panic::catch_unwind(AssertUnwindSafe(work));
}
