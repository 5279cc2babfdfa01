//! AMDGPU assembly. It gets findings and the graph from [`Assembly`], and here the hover on waits.

use mir::Span;
use model::Instr;
use verifier::Assembly;

use super::hover::{Hover, waits};

pub fn hover(assembly: &Assembly, offset: u32, line_of: &dyn Fn(Span) -> usize) -> Option<Hover> {
    let file = assembly.file().ok()?;
    file.with_function(*file.outline.functions.get(assembly.function_at(offset))?, |function| {
        let mnemonic = |instr: Instr| assembly.origin(instr.opcode_span());
        let code = |instr| {
            let rest = &assembly.text[mnemonic(instr).start as usize..];
            let line = rest.split(['\n', ';']).next().unwrap_or_default();
            line.split("//").next().unwrap_or_default().trim_end()
        };
        let instr = function.instructions().take_while(|&instr| mnemonic(instr).start <= offset).last()?;
        let span = Some(Span::of(code(instr), assembly.text)).filter(|span| span.touches(offset))?;
        let row = |instr| format!("line {}: {}", line_of(mnemonic(instr)), code(instr));
        Some(Hover { span, markdown: waits::describe_with(instr.waiting()?, &row) })
    })
}
