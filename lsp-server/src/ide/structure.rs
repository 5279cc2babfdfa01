//! The outline of a file: symbols and folds.

use mir::Span;
use mir::body::{Block, Body};
use verifier::File;

use super::{functions_in, line_at};

pub struct Symbol {
    pub name: String,
    pub name_span: Span,
    pub span: Span,
    /// The blocks of a function.
    pub children: Vec<Symbol>,
}

pub fn symbols(file: &File) -> Vec<Symbol> {
    let text = file.text;
    let symbol = |function: mir::Function| {
        let name = function.header.root(text).get("name")?;
        let blocks = function.body.blocks.iter().filter(|block| block.number.is_some());
        let children = blocks.map(|block| Symbol {
            name: text[block.label].to_owned(),
            name_span: block.label,
            span: block_extent(&function.body, block),
            children: Vec::new(),
        });
        Some(Symbol {
            name: name.string().filter(|name| !name.trim().is_empty())?.into_owned(),
            name_span: name.span(),
            span: trimmed(text, function.span).to(name.span()),
            children: children.collect(),
        })
    };
    functions(file).filter_map(symbol).collect()
}

/// The IR module, functions, keys of a header, blocks and bundles, where they take more than one line.
pub fn folds(file: &File) -> Vec<Span> {
    let text = file.text;
    // The module's first line is the `--- |` before it.
    let module = file.outline.module.map(|module| Span { start: line_at(text, module.start - 1).start, ..module });
    let mut folds = Vec::from_iter(module);
    for function in functions(file) {
        let body = &function.body;
        folds.push(function.span);
        folds.extend(function.header.root(text).entries().map(|(key, value)| key.span().to(value.span())));
        folds.extend(body.blocks.iter().map(|block| block_extent(body, block)));
        let bundles = body.instructions.chunk_by(|_, next| next.is_in_bundle);
        folds.extend(bundles.filter_map(|bundle| Some(bundle.first()?.span.to(bundle.last()?.span))));
    }
    folds.into_iter().map(|fold| trimmed(text, fold)).filter(|&fold| text[fold].contains('\n')).collect()
}

fn functions(file: &File) -> impl Iterator<Item = mir::Function> {
    functions_in(file, Span::new(0, file.text.len())).map(|span| mir::Function::parse(file.text, span))
}

fn block_extent(body: &Body, block: &Block) -> Span {
    let lists = block.lists.of(&body.lists).iter().map(|list| list.span);
    let last = block.instructions.of(&body.instructions).last().map(|last| last.span);
    lists.chain(last).fold(block.label.to(block.heading), Span::to)
}

fn trimmed(text: &str, span: Span) -> Span {
    Span::of(text[span].trim_end(), text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ide::fixture::Fixture;

    const TEXT: &str = "--- |\n  define void @f() { ret void }\n...\n---\nname: f\nframeInfo:\n  stackSize: 4\nbody: |\n  \
                        bb.0:\n    BUNDLE {\n      S_NOP 0\n    }\n    S_NOP 1\n\n  bb.1:\n...\n---\nname: ''\n";

    #[test]
    fn functions_hold_their_blocks() {
        let fixture = Fixture::new(TEXT);
        let [function] = &symbols(&fixture.file())[..] else { panic!("an empty name is no symbol") };
        let all = [function].into_iter().chain(&function.children);
        let marks = all.map(|symbol| (symbol.name_span, format!("{} lines", TEXT[symbol.span].lines().count())));
        fixture.assert_marks(marks, "name: f\n      ^ 11 lines\nbb.0:\n^^^^ 5 lines\nbb.1:\n^^^^ 1 lines");
    }

    #[test]
    fn folds_end_on_their_last_line_of_text() {
        let ends = |fold: Span| [TEXT[fold].lines().next(), TEXT[fold].lines().last()].map(|line| line.unwrap().trim());
        assert_eq!(
            folds(&Fixture::new(TEXT).file()).into_iter().map(ends).collect::<Vec<_>>(),
            [
                ["--- |", "define void @f() { ret void }"],
                ["name: f", "bb.1:"],
                ["frameInfo:", "stackSize: 4"],
                ["body: |", "bb.1:"],
                ["bb.0:", "S_NOP 1"],
                ["BUNDLE {", "S_NOP 0"],
            ]
        );
    }
}
