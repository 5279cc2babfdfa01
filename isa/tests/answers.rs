//! Every answer of a real description, packed as it is today, held against the answers of mirverify 0.1.0.

use std::fmt::{Debug, Write};
use std::io::Read;

use mirverify_isa::*;

/// AMDGPU of LLVM 21.1.8, as 0.1.0 bundled it. Users keep such files, so this one is never remade.
fn format_1() -> Vec<u8> {
    let file = std::fs::File::open("tests/stored/format-1-AMDGPU-21.isa.zst").unwrap();
    let mut bytes = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(file).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

/// What [`answers`] gives for that file with the library of 0.1.0, which read format 1 in place.
const ANSWERS: [(&str, u32); 5] = [
    ("names", 1623973404),
    ("opcodes", 3038693165),
    ("registers", 2072990545),
    ("classes", 3032929385),
    ("subtargets", 3419237881),
];

#[test]
fn a_real_file_of_format_1_gives_the_answers_that_it_gave() {
    assert_eq!(answers(Description::from_bytes(format_1()).unwrap()), ANSWERS);
}

/// FNV-1a of all that is written to it.
struct Digest(u32);

impl Write for Digest {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0 = text.bytes().fold(self.0, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        Ok(())
    }
}

impl Digest {
    fn add(&mut self, answer: impl Debug) {
        write!(self, "{answer:?};").unwrap();
    }

    fn list(&mut self, answers: impl Iterator<Item: Debug>) {
        self.add(answers.collect::<Vec<_>>());
    }

    /// For questions that are asked millions of times, and mostly have no answer.
    fn sparse(&mut self, answers: impl Iterator<Item = Option<impl Debug>>) {
        self.list(answers.enumerate().filter_map(|(position, answer)| Some((position, answer?))));
    }
}

fn answers(isa: &'static Description) -> [(&'static str, u32); 5] {
    let digest = |ask: fn(&'static Description, &mut Digest)| {
        let mut digest = Digest(0x811c_9dc5);
        ask(isa, &mut digest);
        digest.0
    };
    [
        ("names", digest(names)),
        ("opcodes", digest(opcodes)),
        ("registers", digest(registers)),
        ("classes", digest(classes)),
        ("subtargets", digest(subtargets)),
    ]
}

fn names(isa: &'static Description, out: &mut Digest) {
    out.add((isa.name(), isa.release(), isa.default_triple(), isa.stack_grows_down(), isa.call_frame_opcodes()));
    for kind in [NameKind::DirectTargetFlag, NameKind::BitmaskTargetFlag, NameKind::MemoryFlag, NameKind::TargetIndex] {
        out.list(isa.named_values(kind));
    }
    out.list(isa.cpus().map(|cpu| (cpu, isa.knows_cpu(cpu))));
    out.list(isa.features().map(|feature| (feature, isa.knows_feature(feature))));
    for intrinsic in isa.intrinsics() {
        out.add((intrinsic, isa.intrinsic_named(&format!("{}.i32", intrinsic.name())).map(Intrinsic::name)));
    }
}

#[rustfmt::skip]
const FACTS: &[&str] = &[
    "mimg.base", "mimg.encoding", "mimg.data_dwords", "mimg.addr_dwords", "mimg.addr_operands", "mimg.store",
    "mimg.atomic", "mimg.atomic_x2", "mimg.sampler", "mimg.gather4", "mimg.extra_args", "mimg.gradients", "mimg.g16",
    "mimg.coordinates", "mimg.lod_or_clamp_or_mip", "mimg.has_d16", "mimg.msaa", "mimg.bvh", "mimg.a16",
    "mimg.no_return", "offset.slot", "offset.min", "offset.max", "offset.scale",
];

fn opcodes(isa: &'static Description, out: &mut Digest) {
    for opcode in isa.opcodes() {
        out.add((opcode, opcode.index(), isa.opcode_named(opcode.name()) == Some(opcode), opcode.flags().bits()));
        out.add((opcode.target_flags(), opcode.is_standard(), opcode.is_generic(), opcode.def_count()));
        out.list(opcode.implicit_uses());
        out.list(opcode.implicit_defs());
        out.sparse(FACTS.iter().map(|name| opcode.fact(Key::new(name))));
        for slot in opcode.slots() {
            out.add((slot.name(), slot.key().map(|key| opcode.slot_named(key)), slot.kind(), slot.tied_to()));
            out.add((slot.is_early_clobber(), slot.is_optional_def(), slot.is_predicate(), slot.raw_class()));
            out.list(isa.slot_class_everywhere(slot).map(|class| class.map_or(0, |class| class.index() + 1)));
        }
    }
}

fn registers(isa: &'static Description, out: &mut Digest) {
    out.add(isa.unit_count());
    for reg in isa.regs() {
        out.add((isa.reg_name(reg), isa.reg_named(isa.reg_name(reg)), isa.encoding(reg), isa.has_aliases(reg)));
        out.add((isa.is_allocatable(reg), isa.is_constant(reg), isa.has_dwarf_number(reg), isa.was_ever_reserved(reg)));
        out.add((isa.minimal_class(reg), isa.base_class(reg)));
        out.list(isa.units(reg));
        out.list(isa.sub_regs(reg).map(|(index, part)| (index.index(), isa.sub_reg(reg, index) == Some(part), part)));
    }
    for index in isa.subregs() {
        out.add((isa.subreg_name(index), isa.subreg_named(isa.subreg_name(index)), isa.subreg_lanes(index)));
        out.add((isa.subreg_bits(index), isa.subreg_offset(index)));
    }
    for mask in isa.masks() {
        out.add((mask, isa.mask_named(mask.name()).map(RegMask::index)));
        out.list(isa.regs().filter(|&reg| mask.preserves(reg)));
    }
}

fn classes(isa: &'static Description, out: &mut Digest) {
    for class in isa.classes() {
        out.add((isa.class_name(class), isa.class_mir_name(class), isa.class_named(isa.class_mir_name(class))));
        out.add((isa.class_is_allocatable(class), isa.class_lanes(class), isa.class_flags(class)));
        out.add((isa.class_members(class).len(), isa.class_members(class).skip(3).len()));
        out.list(isa.class_members(class));
        out.list(isa.regs().filter(|&reg| isa.class_contains(class, reg)));
        out.list(isa.classes().filter(|&other| isa.is_subclass(other, class)));
        out.list(isa.banks().filter(|&bank| isa.bank_covers(bank, class)));
        out.sparse(isa.subregs().map(|index| isa.subclass_with_subreg(class, index)));
        out.sparse(isa.subregs().map(|index| isa.subreg_class(class, index)));
        // Every index with a seventh of the classes, as all three together are too many.
        for index in isa.subregs() {
            let others = isa.classes().skip((class.index() + index.index()) % 7).step_by(7);
            out.sparse(others.map(|other| isa.matching_super_class(other, class, index)));
        }
    }
    out.list(isa.banks().map(|bank| (isa.bank_name(bank), isa.bank_named(isa.bank_mir_name(bank)))));
}

fn subtargets(isa: &'static Description, out: &mut Digest) {
    let triple = Triple::parse(isa.default_triple());
    let first = isa.features().next().unwrap_or_default();
    let strings = ["", "+wavefrontsize64", "+wavefrontsize32,-flat-address-space", &format!("+{first}"), "-dpp,xnack"];
    for (cpu, string) in isa.cpus().chain(["", "generic", "unknown"]).flat_map(|cpu| strings.map(|each| (cpu, each))) {
        let subtarget = Subtarget::new(isa, &triple, cpu, string);
        out.add((subtarget.described_triple(), subtarget.data_layout()));
        out.list(isa.features().filter(|feature| subtarget.has(feature)));
        out.list((0..10).map(|space| (subtarget.pointer_bits(space), subtarget.index_bits(space))));
        out.list(isa.banks().map(|bank| subtarget.bank_bits(bank)));
        for class in isa.classes() {
            let holds = [(32, 0), (16, 2), (32, 4)].map(|(bits, n)| subtarget.class_holds_type(class, bits, n, false));
            out.add((subtarget.class_bits(class), subtarget.largest_legal_superclass(class), holds));
        }
        out.list(isa.regs().filter(|&reg| subtarget.reserved_by_default(reg)).map(Reg::index));
        let support = |opcode| match (subtarget.supports(opcode), subtarget.supports_in_other_wave_size(opcode)) {
            (None, other) => b'a' + u8::from(other),
            (Some(this), other) => b'c' + 2 * u8::from(this) + u8::from(other),
        };
        out.write_str(str::from_utf8(&isa.opcodes().map(support).collect::<Vec<_>>()).unwrap()).unwrap();
    }
}
