//! The answers to requests. `None` is for a document that is not open or cannot be read, or for nothing to say.

use edit::mentions::Role;
use edit::rename;
use mir::Span;
use model::analysis::graph::Graph;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::notification::ShowMessage;
use tower_lsp::lsp_types::*;

use super::convert;
use super::document::Document;
use super::extensions::{APPLY_FIX, Cfg};
use super::session::Session;
use crate::ide::{self, completion, hints, hover, line_at, meet, navigation, signature, structure, tidy, tokens};

/// The protocol's `RequestFailed`: the request was valid, and could not be done.
fn failure(reason: String) -> Error {
    Error { code: ErrorCode::ServerError(-32803), message: reason.into(), data: None }
}

impl Session {
    fn document(&self, identifier: &TextDocumentIdentifier) -> Option<&Document> {
        self.documents.get(&identifier.uri)
    }

    pub fn hover(&self, at: TextDocumentPositionParams) -> Option<Hover> {
        let document = self.document(&at.text_document)?;
        let offset = document.text.offset(at.position);
        let in_log = || {
            let (sections, options) = document.log()?;
            sections.look(options, offset, |file, offset, placement| {
                let line_in_log = |span: Span| {
                    // The indentation is the MIR view's own, and has no place in the log.
                    let line = Span::of(file.text[line_at(file.text, span.start)].trim(), file.text);
                    document.text.position(placement.of(line).start).line as usize + 1
                };
                let hover = hover::with_line_numbers(file, &file.targets[0], offset, &line_in_log)?;
                Some(hover::Hover { span: placement.of(hover.span), ..hover })
            })
        };
        let line_of = |span: Span| document.text.position(span.start).line as usize + 1;
        let hover::Hover { span, markdown } = match (document.file(), document.assembly()) {
            (Some(file), _) => hover::for_each_target(&file, offset),
            (_, Some(assembly)) => ide::assembly::hover(&assembly.ok()?, offset, &line_of),
            _ => in_log(),
        }?;
        Some(Hover {
            contents: HoverContents::Markup(convert::markup(markdown, self.peer.has_markdown_hovers)),
            range: Some(document.text.range(span)),
        })
    }

    pub fn completion(&self, at: TextDocumentPositionParams) -> Option<CompletionResponse> {
        let document = self.document(&at.text_document)?;
        let (file, offset) = (document.file()?, document.text.offset(at.position));
        let list = completion::in_file(&file, offset, self.peer.takes_snippets)?;
        Some(convert::completions(self.peer, &document.text, list).into())
    }

    pub fn signature_help(&self, at: TextDocumentPositionParams) -> Option<SignatureHelp> {
        let (signature, active) = self
            .document(&at.text_document)?
            .look(at.position, |function, offset, _| signature::signature_at(function, offset))?;
        Some(convert::signature_help(self.peer, signature, active))
    }

    pub fn definition(&self, at: TextDocumentPositionParams) -> Option<GotoDefinitionResponse> {
        let document = self.document(&at.text_document)?;
        document.look(at.position, |function, offset, placement| {
            let spans = navigation::definitions(function, offset).into_iter().map(|span| placement.of(span));
            Some(GotoDefinitionResponse::Array(spans.map(|span| convert::location(document, span)).collect()))
        })
    }

    pub fn references(&self, params: ReferenceParams) -> Option<Vec<Location>> {
        let at = params.text_document_position;
        let document = self.document(&at.text_document)?;
        document.look(at.position, |function, offset, placement| {
            let all = navigation::mentions(function, offset).into_iter();
            let wanted = all.filter(|mention| params.context.include_declaration || mention.role == Role::Read);
            Some(wanted.map(|mention| convert::location(document, placement.of(mention.span))).collect())
        })
    }

    pub fn highlights(&self, at: TextDocumentPositionParams) -> Option<Vec<DocumentHighlight>> {
        let document = self.document(&at.text_document)?;
        document.look(at.position, |function, offset, placement| {
            let highlights = navigation::mentions(function, offset).into_iter().map(|mention| DocumentHighlight {
                range: document.text.range(placement.of(mention.span)),
                kind: Some(match mention.role {
                    Role::Declaration => DocumentHighlightKind::TEXT,
                    Role::Write => DocumentHighlightKind::WRITE,
                    Role::Read => DocumentHighlightKind::READ,
                }),
            });
            Some(highlights.collect())
        })
    }

    pub fn prepare_rename(&self, at: TextDocumentPositionParams) -> Option<PrepareRenameResponse> {
        let document = self.document(&at.text_document)?;
        Some(PrepareRenameResponse::Range(document.text.range(document.at(at.position, rename::target)?)))
    }

    pub fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let at = params.text_document_position;
        let Some(document) = self.document(&at.text_document) else { return Ok(None) };
        let edits =
            document.at(at.position, |function, offset| Some(rename::rename(function, offset, &params.new_name)));
        let edits = edits.transpose().map_err(failure)?;
        Ok(edits.map(|edits| convert::workspace_edit(self.peer, document, &edits)))
    }

    pub fn symbols(&self, identifier: TextDocumentIdentifier) -> Option<DocumentSymbolResponse> {
        let document = self.document(&identifier)?;
        let of_log = document.log().map(|(sections, _)| sections.symbols());
        let symbols = of_log.or_else(|| Some(structure::symbols(&document.file()?)))?.into_iter();
        if !self.peer.nests_symbols {
            let symbols = symbols.flat_map(|function| convert::flat_symbols(document, function));
            return Some(DocumentSymbolResponse::Flat(symbols.collect()));
        }
        let symbols = symbols.map(|function| convert::symbol(&document.text, function, SymbolKind::FUNCTION));
        Some(DocumentSymbolResponse::Nested(symbols.collect()))
    }

    pub fn folds(&self, identifier: TextDocumentIdentifier) -> Option<Vec<FoldingRange>> {
        let document = self.document(&identifier)?;
        let of_log = document.log().map(|(sections, _)| sections.folds());
        let folds = of_log.or_else(|| Some(structure::folds(&document.file()?)))?;
        let ranges = folds.into_iter().map(|fold| document.text.range(fold));
        let fold = |range: Range| FoldingRange {
            start_line: range.start.line,
            end_line: range.end.line,
            ..Default::default()
        };
        Some(ranges.map(fold).collect())
    }

    pub fn tokens(&self, identifier: TextDocumentIdentifier, range: Option<Range>) -> Option<SemanticTokens> {
        let document = self.document(&identifier)?;
        let text = &document.text;
        let range = range.map_or(Span::new(0, text.as_str().len()), |range| text.span(range));
        Some(convert::semantic_tokens(text, &tokens::tokens(&document.file()?, range)))
    }

    pub fn hints(&self, params: InlayHintParams) -> Option<Vec<InlayHint>> {
        let document = self.document(&params.text_document)?;
        let range = document.text.span(params.range);
        let of_log = document.log().map(|(sections, options)| sections.hints(options, range));
        let hints = of_log.or_else(|| Some(hints::hints(&document.file()?, range)))?;
        let hints = hints.into_iter().map(|hint| InlayHint {
            position: document.text.position(hint.operand.start),
            label: format!("{}:", hint.name).into(),
            kind: Some(InlayHintKind::PARAMETER),
            text_edits: None,
            tooltip: None,
            padding_left: None,
            padding_right: Some(true),
            data: None,
        });
        Some(hints.collect())
    }

    pub fn code_actions(&mut self, params: CodeActionParams) -> Option<CodeActionResponse> {
        if !(self.peer.takes_code_actions || self.peer.applies_edits) {
            return None;
        }
        let actions = match (self.quick_fixes(&params), self.source_actions(&params)) {
            (None, sources) if sources.is_empty() => return None,
            (fixes, sources) => fixes.into_iter().flatten().chain(sources),
        };
        let as_command =
            |action: CodeAction| Command::new(action.title, APPLY_FIX.into(), Some(vec![json!(action.edit)]));
        Some(
            actions
                .map(|action| if self.peer.takes_code_actions { action.into() } else { as_command(action).into() })
                .collect(),
        )
    }

    /// They read the whole file, so they are not made each time that the cursor moves.
    fn source_actions(&self, params: &CodeActionParams) -> Vec<CodeAction> {
        let is_wanted = |action: &&tidy::Action| match &params.context.only {
            Some(kinds) => kinds.iter().any(|kind| ["source", action.kind].contains(&kind.as_str())),
            None => params.context.trigger_kind == Some(CodeActionTriggerKind::INVOKED),
        };
        let is_asked_for =
            params.context.only.is_some() && params.context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC);
        let mut actions = Vec::new();
        for action in tidy::ACTIONS.iter().filter(is_wanted) {
            let Some(document) = self.document(&params.text_document) else { break };
            let Some(file) = document.file() else { break };
            let blank = CodeAction { kind: Some(action.kind.into()), ..Default::default() };
            match action.on(&file) {
                Ok((title, edit)) => {
                    let edit = Some(convert::workspace_edit(self.peer, document, &[edit]));
                    actions.push(CodeAction { title, edit, ..blank });
                }
                // A menu shows the title, and the reason at most in a tooltip.
                Err(reason) if self.peer.takes_disabled_actions => {
                    actions.push(CodeAction {
                        title: reason.clone(),
                        disabled: Some(CodeActionDisabled { reason }),
                        ..blank
                    });
                }
                Err(message) if is_asked_for => {
                    self.outbox.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::INFO, message });
                }
                Err(_) => {}
            }
        }
        actions
    }

    /// The fixes of all diagnostics on the range's lines, those under the cursor first.
    fn quick_fixes(&mut self, params: &CodeActionParams) -> Option<Vec<CodeAction>> {
        if params.context.only.as_ref().is_some_and(|kinds| !kinds.contains(&CodeActionKind::QUICKFIX)) {
            return None;
        }
        let document = self.documents.get_mut(&params.text_document.uri).filter(|document| document.is_mir())?;
        let range = document.text.span(params.range);
        let (file, cache) = document.open().ok()?;
        let lines = line_at(file.text, range.start).to(line_at(file.text, range.end));
        let mut found = cache.check(&file, || false)?;
        found.retain(|diagnostic| meet(diagnostic.span, lines));
        found.sort_by_key(|diagnostic| !meet(diagnostic.span, range));

        let fixes = found.iter().flat_map(|diagnostic| diagnostic.fixes.iter().map(move |fix| (diagnostic, fix)));
        let actions = fixes.map(|(diagnostic, fix)| CodeAction {
            title: fix.title.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![convert::diagnostic(document, diagnostic, &mut self.pages)]),
            edit: Some(convert::workspace_edit(self.peer, document, &fix.edits)),
            is_preferred: self.peer.takes_preferred_actions.then_some(fix.safe),
            ..Default::default()
        });
        Some(actions.collect())
    }

    pub fn execute(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let edit = if params.command == APPLY_FIX { params.arguments.into_iter().next() } else { None };
        let edit = edit.and_then(|edit| serde_json::from_value(edit).ok());
        let edit = edit.ok_or_else(|| Error::invalid_params(format!("expected `{APPLY_FIX}` with an edit")))?;
        self.outbox.request::<request::ApplyWorkspaceEdit>(ApplyWorkspaceEditParams { label: None, edit });
        Ok(None)
    }

    pub fn extract(&self, at: TextDocumentPositionParams) -> Result<String> {
        let not_a_log = || failure("This is not a log of llc.".to_owned());
        let document = self.document(&at.text_document).ok_or_else(not_a_log)?;
        let (sections, options) = document.log().ok_or_else(not_a_log)?;
        sections.test(options, document.text.offset(at.position)).map_err(failure)
    }

    pub fn cfg(&mut self, at: TextDocumentPositionParams) -> Option<Cfg> {
        let document = self.documents.get_mut(&at.text_document.uri)?;
        let offset = document.text.offset(at.position);
        if let Some((sections, options)) = document.log() {
            return Some(convert::cfg(&document.text, sections.graph(options, offset)?));
        }
        if let Some(assembly) = document.assembly() {
            let assembly = assembly.ok()?;
            let graph = assembly.graph(&assembly.file().ok()?, assembly.function_at(offset));
            return Some(convert::cfg(&document.text, graph));
        }
        let (file, cache) = document.open().ok()?;
        let (span, found) = (ide::function_at(&file, offset)?, cache.check(&file, || false)?);
        let graph = file.with_function(span, |function| Graph::of(function, &found));
        Some(convert::cfg(&document.text, graph))
    }
}
