"""The edits that make mutants: the mistakes of someone who changes MIR by hand."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from .mirfile import Target

OPCODE = r"(?:^\s*|(?<== )|(?<=[a-z] ))[a-z]?[A-Z][A-Za-z0-9_]+(?=\s|$)"
NUMBER = r"(?<=[ ])-?\d+(?=,|\s*$| ::)"
REGISTER = r"[$%](?!bb\.|ir|stack|fixed|const|subreg|jump)\w+"
USE = rf"(?<=[,A-Z0-9] ){REGISTER}"
GPU_REGISTER = r"\$[vsa]gpr\d+(?:_[vsa]gpr\d+)*\b"
BLOCK = r"%bb\.\d+"
CLASS = r"(?<=\d:)[a-z_][a-z0-9_]*|(?<=class: )\w+"
SUBREG = r"(?<=\d\.)[a-z]?sub\w*|(?<=%subreg\.)\w+"
TYPE = r"(?<=\()(?:(?:[spif]|bf)\d+|<[^<>]+>)(?=\))"

TYPES = ["s1", "s8", "s16", "s32", "s64", "s128", "p0", "p1", "p3", "<2 x s16>", "<2 x s32>", "<4 x s32>", "<2 x p0>"]
KINDED_TYPES = ["i1", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "<2 x i32>", "<2 x f16>", "<4 x f32>"]
NUMBERS = [-17, -1, 0, 1, 2, 3, 4, 7, 15, 16, 64, 65, 255, 4096, 65536, 1065353216, 123456789, 1 << 33]
PROPERTIES = ["tracksRegLiveness", "legalized", "regBankSelected", "selected", "isSSA", "noPhis", "noVRegs"]
GPUS = ["tahiti", "fiji", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"]


@dataclass
class Draft:
    """A function that is being edited. Each edit returns whether it found something to change."""

    rng: Random
    target: Target
    header: list[str]
    body: list[str]
    # The names that OPCODE, CLASS and SUBREG match in the tests of this target.
    names: dict[str, list[str]]

    def rewrite(self, pattern: str, new: Callable[[str], str], lines: list[str] | None = None) -> bool:
        """Replaces one match of the pattern, by default in the body."""
        if lines is None:
            lines = self.body
        places = [(index, found) for index, line in enumerate(lines) for found in re.finditer(pattern, line)]
        if not places:
            return False
        index, found = self.rng.choice(places)
        before = lines[index]
        lines[index] = before[: found.start()] + new(found[0]) + before[found.end() :]
        return lines[index] != before

    def remove(self, pattern: str, lines: list[str] | None = None) -> bool:
        return self.rewrite(pattern, lambda _: "", lines)

    def any_in_body(self, pattern: str) -> str:
        found: list[str] = re.findall(pattern, "\n".join(self.body))
        return self.rng.choice(found or ["$noreg"])

    def any_number(self) -> str:
        return str(self.rng.choice(NUMBERS))

    def similar_name(self, pattern: str, word: str) -> str:
        """Another name of the target that starts like `word`."""
        name = word.strip()
        for length in range(self.rng.randint(len(name) // 3, len(name)), -1, -1):
            if similar := [other for other in self.names[pattern] if other.startswith(name[:length]) and other != name]:
                return word.replace(name, self.rng.choice(similar))
        return word

    def resized(self, register: str) -> str:
        parts = register[1:].split("_")
        if len(parts) > 1 and self.rng.random() < 0.5:
            parts.pop()
        else:
            parts.append(renumbered(parts[-1], 1))
        return "$" + "_".join(parts)

    def in_any_bank(self, register: str) -> str:
        return re.sub("[vsa]gpr", self.rng.choice("vvssa") + "gpr", register)

    def any_type(self, old: str) -> str:
        # Older releases cannot parse `i32` or `f32`, so these only replace their like.
        return self.rng.choice(TYPES + KINDED_TYPES if re.search(r"[if]\d", old) else TYPES)

    def change_class(self) -> bool:
        lines = self.rng.choice([self.body, self.body, self.body, self.header])
        return self.rewrite(CLASS, lambda old: self.similar_name(CLASS, old), lines)

    def add_operand(self) -> bool:
        return self.rewrite(r",(?= [$%\d])", lambda _: f", {self.rng.choice(['0', self.any_in_body(REGISTER)])},")

    def flag_definition(self) -> bool:
        return self.rewrite(rf"{REGISTER}(?=\S* = )", lambda old: self.rng.choice(["dead ", "dead ", "undef "]) + old)

    def change_block(self) -> bool:
        return self.rewrite(BLOCK, lambda _: self.any_in_body(BLOCK) if self.rng.random() < 0.8 else "%bb.0")

    def move_instruction(self, how: str) -> bool:
        other_line = r"\s*(bb\.|liveins|successors|\}|$)"
        instructions = [index for index, line in enumerate(self.body) if not re.match(other_line, line)]
        if len(instructions) < 2:
            return False
        at = self.rng.randrange(len(instructions) - 1)
        first, second = instructions[at : at + 2]
        if how == "swap":
            self.body[first], self.body[second] = self.body[second], self.body[first]
        elif how == "repeat":
            self.body.insert(first, self.body[first])
        else:
            del self.body[self.rng.choice(instructions)]
        return True

    def flip_property(self) -> bool:
        key = self.rng.choice(PROPERTIES)
        was_set = any(re.match(rf"{key}:\s*true", line) for line in self.header)
        self.header = [line for line in self.header if not line.startswith(f"{key}:")]
        self.header.insert(1, f"{key}: {'false' if was_set else 'true'}")
        return True

    def change_gpu(self) -> bool:
        self.target = replace(self.target, cpu=self.rng.choice(GPUS))
        return self.target.family == "amdgcn"


def renumbered(register: str, by: int) -> str:
    return re.sub(r"\d+", lambda number: str(int(number[0]) + by), register)


@dataclass(frozen=True)
class Edit:
    name: str
    weight: int
    apply: Callable[[Draft], bool]


# Any change to this table, or to the order of the random draws, changes the mutants that a seed gives.
EDITS = [
    Edit("width", 6, lambda d: d.rewrite(GPU_REGISTER, d.resized)),
    Edit("bank", 6, lambda d: d.rewrite(GPU_REGISTER, d.in_any_bank)),
    Edit("renumber", 4, lambda d: d.rewrite(r"\$[a-z]+\d\w*", lambda old: renumbered(old, d.rng.choice([1, 2, 4, 8])))),
    Edit("register", 6, lambda d: d.rewrite(REGISTER, lambda _: d.any_in_body(REGISTER))),
    Edit("class", 7, Draft.change_class),
    Edit("type", 6, lambda d: d.rewrite(TYPE, d.any_type)),
    Edit("subreg", 5, lambda d: d.rewrite(SUBREG, lambda old: d.similar_name(SUBREG, old))),
    Edit("add-subreg", 2, lambda d: d.rewrite(r"%\d+(?=,|$)", lambda old: f"{old}.{d.similar_name(SUBREG, 's')}")),
    Edit("opcode", 7, lambda d: d.rewrite(OPCODE, lambda old: d.similar_name(OPCODE, old))),
    Edit("number", 8, lambda d: d.rewrite(NUMBER, lambda _: d.any_number())),
    Edit("to-number", 5, lambda d: d.rewrite(rf"{USE}(?=,|$)", lambda _: d.any_number())),
    Edit("to-register", 2, lambda d: d.rewrite(NUMBER, lambda _: d.any_in_body(REGISTER))),
    Edit("drop-operand", 5, lambda d: d.remove(r", [^,()=:]+(?=,|$)")),
    Edit("add-operand", 2, Draft.add_operand),
    Edit("kill", 5, lambda d: d.rewrite(rf"{USE}(?!.*=)", lambda old: f"killed {old}")),
    Edit("def-flag", 3, Draft.flag_definition),
    Edit("drop-flag", 3, lambda d: d.remove(r"\b(undef|early-clobber|internal|implicit|implicit-def) ")),
    Edit("block", 8, Draft.change_block),
    Edit("drop-list", 4, lambda d: d.remove(r"(liveins|successors):.*")),
    Edit("memory", 2, lambda d: d.rewrite(r"\b(load|store)\b", lambda old: "load" if old == "store" else "store")),
    Edit("drop-memory", 1, lambda d: d.remove(r" :: .*")),
    Edit("typo", 2, lambda d: d.remove(r"\S")),
    Edit("header-typo", 1, lambda d: d.remove(r"(?<=\w)[a-z]", d.header)),
    Edit("delete", 5, lambda d: d.move_instruction("delete")),
    Edit("repeat", 2, lambda d: d.move_instruction("repeat")),
    Edit("swap", 4, lambda d: d.move_instruction("swap")),
    Edit("property", 3, Draft.flip_property),
    Edit("gpu", 4, Draft.change_gpu),
]
