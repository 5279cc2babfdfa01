//! What the client can do, and what the server offers it.

use tower_lsp::lsp_types::*;

use super::convert;
use super::text::Encoding;

#[derive(Default, Clone, Copy)]
pub struct Peer {
    pub encoding: Encoding,
    pub refreshes_hints: bool,
    pub takes_versioned_edits: bool,
    asks_for_visible_tokens: bool,
}

impl Peer {
    pub fn of(client: &ClientCapabilities) -> Peer {
        let (workspace, documents) = (client.workspace.as_ref(), client.text_document.as_ref());
        let encodings = client.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        let has_utf8 = encodings.is_some_and(|encodings| encodings.contains(&PositionEncodingKind::UTF8));
        let is_set = |flag: &dyn Fn() -> Option<bool>| flag() == Some(true);
        Peer {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            refreshes_hints: is_set(&|| workspace?.inlay_hint.as_ref()?.refresh_support),
            takes_versioned_edits: is_set(&|| workspace?.workspace_edit.as_ref()?.document_changes),
            asks_for_visible_tokens: is_set(&|| documents?.semantic_tokens.as_ref()?.requests.range),
        }
    }

    pub fn server_capabilities(self) -> ServerCapabilities {
        let characters = |all: &str| Some(all.chars().map(String::from).collect());
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            ..Default::default()
        };
        let tokens = SemanticTokensOptions {
            legend: convert::legend(),
            range: Some(true),
            // A large file has millions of numbers' worth of tokens, which an editor would fetch after every edit.
            full: Some(SemanticTokensFullOptions::Bool(!self.asks_for_visible_tokens)),
            ..Default::default()
        };
        let actions =
            CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]), ..Default::default() };
        let rename = RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
        ServerCapabilities {
            position_encoding: Some(match self.encoding {
                Encoding::Utf8 => PositionEncodingKind::UTF8,
                Encoding::Utf16 => PositionEncodingKind::UTF16,
            }),
            text_document_sync: Some(sync.into()),
            hover_provider: Some(true.into()),
            completion_provider: Some(CompletionOptions {
                trigger_characters: characters("$%.:@"),
                ..Default::default()
            }),
            signature_help_provider: Some(SignatureHelpOptions {
                trigger_characters: characters(" ,"),
                ..Default::default()
            }),
            definition_provider: Some(OneOf::Left(true)),
            references_provider: Some(OneOf::Left(true)),
            document_highlight_provider: Some(OneOf::Left(true)),
            rename_provider: Some(OneOf::Right(rename)),
            document_symbol_provider: Some(OneOf::Left(true)),
            folding_range_provider: Some(true.into()),
            semantic_tokens_provider: Some(tokens.into()),
            inlay_hint_provider: Some(OneOf::Left(true)),
            code_action_provider: Some(actions.into()),
            ..Default::default()
        }
    }
}
