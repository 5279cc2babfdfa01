//! The IR values that memory operands name.

use mir::body::{IrName, MemoryOperand};
use mir::ir::{self, Locals, Value, decode_name};
use model::Instr;

/// AMDGPU's global and constant address spaces, which its scalar loads can read.
const SCALAR_SPACES: [&str; 3] = ["1", "4", "6"];

/// What the IR says of a pointer.
pub struct Pointer<'a> {
    value: Value<'a>,
    /// That of its type, if the type has one.
    pub address_space: Option<&'a str>,
}

impl<'a> Pointer<'a> {
    /// `name` is in `text`, and `locals` are those of `function`.
    pub fn named(name: IrName, text: &str, function: &ir::Function<'a>, locals: &Locals<'a>) -> Option<Pointer<'a>> {
        let (value, written) = match name {
            IrName::Named(name) => (locals.value(&decode_name(&text[name]))?, format!(" %{}", &text[name])),
            IrName::Slot(slot) => (locals.value_in_slot(slot)?, format!(" %{slot}")),
        };
        Some(Pointer { value, address_space: address_space(value, &written, function) })
    }

    /// AMDGPU makes a generic load a scalar one only if the IR says that its pointer is uniform.
    pub fn decides_selection(&self, instr: Instr, memory: &MemoryOperand) -> bool {
        let is_generic_load = matches!(instr.name(), "G_LOAD" | "G_SEXTLOAD" | "G_ZEXTLOAD");
        let is_in_reach = self.address_space.is_some_and(|space| SCALAR_SPACES.contains(&space));
        is_generic_load && is_in_reach && !memory.is_ordered() && instr.function.isa.name() == "AMDGPU"
    }

    /// An instruction that tells the back end as much as the pointer's own. A parameter needs none.
    pub fn stand_in(&self) -> Option<String> {
        let Value::Instruction { line } = self.value else { return None };
        let mark = if line.contains("!amdgpu.uniform") { ", !amdgpu.uniform !{}" } else { "" };
        Some(format!("freeze ptr addrspace({}) poison{mark}", self.address_space?))
    }
}

fn address_space<'a>(value: Value<'a>, written: &str, function: &ir::Function<'a>) -> Option<&'a str> {
    let rest = match value {
        Value::Parameter { .. } => {
            let parameter = function.parameters.split(',').find(|it| it.trim_end().ends_with(written))?;
            after_each_ptr(parameter).next()?
        }
        Value::Instruction { line } => match line.split_ascii_whitespace().next()? {
            "alloca" => line.rsplit(',').find(|part| part.starts_with(" addrspace("))?,
            // The pointer type that these give is the last on their line.
            "getelementptr" | "addrspacecast" | "inttoptr" => after_each_ptr(line).last()?,
            _ => after_each_ptr(line).next()?,
        },
        Value::Unknown => return None,
    };
    rest.trim_start().strip_prefix("addrspace(")?.split(')').next().filter(|number| number.parse::<u32>().is_ok())
}

/// The text that follows each `ptr` which is a word of its own.
fn after_each_ptr(ir: &str) -> impl Iterator<Item = &str> {
    ir.match_indices("ptr").filter_map(move |(at, word)| {
        let (before, after) = (&ir[..at], &ir[at + word.len()..]);
        let starts_word = before.is_empty() || before.ends_with([' ', '\n']);
        let ends_word = after.is_empty() || after.starts_with([' ', ',', '\r']);
        (starts_word && ends_word).then_some(after)
    })
}
