"""Writes mutants: files of one function each, which was valid before one random edit."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from . import ParityError
from .edits import CLASS, EDITS, OPCODE, SUBREG, Draft, Edit
from .mirfile import MirFile, Target

# How often each family of targets is drawn.
WEIGHTS = {
    "amdgcn": 64,
    "aarch64": 12,
    "x86": 10,
    "riscv": 8,
    "arm": 6,
    "powerpc": 20,
    "systemz": 18,
    "mips": 18,
    "hexagon": 18,
    "loongarch": 6,
    "avr": 6,
    "wasm": 5,
    "sparc": 3,
    "other": 6,
}
# These limits keep a mutant short enough to read, and a generated test from costing much time.
FUNCTION_LINES = 160
MODULE_LINES = 120
FUNCTIONS_PER_FILE = 200
FUNCTIONS_READ_FOR_NAMES = 20
TRIES_PER_EDIT = 20


@dataclass
class Source:
    target: Target
    module: list[str]
    functions: list[list[str]]


@dataclass
class Family:
    """The usable tests of one family of targets, and the names that they use, by pattern."""

    sources: list[Source] = field(default_factory=list)
    names: dict[str, list[str]] = field(default_factory=dict)


def generate(paths: list[Path], out: Path, count: int, seed: int, wanted: list[str]) -> None:
    families = read_families(paths)
    present = [name for name in WEIGHTS if name in wanted and name in families]
    if not present:
        raise ParityError("no file for these targets is valid throughout and short enough to mutate")
    rng = Random(seed)
    made = 0
    while made < count:
        [name] = rng.choices(present, [WEIGHTS[name] for name in present])
        [edit] = rng.choices(EDITS, [edit.weight for edit in EDITS])
        if text := mutate(rng, families[name], edit):
            path = out / name / f"{made:05}-{edit.name}.mir"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="surrogateescape")
            made += 1


def mutate(rng: Random, family: Family, edit: Edit) -> str | None:
    for _ in range(TRIES_PER_EDIT):
        source = rng.choice(family.sources)
        lines = rng.choice(source.functions)
        body_key = next(index for index, line in enumerate(lines) if opens_body(line))
        draft = Draft(rng, source.target, lines[:body_key], lines[body_key + 1 :], family.names)
        if edit.apply(draft):
            run = f"# RUN: llc {' '.join(draft.target.flags())} --run-pass=none -o /dev/null %s"
            module = [*source.module, "..."] if source.module else []
            return "\n".join([run, *module, "---", *draft.header, lines[body_key], *draft.body, "...", ""])
    return None


def read_families(paths: list[Path]) -> dict[str, Family]:
    families: dict[str, Family] = defaultdict(Family)
    for path in paths:
        if source := read_source(path):
            families[source.target.family].sources.append(source)
    for family in families.values():
        for pattern in (OPCODE, CLASS, SUBREG):
            family.names[pattern] = names_in(family.sources, pattern)
    return families


def read_source(path: Path) -> Source | None:
    file = MirFile.read(path)
    target = file.target()
    module = without_comments(file, file.module)
    functions = []
    for function in file.functions[:FUNCTIONS_PER_FILE]:
        lines = without_comments(file, function)
        if len(lines) < FUNCTION_LINES and any(opens_body(line) for line in lines):
            functions.append(lines)
    if target is None or not functions or len(module) >= MODULE_LINES:
        return None
    return Source(target, module, functions)


def names_in(sources: list[Source], pattern: str) -> list[str]:
    names: set[str] = set()
    for source in sources:
        text = "\n".join(line for function in source.functions[:FUNCTIONS_READ_FOR_NAMES] for line in function)
        names.update(name.strip() for name in re.findall(pattern, text, re.MULTILINE))
    return sorted(names)


def without_comments(file: MirFile, document: range) -> list[str]:
    lines = file.lines[document.start : document.stop]
    comment_or_marker = r"\s*([#;]|$)|(---|\.\.\.)\s*(#.*)?$"
    return [re.sub(r"\s+;.*", "", line) for line in lines if not re.match(comment_or_marker, line)]


def opens_body(line: str) -> bool:
    return re.match(r"body: *\|", line) is not None
