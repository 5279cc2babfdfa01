//! AMDGPU assembly. It gets findings and the graph from [`Assembly`], and here the hover on waits.

use mir::Span;
use verifier::Assembly;

use super::hover::{Hover, waits};

pub fn hover(assembly: &Assembly, offset: u32, line_of: &dyn Fn(Span) -> usize) -> Option<Hover> {
    let file = assembly.file().ok()?;
    file.with_function(*file.outline.functions.get(assembly.function_at(offset))?, |function| {
        let mnemonic = |opcode| assembly.origin(opcode);
        let code = |opcode| {
            let rest = &assembly.text[mnemonic(opcode).start as usize..];
            let line = rest.split(['\n', ';']).next().unwrap_or_default();
            line.split("//").next().unwrap_or_default().trim_end()
        };
        let instr =
            function.instructions().take_while(|&instr| mnemonic(instr.opcode_span()).start <= offset).last()?;
        let span = Some(Span::of(code(instr.opcode_span()), assembly.text)).filter(|span| span.touches(offset))?;
        let row = |opcode| format!("line {}: {}", line_of(mnemonic(opcode)), code(opcode));
        Some(Hover { span, markdown: waits::describe_with(instr.waiting()?, &row) })
    })
}
