//! All of the server's state, the notifications that change it, and the publishing of diagnostics.

use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use compare::Effort;
use serde_json::{Map, Value};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::request::InlayHintRefreshRequest;
use tower_lsp::lsp_types::*;

use super::capabilities::Peer;
use super::configuration::{self, Configuration, Wishes};
use super::convert;
use super::document::Document;
use super::extensions::{CompareParams, Status};
use super::outbox::Outbox;
use super::rule_pages::RulePages;
use super::text::Text;
use super::worker::Mailbox;

pub struct Session {
    pub peer: Peer,
    pub documents: HashMap<Url, Document>,
    pub pages: RulePages,
    pub outbox: Outbox,
    pub mailbox: Mailbox,
    /// The first workspace folder, or else the working directory.
    root: PathBuf,
    command_line: Wishes,
    initial_settings: Map<String, Value>,
    /// With the editor's settings, or what is wrong with those.
    pub wishes: Result<Wishes, String>,
}

impl Session {
    pub fn new(outbox: Outbox, mailbox: Mailbox, command_line: Wishes) -> Session {
        Session {
            peer: Peer::default(),
            documents: HashMap::new(),
            pages: RulePages::default(),
            outbox,
            mailbox,
            root: std::env::current_dir().unwrap_or_default(),
            wishes: Ok(command_line.clone()),
            command_line,
            initial_settings: Map::new(),
        }
    }

    pub fn initialize(&mut self, params: InitializeParams) -> InitializeResult {
        self.peer = Peer::of(&params.capabilities.experimental.unwrap_or_default());
        let folder =
            params.workspace_folders.into_iter().flatten().map(|folder| folder.uri).chain(params.root_uri).next();
        if let Some(root) = folder.and_then(|folder| folder.to_file_path().ok()) {
            self.root = root;
        }
        let options = params.initialization_options.unwrap_or_default();
        self.initial_settings = configuration::our_section(options.clone()).unwrap_or_default();
        self.change_settings(options);
        let info = ServerInfo { name: convert::SOURCE.to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
        InitializeResult { capabilities: self.peer.server_capabilities(), server_info: Some(info) }
    }

    /// What the change leaves out keeps the value that the initialization options gave it.
    pub fn change_settings(&mut self, settings: Value) {
        let Some(changed) = configuration::our_section(settings) else { return };
        let ours = self.initial_settings.clone().into_iter().chain(changed).collect();
        let wishes = configuration::wishes(ours, &self.command_line, &self.root);
        if wishes != self.wishes {
            self.wishes = wishes;
            self.reconfigure(|_| true);
        }
    }

    fn reconfigure(&mut self, is_affected: impl Fn(&Document) -> bool) {
        let mut affected = Vec::new();
        for document in self.documents.values_mut().filter(|document| is_affected(document)) {
            document.configure(Configuration::load(&self.wishes, &document.path));
            affected.push(document.uri.clone());
        }
        for uri in &affected {
            self.ask_llc(uri);
        }
        if !affected.is_empty() && self.peer.refreshes_hints {
            self.outbox.request::<InlayHintRefreshRequest>(());
        }
    }

    pub fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        let path = if uri.scheme() == "file" { uri.to_file_path().ok() } else { None };
        let path = path.unwrap_or_else(|| self.root.join("untitled.mir"));
        let configuration = Configuration::load(&self.wishes, &path);
        let document = Document::new(uri.clone(), path, version, Text::new(text, self.peer.encoding), configuration);
        self.documents.insert(uri.clone(), document);
        self.ask_llc(&uri);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.documents.get_mut(&params.text_document.uri) else { return };
        for change in params.content_changes {
            document.edit(change.range, &change.text);
        }
        (document.version, document.is_unpublished) = (params.text_document.version, true);
    }

    pub fn save(&mut self, uri: &Url) {
        if let Some(document) = self.documents.get_mut(uri) {
            document.saved();
        }
        self.ask_llc(uri);
    }

    pub fn compare(&mut self, CompareParams { text_document, text }: CompareParams) {
        if let Some(document) = self.documents.get_mut(&text_document.uri) {
            (document.baseline, document.effort, document.is_unpublished) = (text, Effort::Proof, true);
        }
    }

    pub fn close(&mut self, uri: Url) {
        self.documents.remove(&uri);
        self.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(uri, Vec::new(), None));
    }

    /// Brings the client up to date. Once `should_stop` has said yes it is not asked again.
    pub fn publish(&mut self, mut should_stop: impl FnMut() -> bool) {
        self.reconfigure(|document| document.configuration.is_stale());
        // The runs of a comparison wait until everything quicker has been published.
        while let Some(document) = self.documents.values_mut().filter(|it| it.is_unpublished).min_by_key(|it| it.effort)
        {
            if document.effort == Effort::ProofAndRuns && should_stop() {
                return;
            }
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| document.check(&mut should_stop)));
            let outcome = outcome.unwrap_or_else(|_| Err("mirverify has an internal fault; see its log".to_owned()));
            let (status, diagnostics) = match outcome {
                Ok(None) => return,
                Ok(Some((mut status, found))) => {
                    status.unchecked.extend(found.iter().flat_map(|it| &it.skipped_checks).map(|&it| it.to_owned()));
                    (status, found.iter().map(|one| convert::diagnostic(document, one, &mut self.pages)).collect())
                }
                Err(reason) => convert::refusal(document, &reason),
            };
            document.is_unpublished = status.comparison.as_ref().is_some_and(|comparison| comparison.is_pending);
            if document.is_unpublished {
                document.effort = Effort::ProofAndRuns;
            }
            if document.published_status.as_ref() != Some(&status) {
                document.published_status = Some(status.clone());
                self.outbox.notify::<Status>(status);
            }
            let params = PublishDiagnosticsParams::new(document.uri.clone(), diagnostics, Some(document.version));
            self.outbox.notify::<PublishDiagnostics>(params);
        }
    }
}
