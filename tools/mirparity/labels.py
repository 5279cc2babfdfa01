"""llc's verdicts on a folder of .mir files, kept in that folder as labels-N.jsonl for LLVM release N."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import ParityError
from .mirfile import Target

# The first and the last line of a function, counted from 1.
Span = tuple[int, int]


@dataclass(frozen=True)
class VerifierError:
    headline: str
    opcode: str = ""


@dataclass(frozen=True)
class ParseError:
    message: str
    line: int | None


Error = VerifierError | ParseError


@dataclass
class FaultyFunction:
    name: str
    lines: Span
    errors: list[Error]


@dataclass
class Label:
    """The verdicts on one file. A function that is neither faulty nor unknown is valid."""

    file: str
    sha256: str
    target: Target
    functions: int
    faulty: list[FaultyFunction] = field(default_factory=list)
    unknown: list[Span] = field(default_factory=list)

    @property
    def valid(self) -> int:
        return self.functions - len(self.faulty) - len(self.unknown)


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def path_of(folder: Path, release: int) -> Path:
    return folder / f"labels-{release}.jsonl"


def releases(folder: Path) -> list[int]:
    """The releases that have labelled the folder, oldest first."""
    found = [int(match[1]) for path in folder.iterdir() if (match := re.fullmatch(r"labels-(\d+)\.jsonl", path.name))]
    if not found:
        raise ParityError(f"{folder} has no labels; run `parity label LLC {folder}` first")
    return sorted(found)


def write(folder: Path, release: int, labels: list[Label]) -> None:
    path_of(folder, release).write_text("".join(json.dumps(asdict(label)) + "\n" for label in labels))


def read(folder: Path, release: int) -> list[Label]:
    path = path_of(folder, release)
    try:
        labels = [parse(line) for line in path.read_text().splitlines()]
    except (ValueError, LookupError, TypeError) as error:
        raise ParityError(f"{path} is damaged; label the folder again") from error
    # Labels refer to line numbers, so stale ones would show up as false alarms and missed faults.
    for label in labels:
        file = folder / label.file
        if not file.is_file() or digest(file) != label.sha256:
            raise ParityError(f"{file} has changed since llc {release} labelled it; label the folder again")
    return labels


def parse(line: str) -> Label:
    row = json.loads(line)
    label = Label(row["file"], row["sha256"], Target(**row["target"]), row["functions"])
    label.unknown = [(first, last) for first, last in row["unknown"]]
    for function in row["faulty"]:
        errors = [
            VerifierError(**error) if "headline" in error else ParseError(**error) for error in function["errors"]
        ]
        first, last = function["lines"]
        label.faulty.append(FaultyFunction(function["name"], (first, last), errors))
    return label
