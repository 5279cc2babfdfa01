//! What the client can do, and what the server offers it.

use serde_json::{Value, json};
use tower_lsp::lsp_types::*;

use super::convert;
use super::extensions::APPLY_FIX;
use super::text::Encoding;
use crate::ide::tidy;

/// From `Text`, which is 1, to `Reference`, which is 18. A client that lists no kinds knows only these.
const FIRST_COMPLETION_KINDS: u64 = (1 << 19) - 2;

#[derive(Default, Clone, Copy)]
pub struct Peer {
    pub encoding: Encoding,
    pub refreshes_hints: bool,
    pub takes_versioned_edits: bool,
    pub takes_code_actions: bool,
    pub takes_preferred_actions: bool,
    pub takes_disabled_actions: bool,
    pub applies_edits: bool,
    pub nests_symbols: bool,
    pub takes_label_offsets: bool,
    pub takes_snippets: bool,
    pub has_markdown_hovers: bool,
    pub has_markdown_completions: bool,
    /// Bit `n` is set if the client knows the completion kind numbered `n`.
    completion_kinds: u64,
    prepares_renames: bool,
    asks_for_visible_tokens: bool,
}

impl Peer {
    /// `client` is plain JSON, because the protocol has a server pass over the values that it does not know.
    pub fn of(client: &Value) -> Peer {
        let is_set = |path| client.pointer(path) == Some(&Value::Bool(true));
        let list = |path| client.pointer(path).and_then(Value::as_array);
        // The formats are listed in the order of preference.
        let prefers_markdown = |path| {
            let mut formats = list(path).into_iter().flatten().filter_map(Value::as_str);
            formats.find(|format| ["markdown", "plaintext"].contains(format)) == Some("markdown")
        };
        let has_utf8 = list("/general/positionEncodings").is_some_and(|encodings| encodings.contains(&json!("utf-8")));
        let completion_kinds = match list("/textDocument/completion/completionItemKind/valueSet") {
            Some(kinds) => kinds.iter().fold(0, |set, kind| set | bit_of(kind)),
            None => FIRST_COMPLETION_KINDS,
        };
        let ranges = client.pointer("/textDocument/semanticTokens/requests/range");
        Peer {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            refreshes_hints: is_set("/workspace/inlayHint/refreshSupport"),
            takes_versioned_edits: is_set("/workspace/workspaceEdit/documentChanges"),
            takes_code_actions: client
                .pointer("/textDocument/codeAction/codeActionLiteralSupport")
                .is_some_and(Value::is_object),
            takes_preferred_actions: is_set("/textDocument/codeAction/isPreferredSupport"),
            takes_disabled_actions: is_set("/textDocument/codeAction/disabledSupport"),
            applies_edits: is_set("/workspace/applyEdit"),
            nests_symbols: is_set("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            takes_label_offsets: is_set(
                "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
            ),
            takes_snippets: is_set("/textDocument/completion/completionItem/snippetSupport"),
            has_markdown_hovers: prefers_markdown("/textDocument/hover/contentFormat"),
            has_markdown_completions: prefers_markdown("/textDocument/completion/completionItem/documentationFormat"),
            completion_kinds,
            prepares_renames: is_set("/textDocument/rename/prepareSupport"),
            asks_for_visible_tokens: ranges.is_some_and(|ranges| ranges == true || ranges.is_object()),
        }
    }

    pub fn knows(self, kind: CompletionItemKind) -> bool {
        self.completion_kinds & bit_of(&json!(kind)) != 0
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

fn bit_of(kind: &Value) -> u64 {
    kind.as_u64().filter(|&number| number < u64::BITS.into()).map_or(0, |number| 1 << number)
}
