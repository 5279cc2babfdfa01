//! Operands that name an address.

use mir::body::OperandKind;
use mir::yaml::Node;

use super::{Expr, Lifter};
use crate::program::{Kind, Symbol};
use crate::{Key, key};

impl Lifter<'_> {
    /// What is in the operand's `target-flags(...)`. Empty if it has none.
    pub fn target_flags(&self, index: usize) -> &str {
        self.split_flags(index).0
    }

    fn split_flags(&self, index: usize) -> (&str, &str) {
        let text = self.instr.operand_text(index);
        let flagged = text.strip_prefix("target-flags(").and_then(|rest| rest.split_once(')'));
        flagged.map_or(("", text), |(flags, rest)| (flags, rest.trim_start()))
    }

    /// The number that the linker puts in the place of an operand with target flags.
    pub(super) fn relocated(&self, index: usize) -> Option<Expr<'_>> {
        let flags = self.target_flags(index);
        let known = match flags {
            "" => self.address(index),
            _ => (self.context.target.relocate)(self, index, flags),
        };
        let is_symbol = self.instr.operand(index).is_some_and(|it| !it.is_register() && it.block().is_none());
        // The name of a symbol is all that there is to it, but the number of a constant or a stack object is not.
        known.or_else(|| {
            let referent = self.referent(index).map(|(referent, _, offset)| (referent, offset));
            let name = (flags, referent, referent.is_none().then(|| self.split_flags(index).1));
            is_symbol.then(|| self.opaque(name, self.pointer_bits()))
        })
    }

    /// The address that an operand names, whatever its target flags.
    pub fn address(&self, index: usize) -> Option<Expr<'_>> {
        let (name, symbol, offset) = self.referent(index)?;
        let is_on_stack = matches!(symbol, Symbol::StackObject(_) | Symbol::FixedObjects);
        let bits = if is_on_stack { self.context.stack_pointer_bits } else { self.pointer_bits() };
        let address = self.symbol(name, symbol, bits);
        Some(if offset == 0 { address } else { address + offset })
    }

    /// The address of the entry of the GOT for the symbol that an operand names.
    pub fn got_entry(&self, index: usize) -> Option<Expr<'_>> {
        let (name, symbol, offset) = self.referent(index)?;
        self.program.borrow_mut().symbols.insert(name, symbol);
        Some(self.symbol(key(("got", name)), Symbol::GotEntry(name), self.pointer_bits()) + offset)
    }

    /// Where entry `entry` of the jump table in an operand leads.
    pub fn jump_table_target<'e>(&'e self, index: usize, entry: Expr<'e>) -> Option<Expr<'e>> {
        let OperandKind::JumpTable(number) = *self.instr.operand(index)?.kind() else { return None };
        let first = self.symbol(jump_table_code(number), Symbol::Code, self.pointer_bits());
        Some(first + entry.zext(first.bits) * 4)
    }

    /// A number that is fixed later, and of which nothing is known.
    pub(super) fn opaque(&self, name: impl std::hash::Hash, bits: u32) -> Expr<'_> {
        self.symbol(key(name), Symbol::Opaque, bits)
    }

    /// Bits that an instruction leaves alone, though LLVM takes it to lose them. No other version is known to have the
    /// same there, so code that reads them is not proved.
    pub fn untracked(&self, bits: u32) -> Expr<'_> {
        let function = self.function();
        let code = || key(function.instructions().map(|it| &function.text[it.syntax().span]).collect::<Vec<_>>());
        self.symbol(key((self.context.fingerprint.get_or_init(code), self.instr.id(), bits)), Symbol::Untracked, bits)
    }

    fn symbol(&self, name: Key, symbol: Symbol, bits: u32) -> Expr<'_> {
        self.program.borrow_mut().symbols.insert(name, symbol);
        self.emit(Kind::Symbol(name), bits)
    }

    /// The symbol that an operand names, and the offset from it.
    fn referent(&self, index: usize) -> Option<(Key, Symbol, i64)> {
        let (context, text) = (self.context, self.split_flags(index).1);
        let (name, offset) = split_offset(text);
        Some(match *self.instr.operand(index)?.kind() {
            OperandKind::Global | OperandKind::ExternalSymbol => {
                // `@memcpy` and `&memcpy` are one symbol.
                (key(("global", &name[1..])), Symbol::Global(name.to_owned()), offset)
            }
            OperandKind::Stack(id) => {
                let position = *context.objects.get(&(false, id))?;
                (context.object_keys[position], Symbol::StackObject(position), offset)
            }
            OperandKind::FixedStack(id) => {
                let object = &context.function.frame.objects[*context.objects.get(&(true, id))?];
                let start = context.function.offset_from_entry(object);
                (key("fixed objects"), Symbol::FixedObjects, start.wrapping_add(offset))
            }
            OperandKind::Constant(id) => {
                let entry = *context.constants.get(&id)?;
                let (value, alignment) =
                    (entry.get("value")?.string()?, entry.get("alignment").and_then(Node::integer));
                let bytes = constant_bytes(&value);
                // A dump does not show every constant, so those that cannot be read are told apart by their numbers.
                let name = key(("constant", &bytes, bytes.is_none().then_some((id, &value)), alignment));
                (name, Symbol::Constant(bytes), offset)
            }
            OperandKind::JumpTable(number) => {
                self.program.borrow_mut().symbols.insert(jump_table_code(number), Symbol::Code);
                (key(("jump table", number)), Symbol::JumpTable(jump_table_code(number)), 0)
            }
            OperandKind::BlockAddress => {
                let (owner, block) = name.rsplit_once(',')?;
                let is_own = owner.split_once('@')?.1.trim().trim_matches('"') == &*context.function.name;
                (
                    if is_own { block_address(block.trim().trim_end_matches(')')) } else { key(name) },
                    Symbol::Code,
                    offset,
                )
            }
            _ => return None,
        })
    }
}

pub(super) fn jump_table_code(number: u32) -> Key {
    key(("jump table entries", number))
}

/// `ir_block` is as in `%ir-block.next`.
pub(super) fn block_address(ir_block: &str) -> Key {
    key(("block address", ir_block.trim_start_matches("%ir-block.")))
}

/// Cuts `@g + 8` in two.
fn split_offset(text: &str) -> (&str, i64) {
    let cut = text.rfind(['+', '-']).filter(|&at| text[..at].ends_with(char::is_whitespace)).and_then(|at| {
        let magnitude: i128 = text[at + 1..].trim().parse().ok()?;
        Some((text[..at].trim_end(), if text[at..].starts_with('-') { -magnitude } else { magnitude } as i64))
    });
    cut.unwrap_or((text, 0))
}

/// The bytes of a scalar such as `double 1.5`, or of a vector of them.
fn constant_bytes(constant: &str) -> Option<Vec<u8>> {
    let constant = constant.trim();
    if let Some((shape, elements)) = constant.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
        let (count, ty) = shape.split_once(" x ")?;
        let (count, elements) = (count.trim().parse().ok().filter(|&count| count <= 1024)?, elements.trim());
        if elements == "zeroinitializer" {
            return Some(constant_bytes(&format!("{ty} 0"))?.repeat(count));
        }
        if let Some(element) = elements.strip_prefix("splat (") {
            return Some(constant_bytes(element.strip_suffix(')')?)?.repeat(count));
        }
        let elements = elements.strip_prefix('<')?.strip_suffix('>')?.split(',');
        return Some(elements.map(constant_bytes).collect::<Option<Vec<_>>>()?.concat());
    }
    let (ty, literal) = constant.split_once(' ')?;
    let (bits, value) = match ty {
        "half" => (16, crate::float::parse(literal, 16)?),
        "float" => (32, crate::float::parse(literal, 32)?),
        "double" => (64, crate::float::parse(literal, 64)?),
        _ => (ty.strip_prefix('i')?.parse().ok()?, literal.parse::<i128>().ok()? as u128),
    };
    matches!(bits, 8 | 16 | 32 | 64 | 128).then(|| value.to_le_bytes()[..bits / 8].to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_become_bytes() {
        assert_eq!(constant_bytes("<2 x i16> <i16 1, i16 -2>"), Some(vec![1, 0, 0xfe, 0xff]));
        assert_eq!(constant_bytes("<2 x float> splat (float 1.0)"), Some([0, 0, 0x80, 0x3f].repeat(2)));
        assert_eq!(constant_bytes("<2 x i8> <i8 1, i8 poison>"), None);
        assert_eq!(constant_bytes("[8 x i8] zeroinitializer"), None);
    }

    #[test]
    fn an_offset_is_cut_from_its_symbol() {
        assert_eq!(split_offset("@a-b - 4"), ("@a-b", -4));
        assert_eq!(split_offset("@\"x + 1\""), ("@\"x + 1\"", 0));
    }
}
