//! What the client can do, and what the server offers it.

use tower_lsp::lsp_types::*;

use super::convert;
use super::extensions::APPLY_FIX;
use super::text::Encoding;
use crate::ide::tidy;

#[derive(Default, Clone, Copy)]
pub struct Peer {
    pub encoding: Encoding,
    pub refreshes_hints: bool,
    pub takes_versioned_edits: bool,
    pub takes_code_actions: bool,
    pub takes_preferred_actions: bool,
    pub applies_edits: bool,
    pub nests_symbols: bool,
    pub takes_label_offsets: bool,
    pub takes_snippets: bool,
    pub has_markdown_hovers: bool,
    pub has_markdown_completions: bool,
    prepares_renames: bool,
    asks_for_visible_tokens: bool,
}

impl Peer {
    pub fn of(client: &ClientCapabilities) -> Peer {
        let (workspace, documents) = (client.workspace.as_ref(), client.text_document.as_ref());
        let encodings = client.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        let has_utf8 = encodings.is_some_and(|encodings| encodings.contains(&PositionEncodingKind::UTF8));
        let is_set = |flag: &dyn Fn() -> Option<bool>| flag() == Some(true);
        let actions = documents.and_then(|documents| documents.code_action.as_ref());
        // The formats are listed in the order of preference.
        let prefers_markdown =
            |formats: &Option<Vec<MarkupKind>>| Some(*formats.as_ref()?.first()? == MarkupKind::Markdown);
        Peer {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            refreshes_hints: is_set(&|| workspace?.inlay_hint.as_ref()?.refresh_support),
            takes_versioned_edits: is_set(&|| workspace?.workspace_edit.as_ref()?.document_changes),
            takes_code_actions: actions.is_some_and(|actions| actions.code_action_literal_support.is_some()),
            takes_preferred_actions: is_set(&|| actions?.is_preferred_support),
            applies_edits: is_set(&|| workspace?.apply_edit),
            nests_symbols: is_set(&|| documents?.document_symbol.as_ref()?.hierarchical_document_symbol_support),
            takes_label_offsets: is_set(&|| {
                let signature = documents?.signature_help.as_ref()?.signature_information.as_ref()?;
                signature.parameter_information.as_ref()?.label_offset_support
            }),
            takes_snippets: is_set(&|| documents?.completion.as_ref()?.completion_item.as_ref()?.snippet_support),
            has_markdown_hovers: is_set(&|| prefers_markdown(&documents?.hover.as_ref()?.content_format)),
            has_markdown_completions: is_set(&|| {
                prefers_markdown(&documents?.completion.as_ref()?.completion_item.as_ref()?.documentation_format)
            }),
            prepares_renames: is_set(&|| documents?.rename.as_ref()?.prepare_support),
            asks_for_visible_tokens: is_set(&|| documents?.semantic_tokens.as_ref()?.requests.range),
        }
    }

    pub fn server_capabilities(self) -> ServerCapabilities {
        let characters = |all: &str| Some(all.chars().map(String::from).collect());
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..Default::default()
        };
        let tokens = SemanticTokensOptions {
            legend: convert::legend(),
            range: Some(true),
            // A large file has millions of numbers' worth of tokens, which an editor would fetch after every edit.
            full: Some(SemanticTokensFullOptions::Bool(!self.asks_for_visible_tokens)),
            ..Default::default()
        };
        let kinds = [CodeActionKind::QUICKFIX].into_iter().chain(tidy::ACTIONS.map(|action| action.kind.into()));
        let actions = CodeActionOptions { code_action_kinds: Some(kinds.collect()), ..Default::default() };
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
            rename_provider: Some(if self.prepares_renames { OneOf::Right(rename) } else { OneOf::Left(true) }),
            document_symbol_provider: Some(OneOf::Left(true)),
            folding_range_provider: Some(true.into()),
            semantic_tokens_provider: Some(tokens.into()),
            inlay_hint_provider: Some(OneOf::Left(true)),
            code_action_provider: Some(if self.takes_code_actions {
                actions.into()
            } else {
                self.applies_edits.into()
            }),
            execute_command_provider: (self.applies_edits && !self.takes_code_actions)
                .then(|| ExecuteCommandOptions { commands: vec![APPLY_FIX.to_owned()], ..Default::default() }),
            ..Default::default()
        }
    }
}
