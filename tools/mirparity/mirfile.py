"""Cuts a .mir file into functions and reads its RUN line, without the help of the verifier that is under test."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

MARCH_TRIPLES = {"x86-64": "x86_64", "x86": "i686", "arm64": "aarch64", "systemz": "s390x"}
DEFAULT_TRIPLE = "x86_64-unknown-linux-gnu"
FAMILIES = {
    "amdgcn": r"amdgcn|amdgpu",
    "aarch64": r"aarch64|arm64",
    "x86": r"x86|i[3-6]86|amd64",
    "riscv": r"riscv",
    "arm": r"arm|thumb",
    "powerpc": r"powerpc|ppc",
    "systemz": r"s390x|systemz",
    "mips": r"mips",
    "hexagon": r"hexagon",
    "loongarch": r"loongarch",
    "avr": r"avr",
    "wasm": r"wasm",
    "sparc": r"sparc",
}
ALL = [*FAMILIES, "other"]
FIVE = ["amdgcn", "aarch64", "x86", "riscv", "arm"]
GROUPS = {"all": ALL, "five": FIVE, "rest": [family for family in ALL if family not in FIVE]}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str = ""
    features: str = ""

    def flags(self) -> list[str]:
        named = {"mtriple": self.triple, "mcpu": self.cpu, "mattr": self.features}
        return [f"--{name}={value}" for name, value in named.items() if value]

    @property
    def family(self) -> str:
        for family, pattern in FAMILIES.items():
            if re.match(pattern, self.triple):
                return family
        return "other"


@dataclass
class MirFile:
    """The lines of a file, with the indices of its embedded LLVM IR, if any, and of each function."""

    lines: list[str]
    module: range
    functions: list[range]

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(path.read_text(encoding="utf-8", errors="surrogateescape"))

    @classmethod
    def parse(cls, text: str) -> Self:
        lines = text.split("\n")
        starts = []
        inside = False
        for index, line in enumerate(lines):
            # YAML needs no "---" at the top of a file or after "...".
            if re.match(r"---(\s|$)", line) or (not inside and re.match(r"\w+:", line)):
                starts.append(index)
                inside = True
            elif line.startswith("..."):
                inside = False
        documents = [range(start, stop) for start, stop in pairwise([*starts, len(lines)])]
        if documents and re.match(r"---\s*\|", lines[documents[0].start]):
            return cls(lines, documents[0], documents[1:])
        return cls(lines, range(0), documents)

    def name_of(self, function: range) -> str:
        for index in function:
            if found := re.match(r"\s{0,2}name\s*:\s*['\"]?([^'\"#]*?)['\"]?\s*(#.*)?$", self.lines[index]):
                return found[1]
        return ""

    def only(self, functions: list[range]) -> str:
        """The text with all other functions blanked, so that line numbers stay the same."""
        lines = list(self.lines)
        for function in self.functions:
            if function not in functions:
                lines[function.start : function.stop] = [""] * len(function)
        return "\n".join(lines)

    def run_lines(self) -> list[str]:
        commands = [found[1].strip() for line in self.lines if (found := re.match(r"\s*[#;]+\s*RUN:(.*)", line))]
        return "\n".join(commands).replace("\\\n", " ").splitlines()

    def target(self) -> Target | None:
        """The target of the first RUN line that gives this file to llc, unless lit would have to substitute it."""
        for command in self.run_lines():
            found = re.match(r"(?:not\s+(?:--crash\s+)?)?llc\s([^|]*)", command)
            if not found or "%s" not in found[1]:
                continue
            arguments = found[1]
            cpus = values_of("mcpu", arguments)
            target = Target(self.triple(arguments), cpus[-1] if cpus else "", ",".join(values_of("mattr", arguments)))
            return None if "%" in "".join(target.flags()) else target
        return None

    def triple(self, arguments: str) -> str:
        if triples := values_of("mtriple", arguments):
            return triples[-1]
        if architectures := values_of("march", arguments):
            return MARCH_TRIPLES.get(architectures[-1], architectures[-1])
        in_module = re.search(r'target triple\s*=\s*"([^"]+)"', "\n".join(self.lines))
        return in_module[1] if in_module else DEFAULT_TRIPLE


def values_of(option: str, arguments: str) -> list[str]:
    return re.findall(rf"(?:^|\s)--?{option}[= ]\s*['\"]?([^\s'\"]+)", arguments)
