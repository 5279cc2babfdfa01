//! What is left of an instruction when its registers are taken away. Two instructions of one shape that read the same
//! values do the same thing.

use std::hash::{Hash, Hasher};

use isa::Reg;
use mir::body::{InstructionFlags, MemoryFlags, OperandKind};
use mir::yaml::Node;
use model::{Function, Instr, Operand, Value};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::roles::{Stack, is_fenced};

pub(super) type Shape = u32;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Token<'f> {
    Read,
    Written,
    Number(i64),
    Block(usize),
    Text(&'f str),
    /// Something that the header lists, by what the header says of it.
    Entity(u32),
}

/// Numbers the shapes of both versions.
#[derive(Default)]
pub(super) struct Shapes<'f> {
    known: FxHashMap<Vec<Token<'f>>, Shape>,
    /// If the versions list different numbers of stack objects, one may have dropped those that no operand names.
    skips_unnamed_objects: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum EntityId {
    Stack { is_fixed: bool, id: u32 },
    Constant(u32),
    JumpTable(u32),
}

impl<'f> Shapes<'f> {
    pub fn shared_by(versions: [&Function; 2]) -> Shapes<'f> {
        let locals = versions.map(|it| it.frame.objects.iter().filter(|it| !it.is_fixed && !it.is_spill_slot).count());
        Shapes { known: FxHashMap::default(), skips_unnamed_objects: locals[0] != locals[1] }
    }

    /// The shape of each instruction.
    pub fn of(&mut self, function: &'f Function<'f>, stack: &Stack<'f>) -> Vec<Shape> {
        let entities = self.entities(function, stack);
        let mut tokens = Vec::new();
        let shape = |instr: Instr<'f>| {
            let flags = instr.syntax().flags & !(InstructionFlags::FRAME_SETUP | InstructionFlags::FRAME_DESTROY);
            tokens.clear();
            tokens.extend([Token::Number(instr.opcode().index() as i64), Token::Number(flags.bits().into())]);
            for operand in instr.operands().iter().filter(|operand| !operand.is_implicit()) {
                describe(function, operand, &entities, &mut tokens);
            }
            for memory in instr.memory().iter().filter(|memory| is_fenced(memory) || memory.ordering.is_some()) {
                let orderings = [memory.ordering, memory.failure_ordering].map(|it| it.map_or(-1, |it| it as i64));
                tokens.extend(orderings.map(Token::Number));
                tokens.push(Token::Number(memory.flags.contains(MemoryFlags::VOLATILE).into()));
                tokens.extend(memory.scope.map(|scope| Token::Text(&function.text[scope])));
            }
            self.number(&tokens)
        };
        function.instructions().map(shape).collect()
    }

    fn number(&mut self, tokens: &[Token<'f>]) -> u32 {
        self.known.get(tokens).copied().unwrap_or_else(|| {
            let next = self.known.len() as u32;
            self.known.insert(tokens.to_vec(), next);
            next
        })
    }

    /// Ids may be renumbered, so each entity goes by what it is. A local object goes by its rank and its size.
    fn entities(&mut self, function: &'f Function<'f>, stack: &Stack<'f>) -> FxHashMap<EntityId, u32> {
        let operands = function.instructions().filter(|instr| !instr.is_debug()).flat_map(Instr::operands);
        let named: FxHashSet<_> =
            operands.filter_map(|it| stack.objects.named_by(it)).map(|it| (it.is_fixed, it.id)).collect();
        let (mut entities, mut locals) = (FxHashMap::default(), 0);
        for object in &function.frame.objects {
            let size = Token::Number(object.size.cast_signed());
            let number = match object {
                _ if self.skips_unnamed_objects && !named.contains(&(object.is_fixed, object.id)) => continue,
                _ if object.is_spill_slot => self.number(&[Token::Text("slot")]),
                _ if object.is_fixed => self.number(&[Token::Text("fixed"), Token::Number(object.offset), size]),
                _ => {
                    locals += 1;
                    self.number(&[Token::Text("local"), Token::Number(locals), size])
                }
            };
            entities.insert(EntityId::Stack { is_fixed: object.is_fixed, id: object.id }, number);
        }
        let id = |item: Node| u32::try_from(item.get("id")?.integer()?).ok();
        for constant in function.header.list("constants") {
            let number = self.number(&[Token::Text(constant.get("value").and_then(Node::raw).unwrap_or_default())]);
            entities.extend(id(constant).map(|id| (EntityId::Constant(id), number)));
        }
        for table in function.header.get("jumpTable").into_iter().flat_map(|tables| tables.list("entries")) {
            let block = |name: Node<'f>| {
                let number = name.raw()?.strip_prefix("%bb.")?.split('.').next()?.parse().ok()?;
                Some(Token::Block(function.block_numbered(number)?.id().index()))
            };
            let number = self.number(&table.list("blocks").filter_map(block).collect::<Vec<_>>());
            entities.extend(id(table).map(|id| (EntityId::JumpTable(id), number)));
        }
        entities
    }
}

fn describe<'f>(
    function: &'f Function<'f>,
    operand: &Operand,
    entities: &FxHashMap<EntityId, u32>,
    tokens: &mut Vec<Token<'f>>,
) {
    let text = &function.text[operand.syntax.span];
    let entity = match *operand.kind() {
        OperandKind::Stack(id) => entities.get(&EntityId::Stack { is_fixed: false, id }),
        OperandKind::FixedStack(id) => entities.get(&EntityId::Stack { is_fixed: true, id }),
        OperandKind::Constant(id) => entities.get(&EntityId::Constant(id)),
        OperandKind::JumpTable(id) => entities.get(&EntityId::JumpTable(id)),
        OperandKind::Metadata => return,
        _ => None,
    };
    match (operand.value, entity.zip(text.split_once('%'))) {
        (_, Some((&entity, (flags, rest)))) => {
            let offset = rest.find([' ', '\t']).map_or("", |end| &rest[end..]);
            tokens.extend([Token::Text(flags), Token::Entity(entity), Token::Text(offset)]);
        }
        (Value::Physical(Reg::NONE), _) => tokens.push(Token::Text("$noreg")),
        (Value::Physical(_) | Value::Virtual(_), _) => {
            tokens.push(if operand.is_def() { Token::Written } else { Token::Read });
        }
        (Value::Immediate(value), _) => tokens.push(Token::Number(value)),
        (Value::Block(block), _) => tokens.push(Token::Block(block.index())),
        (Value::Other, _) => tokens.push(Token::Text(text)),
    }
}

/// A hash of an instruction's shape and the names of its registers. Equal ones suggest the very same line.
pub(super) fn spelling(instr: Instr, shape: Shape) -> u64 {
    let mut hasher = FxHasher::default();
    shape.hash(&mut hasher);
    for operand in instr.operands().iter().filter(|operand| operand.is_register() || operand.is_frame_index()) {
        instr.function.text[operand.span()].hash(&mut hasher);
    }
    hasher.finish()
}
