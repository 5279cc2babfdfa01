//! tower-lsp's handlers. Each queues its job before it first waits, which keeps edits and requests in order.

use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::configuration::Wishes;
use super::extensions::{Cfg, CompareParams};
use super::outbox::Outbox;
use super::session::Session;
use super::worker::Worker;

pub struct Handlers {
    worker: Worker,
}

impl Handlers {
    pub fn start(client: Client, wishes: Wishes) -> Handlers {
        Handlers { worker: Worker::start(|mailbox| Session::new(Outbox::new(client), mailbox, wishes)) }
    }

    pub async fn cfg(&self, params: TextDocumentPositionParams) -> Result<Option<Cfg>> {
        self.worker.ask(move |session| Ok(session.cfg(params))).await
    }

    pub async fn compare(&self, params: CompareParams) {
        self.worker.tell(move |session| session.compare(params));
    }

    pub async fn extract(&self, params: TextDocumentPositionParams) -> Result<String> {
        self.worker.ask(move |session| session.extract(params)).await
    }

    /// No input is known to cause a panic, so the test of surviving one has to ask for it.
    #[cfg(debug_assertions)]
    pub async fn panic(&self) -> Result<()> {
        self.worker.ask(|_| panic!("the client asked for a panic")).await
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.worker.ask(move |session| Ok(session.initialize(params))).await
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.worker.tell(move |session| session.change_settings(params.settings));
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.worker.tell(move |session| session.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.worker.tell(move |session| session.change(params));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.worker.tell(move |session| session.save(&params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.worker.tell(move |session| session.close(params.text_document.uri));
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        self.worker.ask(move |session| session.rename(params)).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.worker.ask(move |session| Ok(session.hover(params.text_document_position_params))).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.worker.ask(move |session| Ok(session.completion(params.text_document_position))).await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        self.worker.ask(move |session| Ok(session.signature_help(params.text_document_position_params))).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        self.worker.ask(move |session| Ok(session.definition(params.text_document_position_params))).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.worker.ask(move |session| Ok(session.references(params))).await
    }

    async fn document_highlight(&self, params: DocumentHighlightParams) -> Result<Option<Vec<DocumentHighlight>>> {
        self.worker.ask(move |session| Ok(session.highlights(params.text_document_position_params))).await
    }

    async fn prepare_rename(&self, params: TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
        self.worker.ask(move |session| Ok(session.prepare_rename(params))).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.worker.ask(move |session| Ok(session.symbols(params.text_document))).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.worker.ask(move |session| Ok(session.folds(params.text_document))).await
    }

    async fn semantic_tokens_full(&self, params: SemanticTokensParams) -> Result<Option<SemanticTokensResult>> {
        self.worker.ask(move |session| Ok(session.tokens(params.text_document, None).map(Into::into))).await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        self.worker
            .ask(move |session| Ok(session.tokens(params.text_document, Some(params.range)).map(Into::into)))
            .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.worker.ask(move |session| Ok(session.hints(params))).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<serde_json::Value>> {
        self.worker.ask(move |session| session.execute(params)).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.worker.ask(move |session| Ok(session.code_actions(params))).await
    }
}
