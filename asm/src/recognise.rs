//! Tells assembly from MIR, and AMDGPU's from that of other targets.

use std::path::Path;

use crate::expression::split_name;
use crate::lines::{split_label, without_comments};

/// This many bytes are enough to recognise a text, even after a licence and a long list of `.set` lines.
const HEAD_BYTES: usize = 256 << 10;

/// Why a text cannot be read at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("this is a code object; disassemble it: llvm-objdump -d FILE | mirverify --mcpu=GPU -")]
    CodeObject,
    #[error(
        "line {line} has `{word}`, which only the assembler can expand: \
         llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={cpu} FILE | mirverify --mcpu={cpu} -"
    )]
    Macro { line: usize, word: String, cpu: String },
    #[error("line {line} is for the C preprocessor: cpp -P FILE | mirverify --mcpu={cpu} -")]
    Preprocessor { line: usize, cpu: String },
    #[error(
        "line {line} gives code as raw words: llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={cpu} -filetype=obj FILE \
         | llvm-objdump -d - | mirverify --mcpu={cpu} -"
    )]
    RawWords { line: usize, cpu: String },
    #[error("this is assembly for {0}, and only that of AMDGPU can be checked")]
    OtherTarget(&'static str),
    #[error("this assembly has no instructions")]
    NoCode,
}

/// Text that gives each target away.
const OTHER_TARGETS: [(&str, &[&str]); 7] = [
    ("NVPTX", &[".target sm_"]),
    ("X86", &["x86-64", "i386", "%rsp", "%rax", "%eax", "%rdi", "%esp", ".intel_syntax", "retq"]),
    ("RISC-V", &["riscv", "\"rv32", "\"rv64", " a0, ", "\ta0, "]),
    ("AArch64", &["aarch64", "arm64", " x0, ", "\tx0, ", " w0, ", "\tw0, ", "x29, x30"]),
    ("Arm", &["littlearm", ".eabi_attribute", ".syntax unified"]),
    ("PowerPC", &["powerpc", ".abiversion", "\tblr"]),
    ("WebAssembly", &[".functype"]),
];

pub fn is_code_object(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"__CLANG_OFFLOAD_BUNDLE__")
}

/// Whether the text is assembly or disassembly, of any target. The path decides only where the text does not.
pub fn is_assembly(path: &Path, text: &str) -> bool {
    // Most texts are MIR, and show it in their first line of code.
    let is_comment = |line: &str| line.is_empty() || line.starts_with(['#', ';']);
    let starts_mir = |line: &str| ["---", "name:", "body:", "bb."].iter().any(|start| line.starts_with(start));
    if text.lines().map(str::trim).find(|line| !is_comment(line)).is_some_and(starts_mir) {
        return false;
    }
    if path.extension().is_some_and(|extension| ["s", "S", "asm"].iter().any(|known| extension == *known)) {
        return true;
    }
    let head = without_comments(head(text));
    let mut lines =
        head.lines().map(str::trim).filter(|line| !line.is_empty()).take_while(|line| !starts_mir(line)).take(32);
    lines.any(|line| {
        let is_directive =
            line.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()));
        is_directive || line.contains("file format elf") || has_instruction(line)
    })
}

/// Whether assembly is that of AMDGPU.
pub fn is_amdgpu(text: &str) -> bool {
    let is_sign = |line: &str| {
        line.starts_with(".amdgcn_target")
            || line.starts_with(".amdhsa_")
            || line.ends_with("elf64-amdgpu")
            || has_instruction(line)
    };
    text.lines().map(str::trim).any(is_sign)
}

pub(crate) fn other_target(text: &str) -> &'static str {
    let is_it = |signs: &[&str]| signs.iter().any(|sign| head(text).contains(sign));
    OTHER_TARGETS.iter().find(|row| is_it(row.1)).map_or("another target", |row| row.0)
}

impl Unsupported {
    /// `Ok` if the assembly is that of AMDGPU.
    pub fn check_target(text: &str) -> Result<(), Unsupported> {
        if is_amdgpu(text) {
            Ok(())
        } else if without_comments(text).trim().is_empty() {
            Err(Unsupported::NoCode)
        } else {
            Err(Unsupported::OtherTarget(other_target(text)))
        }
    }
}

fn head(text: &str) -> &str {
    (0..=HEAD_BYTES.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}

fn has_instruction(line: &str) -> bool {
    const FAMILIES: [&str; 8] = ["s_", "v_", "ds_", "buffer_", "global_", "flat_", "scratch_", "image_"];
    let (word, rest) = split_name(split_label(line).map_or(line, |(_, rest)| rest));
    let has_type =
        || ["32", "64", "16", "128", "dword", "waitcnt", "endpgm", "nop"].iter().any(|part| word.contains(part));
    FAMILIES.iter().any(|family| word.starts_with(family))
        && has_type()
        && !rest.trim_start().starts_with(['=', ':', '('])
}
