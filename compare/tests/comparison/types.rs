//! Holds the comparison to plain arithmetic on generic code in which a type or an opcode has changed.

use mirverify_compare::Verdict;

use crate::random::Dice;

const WIDTHS: [u32; 3] = [8, 16, 32];
const OPCODES: [&str; 6] = ["G_ADD", "G_MUL", "G_XOR", "G_AND", "G_LSHR", "G_ASHR"];

/// It truncates a value of 64 bits, operates on it with a constant, and extends the result.
#[derive(Clone, Copy)]
struct Link {
    bits: u32,
    opcode: &'static str,
    constant: u64,
    is_signed: bool,
}

/// Each link takes the result of the one before, and the low bits of the last are stored.
#[derive(Clone)]
struct Chain {
    links: Vec<Link>,
    stored_bits: u32,
}

impl Chain {
    fn text(&self) -> String {
        let mut text = "name: f\nbody: |\n  bb.0:\n    %p:_(p0) = COPY $x1\n    %v0:_(s64) = COPY $x0\n".to_owned();
        for (at, &Link { bits, opcode, constant, is_signed }) in self.links.iter().enumerate() {
            text += &format!("    %t{at}:_(s{bits}) = G_TRUNC %v{at}\n");
            text += &format!("    %c{at}:_(s{bits}) = G_CONSTANT i{bits} {constant}\n");
            text += &format!("    %r{at}:_(s{bits}) = {opcode} %t{at}, %c{at}\n");
            text += &format!("    %v{}:_(s64) = {} %r{at}\n", at + 1, if is_signed { "G_SEXT" } else { "G_ZEXT" });
        }
        let (last, bits) = (self.links.len(), self.stored_bits);
        format!("---\n{text}    G_STORE %v{last}, %p :: (store (s{bits}))\n    RET_ReallyLR\n")
    }

    /// The width of what it stores, and the bits.
    fn run(&self, mut value: u64) -> (u32, u64) {
        let low = |value: u64, bits: u32| value & u64::MAX >> (64 - bits);
        let signed = |value: u64, bits: u32| (value as i64) << (64 - bits) >> (64 - bits);
        for &Link { bits, opcode, constant, is_signed } in &self.links {
            let result = match opcode {
                "G_ADD" => value.wrapping_add(constant),
                "G_MUL" => value.wrapping_mul(constant),
                "G_XOR" => value ^ constant,
                "G_AND" => value & constant,
                "G_LSHR" => low(value, bits) >> constant,
                _ => (signed(value, bits) >> constant) as u64,
            };
            value = if is_signed { signed(result, bits) as u64 } else { low(result, bits) };
        }
        (self.stored_bits, low(value, self.stored_bits))
    }
}

impl Dice {
    fn link(&mut self) -> Link {
        let (bits, opcode) = (WIDTHS[self.below(WIDTHS.len())], OPCODES[self.below(OPCODES.len())]);
        Link { bits, opcode, constant: self.below(8) as u64, is_signed: self.below(2) == 0 }
    }
}

#[test]
fn a_change_of_type_is_proved_only_if_harmless_and_refuted_only_if_not() {
    let (options, mut verdicts) = (crate::options("aarch64"), Vec::new());
    for mut dice in (0..400).map(Dice) {
        let before =
            Chain { links: Vec::from_iter((0..=dice.below(3)).map(|_| dice.link())), stored_bits: 8 << dice.below(4) };
        let (mut after, at, other) = (before.clone(), dice.below(before.links.len()), dice.link());
        match dice.below(5) {
            0 => after.stored_bits = other.bits,
            1 => after.links[at].is_signed = other.is_signed,
            2 => after.links[at].opcode = other.opcode,
            _ => after.links[at].bits = other.bits,
        }
        let corners = [7, 8, 15, 16, 31, 32]
            .into_iter()
            .flat_map(|bit| (0..128).map(move |near| (1u64 << bit).wrapping_add(near).wrapping_sub(64)));
        let mut inputs = (0..4096).map(crate::programs::hash).chain(corners);
        let is_harmless = inputs.all(|input| before.run(input) == after.run(input));
        let verdict = crate::compare(&options, &before.text(), &after.text()).verdict();
        let is_right = if is_harmless { verdict != Verdict::Differs } else { verdict > Verdict::Proved };
        assert!(is_right, "{verdict}:\n{}\n{}", before.text(), after.text());
        verdicts.push(verdict);
    }
    for verdict in [Verdict::Proved, Verdict::Differs] {
        assert!(verdicts.iter().filter(|&&it| it == verdict).count() > 40, "too few are {verdict}");
    }
}
