//! The parser and the IR skimmer take any text, and every span that they give can be sliced from it.
#![no_main]

use std::hint::black_box;

use mir::{Function, Outline, ir};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let outline = Outline::of(text);
    if let Some(span) = outline.module {
        let module = ir::Module::skim(text, span);
        black_box(module.block_addresses().count());
        for function in module.function_names().filter_map(|name| module.function_named(name)) {
            black_box((function.locals(), function.calling_convention(), module.attributes(function)));
        }
    }
    for span in outline.functions {
        black_box(Function::parse_briefly(text, span));
        let Function { body, errors, .. } = Function::parse(text, span);
        let spans = (errors.iter().map(|error| error.span))
            .chain(body.blocks.iter().flat_map(|block| [block.label, block.heading, block.name]))
            .chain(body.instructions.iter().flat_map(|instruction| [instruction.span, instruction.opcode]))
            .chain(body.operands.iter().map(|operand| operand.span))
            .chain(body.references.iter().map(|reference| reference.span));
        for span in spans {
            black_box(&text[span]);
        }
    }
});
