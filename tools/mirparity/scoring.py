"""Compares mirverify's diagnostics with llc's labels."""

import json
import shlex
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from .labels import Error, FaultyFunction, Label, ParseError, Span
from .mirfile import MirFile, Target

FILES_PER_RUN = 200
TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    rule: str
    line: int
    function: str | None
    headlines: list[str]

    def within(self, span: Span) -> bool:
        return span[0] <= self.line <= span[1]


@dataclass(frozen=True)
class Crash:
    """mirverify gave no diagnostics for a file: it crashed, hung or refused its arguments."""

    reason: str


@dataclass(frozen=True)
class Failure:
    kind: str
    reason: str
    example: str


@dataclass
class Tally:
    """Counts of functions, except `crashed`, which counts files."""

    valid: int = 0
    false_alarms: int = 0
    faulty: int = 0
    caught: int = 0
    same: int = 0
    crashed: int = 0
    failures: list[Failure] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.valid += other.valid
        self.false_alarms += other.false_alarms
        self.faulty += other.faulty
        self.caught += other.caught
        self.same += other.same
        self.crashed += other.crashed
        self.failures += other.failures

    def percent_of_faulty(self, count: int) -> float:
        return 100 * count / self.faulty if self.faulty else 100.0


def score(command: list[str], folder: Path, labels: list[Label], *, lenient: bool) -> dict[str, Tally]:
    """A tally for each family of targets."""
    by_target: dict[Target, list[Label]] = defaultdict(list)
    for label in labels:
        by_target[label.target].append(label)
    tallies: dict[str, Tally] = defaultdict(Tally)
    for target, group in by_target.items():
        for_target = [*command, *target.flags()]
        for start in range(0, len(group), FILES_PER_RUN):
            batch = {folder / label.file: label for label in group[start : start + FILES_PER_RUN]}
            for path, found in diagnose(for_target, list(batch)).items():
                rerun = shlex.join([*for_target, str(path)])
                tallies[target.family].add(judge(path, batch[path], found, rerun, lenient=lenient))
    return tallies


def diagnose(command: list[str], paths: list[Path]) -> dict[Path, list[Diagnostic] | Crash]:
    found = run(command, paths)
    if not isinstance(found, Crash):
        return {path: found.get(path, Crash("the file is not in the output")) for path in paths}
    if len(paths) == 1:
        return {paths[0]: found}
    # Bisect, so that one bad file does not cost the others their score.
    half = len(paths) // 2
    return diagnose(command, paths[:half]) | diagnose(command, paths[half:])


def run(command: list[str], paths: list[Path]) -> dict[Path, list[Diagnostic]] | Crash:
    arguments = [*command, "--format=json", *map(str, paths)]
    try:
        done = subprocess.run(arguments, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return Crash("timed out")
    if done.returncode not in (0, 1):
        first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        return Crash(f"exit status {done.returncode}: {first_line}")
    try:
        return read_diagnostics(done.stdout)
    except (ValueError, KeyError, TypeError):
        return Crash("the output is not mirverify's JSON")


def read_diagnostics(output: bytes) -> dict[Path, list[Diagnostic]]:
    found = {}
    for file in json.loads(output)["files"]:
        found[Path(file["path"])] = [
            Diagnostic(row["severity"], row["rule"], row["line"], row.get("function"), row.get("llvm_headlines", []))
            for row in file["diagnostics"]
        ]
    return found


def judge(path: Path, label: Label, found: list[Diagnostic] | Crash, rerun: str, *, lenient: bool) -> Tally:
    tally = Tally(valid=label.valid, faulty=len(label.faulty))
    if isinstance(found, Crash):
        tally.crashed = 1
        tally.failures.append(Failure("crashed", found.reason, rerun))
        return tally

    for alarm in false_alarms(label, found):
        tally.false_alarms += 1
        tally.failures.append(Failure("false alarm", alarm.rule, f"{rerun}  # line {alarm.line}"))

    severities = ("error", "warning") if lenient else ("error",)
    lines = MirFile.read(path).lines if label.faulty else []
    for function in label.faulty:
        ours = [each for each in found if each.severity in severities and each.within(function.lines)]
        example = f"{rerun}  # function {function.name}"
        if not ours:
            tally.failures.append(Failure("missed", summary(function.errors[0]), example))
            continue
        tally.caught += 1
        if error := first_unmatched(function, ours, lines):
            tally.failures.append(Failure("differs", summary(error), example))
        else:
            tally.same += 1
    return tally


def false_alarms(label: Label, found: list[Diagnostic]) -> list[Diagnostic]:
    """The first error in each function that llc accepts."""
    if len(label.unknown) == label.functions:
        # llc may not have got past the IR, so an error there is not known to be false either.
        return []
    not_valid = label.unknown + [function.lines for function in label.faulty]
    first: dict[str | None, Diagnostic] = {}
    for diagnostic in found:
        if diagnostic.severity == "error" and not any(diagnostic.within(span) for span in not_valid):
            first.setdefault(diagnostic.function, diagnostic)
    return list(first.values())


def first_unmatched(function: FaultyFunction, ours: list[Diagnostic], lines: list[str]) -> Error | None:
    for error in function.errors:
        if not any(matches(diagnostic, error, lines) for diagnostic in ours):
            return error
    return None


def matches(diagnostic: Diagnostic, error: Error, lines: list[str]) -> bool:
    if isinstance(error, ParseError):
        return error.line is None or error.line == diagnostic.line
    # llc's verifier gives no line, so the opcode stands for the instruction.
    return error.headline in diagnostic.headlines and error.opcode in lines[diagnostic.line - 1]


def summary(error: Error) -> str:
    """The error without the names that it quotes, so that failures of one kind are counted together."""
    if isinstance(error, ParseError):
        return "parse: " + error.message.split("'")[0].strip()
    return error.headline
