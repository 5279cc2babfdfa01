//! One function, resolved for one subtarget, as llc holds it after parsing.
//!
//! The data is in flat tables under dense ids. [`Block`] and [`Instr`] are handles that pair an id with the function.
//! Ids follow the text, and equal those of the syntax tables.

pub mod analysis;
mod asm;
mod backend;
mod block;
pub mod diagnostic;
mod explain;
mod findings;
mod frame;
mod instr;
mod interface;
mod machine;
mod memo;
mod occupancy;
mod operand;
mod progress;
mod registers;
pub mod release;
pub mod schema;
mod situation;
pub mod spelling;
mod traits;
mod types;
mod unknown;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use isa::{Catalog, ClassId, Description, Reg, Slot, Subtarget};
use mir::yaml::Node;
use mir::{Run, Span, Type, ir};

pub use self::asm::{AsmFlags, AsmGroup, AsmKind};
pub use self::backend::{Backend, Branch, Checks, Constants, CpuInTriple, Exit, Glossary, Logic, Notation};
pub use self::block::{Block, BlockData, LiveIn};
pub use self::explain::{Waiting, flag_names};
pub use self::frame::{Frame, StackObject};
pub use self::instr::{Instr, InstrData};
pub use self::interface::{Interface, Setting};
pub use self::machine::{Abi, Coverage, Machine, Trust};
pub use self::memo::{PerDescription, SparseTable};
pub use self::occupancy::{Allowance, Occupancy};
pub use self::operand::{Operand, Value};
pub use self::progress::Progress;
pub use self::registers::{Constraint, Reserved, VirtualRegister};
pub use self::traits::{OpcodeInfo, Opcodes, Traits};
pub use self::unknown::{Facts, Unknown};
use crate::analysis::Cfg;
use crate::diagnostic::RuleSet;
pub use crate::diagnostic::{BlockId, InstrId};
use crate::release::Releases;

dense_id!(
    /// A virtual register, numbered by first mention as llc numbers it.
    VReg
);

pub struct Function<'a> {
    pub text: &'a str,
    pub syntax: &'a mir::Function,
    pub header: Node<'a>,
    pub name: Cow<'a, str>,
    pub isa: &'static Description,
    pub subtarget: Subtarget,
    /// If false, [`Self::subtarget`] is a guess, and nothing that depends on the CPU may be reported.
    pub cpu_is_known: bool,
    /// If false, the triple was inferred from the code, and another triple of the same target may be meant.
    pub triple_is_known: bool,
    /// The LLVM release whose verdict is wanted.
    pub release: u32,
    /// If false, the text chose the release.
    pub release_is_named: bool,
    pub module: Option<&'a ir::Module<'a>>,
    pub ir: Option<&'a ir::Function<'a>>,
    pub properties: Properties,
    pub frame: Frame,
    /// `calleeSavedRegisters`, if the header has it.
    pub callee_saved: Option<Vec<Reg>>,
    /// Nothing in the header was refused, so what it seems to say is what its author meant.
    pub header_is_intact: bool,
    /// Every label and every `successors` list was understood.
    pub cfg_is_intact: bool,
    /// Those that the user wants. A pass that is costly asks before it starts.
    pub rules: &'a RuleSet,
    pub interface: Interface,
    /// As the user or a log's pass says.
    pub progress: Progress,
    pub unknowns: Vec<Unknown>,
    /// Those of all [`Self::unknowns`] together.
    pub unknown_facts: Facts,
    pub backend: &'static Backend,
    /// For a look at other releases.
    pub catalog: &'a Catalog,
    pub machine: Arc<Machine>,
    /// Those of all instructions together.
    pub traits: Traits,
    pub attributes: Vec<ir::Attribute<'a>>,
    /// A class that slots get from the subtarget, and the one that this function has in its place.
    pub replaced_class: Option<(ClassId, ClassId)>,
    pub blocks: Vec<BlockData>,
    pub instrs: Vec<InstrData>,
    pub operands: Vec<Operand<'a>>,
    pub vregs: Vec<VirtualRegister>,
    pub live_ins: Vec<LiveIn>,
    /// The successor lists, then the predecessor lists.
    pub edges: Vec<BlockId>,
    pub blocks_by_number: rustc_hash::FxHashMap<u32, BlockId>,
    pub cfg: OnceCell<Cfg>,
    pub reserved: OnceCell<Reserved>,
    pub has_laid_out_frame: OnceCell<bool>,
}

/// As written in the header, or else as llc infers them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Properties {
    pub tracks_liveness: bool,
    pub reg_bank_selected: bool,
    pub selected: bool,
    pub failed_isel: bool,
    pub tracks_debug_user_values: bool,
    pub is_ssa: bool,
    pub no_phis: bool,
    pub no_vregs: bool,
    /// Tied operands name the same register, as after two-address lowering.
    pub ties_are_rewritten: bool,
}

impl<'a> Function<'a> {
    /// The callee-saved registers that the header lists, or else those of the calling convention if that is known.
    pub fn callee_saved_registers(&self) -> Option<Vec<Reg>> {
        self.callee_saved.clone().or_else(|| self.backend.logic.callee_saved(self))
    }

    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block<'_>> + ExactSizeIterator + Clone {
        (0..self.blocks.len()).map(|index| self.block(BlockId::new(index)))
    }

    #[inline]
    pub fn block(&self, id: BlockId) -> Block<'_> {
        Block::new(self, id)
    }

    /// The block that `%bb.number` refers to.
    pub fn block_numbered(&self, number: u32) -> Option<Block<'_>> {
        self.blocks_by_number.get(&number).map(|&id| self.block(id))
    }

    /// Every instruction in text order, bundle members included.
    #[inline]
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = Instr<'_>> + ExactSizeIterator + Clone {
        self.instructions_in(Run::new(0, self.instrs.len()))
    }

    /// The instructions that have any of `traits`. It costs nothing if there are none.
    #[inline]
    pub fn instructions_with(&self, traits: Traits) -> impl Iterator<Item = Instr<'_>> + Clone {
        let searched = if self.traits.intersects(traits) { &self.instrs[..] } else { &[] };
        let found = searched.iter().enumerate().filter(move |(_, data)| data.traits.intersects(traits));
        found.map(|(index, _)| self.instr(InstrId::new(index)))
    }

    #[inline]
    fn instructions_in(&self, run: Run) -> impl DoubleEndedIterator<Item = Instr<'_>> + ExactSizeIterator + Clone {
        run.range().map(|index| self.instr(InstrId::new(index)))
    }

    #[inline]
    pub fn instr(&self, id: InstrId) -> Instr<'_> {
        Instr::new(self, id)
    }

    pub fn vregs(&self) -> impl ExactSizeIterator<Item = VReg> + use<> {
        (0..self.vregs.len()).map(VReg::new)
    }

    #[inline]
    pub fn vreg(&self, vreg: VReg) -> &VirtualRegister {
        &self.vregs[vreg.index()]
    }

    /// The operand that first defines `vreg`, unless it is very far into its instruction.
    pub fn first_definition(&self, vreg: VReg) -> Option<&Operand<'_>> {
        let mut operands = self.instr(self.vreg(vreg).first_def?).operands().iter().take(256);
        operands.find(|operand| operand.is_def() && operand.vreg() == Some(vreg))
    }

    /// `%3` or `%sum`.
    pub fn vreg_name(&self, vreg: VReg) -> Cow<'a, str> {
        let written = &self.text[self.vreg(vreg).first_mention];
        if written.starts_with('%') { written.into() } else { format!("%{written}").into() }
    }

    /// The registers that need no definition and may not be allocated.
    #[inline]
    pub fn reserved(&self) -> &Reserved {
        self.reserved.get_or_init(|| {
            let mut reserved = Reserved::none(self.isa);
            self.backend.logic.reserve(self, &mut reserved);
            self.add_maybe_reserved(&mut reserved);
            reserved
        })
    }

    /// The opcodes that open and close a call frame.
    pub fn call_frame_opcodes(&self) -> Option<(isa::Opcode, isa::Opcode)> {
        self.backend.logic.call_frame_opcodes(self)
    }

    /// The value of an attribute of the IR function. It is empty for one that has no value.
    pub fn attribute(&self, key: &str) -> Option<&'a str> {
        self.attributes.iter().rfind(|attribute| attribute.key == key).map(|attribute| attribute.value)
    }

    pub fn calling_convention(&self) -> Option<&'a str> {
        self.ir?.calling_convention()
    }

    /// The calling convention's keyword. `None` if it is given by a number that has none.
    pub fn convention_keyword(&self) -> Option<&'a str> {
        match self.calling_convention().unwrap_or("ccc") {
            "ccc" => Some("ccc"),
            keyword => (!keyword.starts_with("cc")).then_some(keyword),
        }
    }

    pub fn has_swift_error(&self) -> bool {
        let parameters = self.ir.map_or("", |ir| ir.parameters);
        ir::tokens(parameters, Span::new(0, parameters.len())).any(|(token, _)| token == ir::Token::Word("swifterror"))
    }

    /// The value of a key of `machineFunctionInfo`.
    pub fn info(&self, key: &str) -> Option<Node<'a>> {
        self.header.get("machineFunctionInfo")?.get(key)
    }

    /// The physical register that a header field names.
    pub fn register_in(&self, field: Node) -> Option<Reg> {
        self.isa.reg_named(field.raw()?.trim().strip_prefix('$')?)
    }

    /// The class that `slot` requires. With an unknown CPU it is the class that holds for every CPU, if there is one.
    #[inline]
    pub fn slot_class(&self, slot: Slot) -> Option<ClassId> {
        if let Some((usual, own)) = self.replaced_class
            && slot.raw_class().is_none()
            && self.subtarget.slot_class(slot) == Some(usual)
        {
            return Some(own);
        }
        if self.cpu_is_known {
            return self.subtarget.slot_class(slot);
        }
        let classes = || self.isa.slot_class_everywhere(slot).flatten();
        classes().find(|&widest| classes().all(|class| self.isa.is_subclass(class, widest)))
    }

    /// The class of a virtual register, or the base class of a physical one. Any sub-register index is ignored.
    #[inline]
    pub fn class_of(&self, operand: &Operand) -> Option<ClassId> {
        match operand.value {
            Value::Virtual(vreg) => self.vreg(vreg).class(),
            Value::Physical(reg) => self.isa.base_class(reg).or_else(|| self.isa.minimal_class(reg)),
            _ => None,
        }
    }

    #[inline]
    pub fn type_of(&self, operand: &Operand) -> Option<Type> {
        self.vreg(operand.vreg()?).ty
    }

    /// The size of a type, or its least size if it is scalable.
    #[inline]
    pub fn bits(&self, ty: Type) -> u64 {
        self.element_bits(ty) * u64::from(ty.lanes.max(1))
    }

    #[inline]
    pub fn element_bits(&self, ty: Type) -> u64 {
        u64::from(match ty.element {
            mir::Element::Scalar { bits } => bits,
            mir::Element::Pointer { address_space } => self.subtarget.pointer_bits(address_space),
        })
    }

    /// "a VReg_160 register (5 VGPRs)"
    pub fn describe_class(&self, class: ClassId) -> String {
        let name = self.isa.class_name(class);
        match self.composition(class) {
            Some((number, kind)) => format!("a {name} register ({})", crate::spelling::count(number, kind)),
            None => format!("a {name} register"),
        }
    }

    /// The number and kind of the registers that make up a member of `class`, if the target thinks of it that way.
    pub fn composition(&self, class: ClassId) -> Option<(usize, &'static str)> {
        self.backend.glossary.composition(self, class)
    }

    /// Where to show a finding about the function as a whole.
    pub fn name_span(&self) -> Span {
        self.header.get("name").map_or(Span::at(self.syntax.span.start), Node::span)
    }

    /// Whether the wanted release has a behaviour that [`release`] names.
    pub fn has(&self, change: Releases) -> bool {
        change.contains(self.release)
    }

    /// Whether a spelling is understood. A tree newer than the tables may read that of any release.
    pub fn reads(&self, spelling: Releases) -> bool {
        self.has(spelling) || self.machine.is_newer
    }

    /// Whether the user named the release, so that bringing the text to its form is what they want.
    pub fn may_upgrade(&self) -> bool {
        self.release_is_named && !self.machine.is_newer
    }
}
