//! What only a walk over every token of an IR function's body can tell.

use rustc_hash::FxHashSet;

use super::tokens::{Token, Tokens};
use super::{decode_name, is_unnamed};

#[rustfmt::skip]
const TERMINATORS: [&str; 11] = [
    "br", "ret", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable", "catchswitch", "catchret",
    "cleanupret",
];

/// The opcodes that always give a value.
#[rustfmt::skip]
const VALUED: [&str; 53] = [
    "fneg", "add", "fadd", "sub", "fsub", "mul", "fmul", "udiv", "sdiv", "fdiv", "urem", "srem", "frem", "shl", "lshr",
    "ashr", "and", "or", "xor", "alloca", "load", "getelementptr", "cmpxchg", "atomicrmw", "trunc", "zext", "sext",
    "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast",
    "addrspacecast", "icmp", "fcmp", "phi", "select", "va_arg", "extractelement", "insertelement", "shufflevector",
    "extractvalue", "insertvalue", "landingpad", "freeze", "catchpad", "cleanuppad", "catchswitch",
];

/// What may stand between the opcode of a constant expression and its parenthesis.
const CONSTANT_FLAGS: [&str; 5] = ["inbounds", "nusw", "nuw", "nsw", "inrange"];

#[derive(Default)]
pub(super) struct Statements {
    /// A value has no `%name =`, or a block after the first has no label, so it takes a number that is not written.
    pub has_implicit_slots: bool,
    /// The labels of the blocks that end in a `switch`. A block with no name has the empty one.
    pub switches: FxHashSet<String>,
}

impl Statements {
    pub fn of(body: &str) -> Statements {
        let (mut found, mut tokens) = (Statements::default(), Tokens::new(body, 0));
        // `None` between a terminator and the next label.
        let mut block = Some("");
        let mut previous = None;
        while let Some(token) = tokens.next() {
            // An operation of `atomicrmw` is spelled like an opcode.
            let is_named = matches!(previous, Some(Token::Punct(b'=') | Token::Word("atomicrmw")));
            match token {
                Token::Punct(opener @ (b'(' | b'[' | b'{' | b'<')) => _ = tokens.until_closed(opener),
                Token::Label(label) => block = Some(if is_unnamed(label) { "" } else { label }),
                Token::Word("tail" | "musttail" | "notail" | "volatile") => continue,
                Token::Word(word) => {
                    found.has_implicit_slots |= !is_named && gives_value(word, tokens.clone());
                    if TERMINATORS.contains(&word) {
                        found.has_implicit_slots |= block.is_none();
                        let label = block.take().unwrap_or_default();
                        found.switches.extend((word == "switch").then(|| decode_name(label).into_owned()));
                    }
                }
                _ => {}
            }
            previous = Some(token);
        }
        found
    }
}

/// Whether `word`, with `rest` after it, may start an instruction that gives a value.
fn gives_value(word: &str, mut rest: Tokens) -> bool {
    if matches!(word, "call" | "invoke" | "callbr") {
        return !returns_void(rest);
    }
    let is_flag = |token: &Token| matches!(token, Token::Word(word) if CONSTANT_FLAGS.contains(word));
    VALUED.contains(&word) && rest.find(|token| !is_flag(token)) != Some(Token::Punct(b'('))
}

/// Reads what follows `call`: flags, a convention and attributes, and then the type.
fn returns_void(mut rest: Tokens) -> bool {
    const MOST_WORDS: usize = 32;
    for _ in 0..MOST_WORDS {
        let Some(Token::Word(word)) = rest.next().filter(|&token| token != Token::Word("asm")) else { break };
        rest.group(b'(');
        if word == "void" {
            return !rest.eat(Token::Punct(b'*'));
        }
    }
    false
}
