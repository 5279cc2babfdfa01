//! From the features' plain data to the protocol's types.

use std::collections::BTreeSet;

use mir::Span;
use model::analysis::graph::Graph;
use model::diagnostic::{Edit, Severity};
use model::release::Release;
use rustc_hash::FxHashSet;
use tower_lsp::lsp_types::*;
use verifier::{File, TargetSource};

use super::capabilities::Peer;
use super::document::Document;
use super::extensions::{self, Cfg, Status};
use super::rule_pages::RulePages;
use super::text::Text;
use crate::ide::signature::Signature;
use crate::ide::structure::Symbol;
use crate::ide::{completion, line_at, tokens};

pub const SOURCE: &str = "mirverify";

pub fn location(document: &Document, span: Span) -> Location {
    Location { uri: document.uri.clone(), range: document.text.range(span) }
}

/// For a client that does not render Markdown, the marks are taken out.
pub fn markup(markdown: String, is_rendered: bool) -> MarkupContent {
    if is_rendered {
        return MarkupContent { kind: MarkupKind::Markdown, value: markdown };
    }
    let lines = markdown.lines().filter(|line| !line.starts_with("```"));
    let plain: Vec<String> = lines.map(|line| line.replace("**", "").replace('`', "")).collect();
    MarkupContent { kind: MarkupKind::PlainText, value: plain.join("\n") }
}

pub fn diagnostic(document: &Document, found: &model::diagnostic::Diagnostic, pages: &mut RulePages) -> Diagnostic {
    let related = found.related.iter().map(|related| DiagnosticRelatedInformation {
        location: location(document, related.span),
        message: related.message.clone(),
    });
    Diagnostic {
        range: document.text.range(found.span),
        severity: Some(match found.severity() {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Note => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(NumberOrString::String(found.rule.name.to_owned())),
        code_description: pages.link(found.rule).map(|href| CodeDescription { href }),
        source: Some(SOURCE.to_owned()),
        message: found.message.to_string(),
        related_information: (!found.related.is_empty()).then(|| related.collect()),
        ..Default::default()
    }
}

pub fn status(uri: Url, file: &File) -> Status {
    let own_cpus = own_cpus(file);
    let targets = file.targets.iter().flat_map(|target| {
        own_cpus.iter().map(|own| extensions::Target {
            triple: target.triple.to_string(),
            cpu: own.or(target.cpu.as_deref()).unwrap_or_default().to_owned(),
            features: target.features.clone(),
        })
    });
    let mut seen = FxHashSet::default();
    let targets = targets.filter(|target| seen.insert(target.clone())).collect();
    let source = match file.target_source {
        TargetSource::Flags => "the settings".to_owned(),
        other => other.to_string(),
    };
    let Release { number: llvm, is_newer: plus, .. } = file.release();
    Status { uri, llvm, plus, targets, source, unchecked: BTreeSet::new(), llc: None, comparison: None }
}

/// The `"target-cpu"` of the file's functions, which wins over the target's. `None` stands for those that have none.
fn own_cpus<'a>(file: &File<'a>) -> BTreeSet<Option<&'a str>> {
    let (Some(module), [_, ..]) = (&file.module, &file.outline.functions[..]) else { return [None].into() };
    let own_cpu = |&function: &Span| {
        let function = module.function_named(&mir::Function::name(file.text, function)?.0)?;
        Some(module.attributes(function).iter().rfind(|attribute| attribute.key == "target-cpu")?.value)
    };
    file.outline.functions.iter().map(own_cpu).collect()
}

/// A file that cannot be checked must not look clean, so the reason goes on its first line.
pub fn refusal(document: &Document, reason: &str) -> (Status, Vec<Diagnostic>) {
    let text = document.text.as_str();
    let diagnostic = Diagnostic {
        range: document.text.range(Span::of(text[line_at(text, 0)].trim_end(), text)),
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some(SOURCE.to_owned()),
        message: format!("this file was not checked: {reason}"),
        ..Default::default()
    };
    (no_status(document, &format!("nothing ({reason})")), vec![diagnostic])
}

/// For a document that is checked for no target.
pub fn no_status(document: &Document, source: &str) -> Status {
    let llvm = document
        .configuration
        .settings
        .as_ref()
        .map_or(isa::NEWEST_BUNDLED, |settings| settings.options.release.number());
    Status {
        uri: document.uri.clone(),
        llvm,
        plus: false,
        targets: Vec::new(),
        source: source.to_owned(),
        unchecked: BTreeSet::new(),
        llc: None,
        comparison: None,
    }
}

/// With a version, the client refuses the edit if the text has changed meanwhile.
pub fn workspace_edit(peer: Peer, document: &Document, edits: &[Edit]) -> WorkspaceEdit {
    let edits = edits.iter().map(|edit| TextEdit::new(document.text.range(edit.span), edit.text.clone()));
    if !peer.takes_versioned_edits {
        return WorkspaceEdit::new([(document.uri.clone(), edits.collect())].into());
    }
    let edit = TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier::new(document.uri.clone(), document.version),
        edits: edits.map(OneOf::Left).collect(),
    };
    WorkspaceEdit { document_changes: Some(DocumentChanges::Edits(vec![edit])), ..Default::default() }
}

pub fn completions(peer: Peer, text: &Text, list: completion::Completions) -> CompletionList {
    use completion::Kind;
    let range = text.range(list.replaces);
    let items = list.items.into_iter().enumerate().map(|(rank, item)| CompletionItem {
        kind: Some(match item.kind {
            Kind::Opcode => CompletionItemKind::FUNCTION,
            Kind::Register => CompletionItemKind::VARIABLE,
            Kind::Class => CompletionItemKind::CLASS,
            Kind::Subregister => CompletionItemKind::FIELD,
            Kind::Block => CompletionItemKind::REFERENCE,
            Kind::Object => CompletionItemKind::CONSTANT,
            Kind::Keyword => CompletionItemKind::KEYWORD,
            Kind::Key => CompletionItemKind::PROPERTY,
            Kind::Skeleton => CompletionItemKind::SNIPPET,
        })
        .filter(|&kind| peer.knows(kind)),
        // A template is on offer whatever has been typed.
        filter_text: item.template.as_ref().map(|_| text.as_str()[list.replaces].to_owned()),
        insert_text_format: (item.template.is_some() && peer.takes_snippets).then_some(InsertTextFormat::SNIPPET),
        detail: Some(item.detail).filter(|detail| !detail.is_empty()),
        documentation: item
            .documentation
            .map(|text| Documentation::MarkupContent(markup(text, peer.has_markdown_completions))),
        sort_text: Some(format!("{rank:04}")),
        text_edit: Some(TextEdit::new(range, item.template.unwrap_or_else(|| item.label.clone())).into()),
        label: item.label,
        ..Default::default()
    });
    // What is offered depends on what has been typed, so the editor must not just filter an earlier list.
    CompletionList { is_incomplete: true, items: items.collect() }
}

pub fn signature_help(peer: Peer, Signature { label, slots }: Signature, active: Option<usize>) -> SignatureHelp {
    let text = Text::new(label.clone(), peer.encoding);
    // With no index an editor marks the first parameter, and with one past the end it marks none.
    let active_parameter = Some(active.unwrap_or(slots.len()) as u32);
    let parameters = slots.into_iter().map(|(name, takes)| ParameterInformation {
        label: if peer.takes_label_offsets {
            ParameterLabel::LabelOffsets([name.start, name.end].map(|at| text.position(at as u32).character))
        } else {
            ParameterLabel::Simple(text.as_str()[name].to_owned())
        },
        documentation: Some(Documentation::String(takes)),
    });
    let signature =
        SignatureInformation { label, documentation: None, parameters: Some(parameters.collect()), active_parameter };
    SignatureHelp { signatures: vec![signature], active_signature: Some(0), active_parameter }
}

#[expect(deprecated, reason = "the protocol's `deprecated` field has to be filled in")]
pub fn symbol(text: &Text, found: Symbol, kind: SymbolKind) -> DocumentSymbol {
    DocumentSymbol {
        name: found.name,
        detail: None,
        kind,
        tags: None,
        deprecated: None,
        range: text.range(found.span),
        selection_range: text.range(found.name_span),
        children: Some(found.children.into_iter().map(|block| symbol(text, block, SymbolKind::NAMESPACE)).collect()),
    }
}

/// A function and then its blocks, for a client that takes no tree.
#[expect(deprecated, reason = "the protocol's `deprecated` field has to be filled in")]
pub fn flat_symbols(document: &Document, function: Symbol) -> Vec<SymbolInformation> {
    let flat = |found: &Symbol, kind, container_name| SymbolInformation {
        name: found.name.clone(),
        kind,
        tags: None,
        deprecated: None,
        location: location(document, found.span),
        container_name,
    };
    let blocks = function.children.iter().map(|block| flat(block, SymbolKind::NAMESPACE, Some(function.name.clone())));
    [flat(&function, SymbolKind::FUNCTION, None)].into_iter().chain(blocks).collect()
}

/// Standard types only, which every editor has colours for. The position in this table is the type's number.
const TOKEN_TYPES: [(tokens::Kind, SemanticTokenType); 13] = {
    use tokens::Kind::*;
    [
        (Opcode, SemanticTokenType::FUNCTION),
        (PhysicalRegister, SemanticTokenType::PARAMETER),
        (VirtualRegister, SemanticTokenType::VARIABLE),
        (Block, SemanticTokenType::NAMESPACE),
        (Object, SemanticTokenType::ENUM_MEMBER),
        (Class, SemanticTokenType::TYPE),
        (Subregister, SemanticTokenType::TYPE_PARAMETER),
        (Global, SemanticTokenType::METHOD),
        (Flag, SemanticTokenType::MODIFIER),
        (Keyword, SemanticTokenType::KEYWORD),
        (Key, SemanticTokenType::PROPERTY),
        (Number, SemanticTokenType::NUMBER),
        (String, SemanticTokenType::STRING),
    ]
};

pub fn legend() -> SemanticTokensLegend {
    SemanticTokensLegend { token_types: TOKEN_TYPES.map(|(_, name)| name).into(), token_modifiers: Vec::new() }
}

pub fn semantic_tokens(text: &Text, tokens: &[tokens::Token]) -> SemanticTokens {
    let (kinds, mut previous) = (TOKEN_TYPES.map(|(kind, _)| kind), Position::default());
    let data = tokens.iter().filter_map(|token| {
        let token_type = kinds.iter().position(|&kind| kind == token.kind)? as u32;
        let Range { start, end } = text.range(token.span);
        let previous = std::mem::replace(&mut previous, start);
        Some(SemanticToken {
            delta_line: start.line - previous.line,
            delta_start: start.character - if start.line == previous.line { previous.character } else { 0 },
            length: end.character - start.character,
            token_type,
            token_modifiers_bitset: 0,
        })
    });
    SemanticTokens { result_id: None, data: data.collect() }
}

pub fn cfg(text: &Text, graph: Graph) -> Cfg {
    let blocks = graph.blocks.into_iter().enumerate().map(|(id, block)| extensions::Block {
        id,
        label: block.label,
        range: text.range(block.span),
        instructions: block.instructions,
        live_ins: block.live_ins,
        pressure: block.pressure.into_iter().map(|(kind, peak)| extensions::Pressure { kind, peak }).collect(),
        errors: block.errors,
        warnings: block.warnings,
    });
    let edges = graph.edges.into_iter().map(|(from, to)| extensions::Edge { from, to });
    Cfg { function: graph.function, range: text.range(graph.span), blocks: blocks.collect(), edges: edges.collect() }
}
