//! Asks the user's llc about a document that has been opened or saved. It may be slow, so it gets a thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use tower_lsp::lsp_types::notification::ShowMessage;
use tower_lsp::lsp_types::{MessageType, ShowMessageParams, Url};
use verifier::File;

use super::session::Session;

/// A document has one run at a time, however often it is saved.
#[derive(Default, PartialEq, Eq)]
pub enum Inquiry {
    #[default]
    Idle,
    Running,
    /// Another run is due when this one ends.
    Overtaken,
}

impl Session {
    pub fn ask_llc(&mut self, uri: &Url) {
        let Some(llc) = self.wishes.as_ref().ok().and_then(|wishes| wishes.llc.clone()) else { return };
        let Some(document) = self.documents.get_mut(uri) else { return };
        let Some(options) = document.file().map(|file| file.options.assuming_nothing()) else { return };
        let Ok(settings) = document.configuration.settings.clone() else { return };
        if document.inquiry != Inquiry::Idle {
            document.inquiry = Inquiry::Overtaken;
            return;
        }
        document.inquiry = Inquiry::Running;
        let (uri, text, mailbox) = (uri.clone(), document.text.as_str().to_owned(), self.mailbox.clone());
        thread::spawn(move || {
            let ask = || File::open(&text, &options).ok().map(|file| llc.opinion(&file));
            let opinion = panic::catch_unwind(AssertUnwindSafe(ask)).ok().flatten();
            mailbox.tell(move |session| {
                let Some(document) = session.documents.get_mut(&uri) else { return };
                let is_overtaken = std::mem::take(&mut document.inquiry) == Inquiry::Overtaken;
                let is_current = document.text.as_str() == text
                    && document.configuration.settings.as_ref().is_ok_and(|current| Arc::ptr_eq(current, &settings));
                match opinion {
                    Some(Ok(opinion)) if is_current => {
                        document.llc = Some(llc.program().to_owned());
                        document.hear(opinion);
                    }
                    Some(Err(error)) => {
                        (document.llc, document.is_unpublished) = (None, true);
                        let message = format!("mirverify: {error}");
                        session.outbox.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::ERROR, message });
                    }
                    _ => {}
                }
                if is_overtaken {
                    session.ask_llc(&uri);
                }
            });
        });
    }
}
