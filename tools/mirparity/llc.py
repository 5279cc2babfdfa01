"""Asks llc for its verdict on every function of a file."""

import os
import re
import subprocess
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from . import ParityError
from .labels import Error, FaultyFunction, Label, ParseError, Span, VerifierError, digest
from .mirfile import MirFile, Target

TIMEOUT_SECONDS = 60
# llc aborts on every verifier error, and would spend most of its time on the stack trace.
QUIET_CRASHES = {"LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1"}


class Verdict(Enum):
    VALID = auto()
    FAULTY = auto()
    # llc crashed, hung or lacks the target, and reported no fault.
    UNKNOWN = auto()


@dataclass
class Report:
    """What one run of llc said. A verifier error names its function, and a parse error its line."""

    verdict: Verdict
    errors: list[Error] = field(default_factory=list)
    function: str | None = None
    line: int | None = None

    def points_into(self, lines: range) -> bool:
        return self.line is not None and self.line - 1 in lines


def release_of(llc: str) -> int:
    banner = subprocess.run([llc, "--version"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"LLVM version (\d+)", banner)
    if not found:
        raise ParityError(f"`{llc} --version` names no LLVM version")
    return int(found[1])


def label(llc: str, folder: Path, path: Path, most_runs: int) -> Label | None:
    """The verdicts on a file, or None if it has no function, no RUN line for llc, or IR that llc refuses."""
    file = MirFile.read(path)
    target = file.target()
    if target is None or not file.functions:
        return None
    whole = ask(llc, target, file.only(file.functions))
    if whole.points_into(file.module):
        return None
    result = Label(path.relative_to(folder).as_posix(), digest(path), target, len(file.functions))
    if whole.verdict is Verdict.VALID:
        return result

    # llc stops at the first bad function, so it is run again on those that follow.
    rest = file.functions
    report: Report = whole
    runs = 1
    while report.verdict is not Verdict.VALID:
        if runs > most_runs:
            result.unknown += [span_of(function) for function in rest]
            break
        function = blamed(file, rest, report)
        if function is None:
            function = rest[0]
            if len(rest) > 1:
                report = ask(llc, target, file.only([function]))
                runs += 1
        record(result, file, function, report)
        rest = rest[rest.index(function) + 1 :]
        if not rest:
            break
        report = ask(llc, target, file.only(rest))
        runs += 1

    if not result.faulty and not result.unknown:
        # Each function passes alone, so the fault lies between them and none can be called valid.
        result.unknown = [span_of(function) for function in file.functions]
    return result


def blamed(file: MirFile, functions: list[range], report: Report) -> range | None:
    for function in functions:
        if report.points_into(function) or file.name_of(function) == report.function:
            return function
    return None


def record(result: Label, file: MirFile, function: range, report: Report) -> None:
    if report.verdict is Verdict.UNKNOWN:
        result.unknown.append(span_of(function))
    elif report.verdict is Verdict.FAULTY:
        errors = report.errors
        if not report.points_into(function):
            # For some parse errors llc counts lines from the start of a YAML value, not of the file.
            errors = [replace(error, line=None) if isinstance(error, ParseError) else error for error in errors]
        result.faulty.append(FaultyFunction(file.name_of(function), span_of(function), errors))


def span_of(function: range) -> Span:
    return function.start + 1, function.stop


def ask(llc: str, target: Target, text: str) -> Report:
    command = [llc, *target.flags(), "--run-pass=none", "--emit-call-site-info", "-x=mir", "-o", os.devnull, "-"]
    try:
        done = subprocess.run(
            command,
            input=text.encode(errors="surrogateescape"),
            capture_output=True,
            env=os.environ | QUIET_CRASHES,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Report(Verdict.UNKNOWN)
    if done.returncode == 0:
        return Report(Verdict.VALID)
    return read_failure(done.stderr.decode(errors="replace"))


def read_failure(stderr: str) -> Report:
    report = Report(Verdict.FAULTY)
    for text in stderr.split("*** Bad machine code: ")[1:]:
        report.errors.append(VerifierError(text.split(" ***")[0].strip(), opcode_in(text)))
        if named := re.search(r"^- function: +(.*)", text, re.MULTILINE):
            report.function = named[1]
    if report.errors:
        return report
    if refusal := re.search(r"^error: (?:(?:<stdin>|YAML|-):(\d+):\d+: )?(.*)", stderr, re.MULTILINE):
        line = int(refusal[1]) if refusal[1] else None
        return Report(Verdict.FAULTY, [ParseError(refusal[2], line)], line=line)
    return Report(Verdict.UNKNOWN)


def opcode_in(error: str) -> str:
    instruction = re.search(r"^- instruction: (.*)", error, re.MULTILINE)
    if not instruction:
        return ""
    opcode = re.search(r"(?:^|\s)([a-z]?[A-Z][A-Za-z0-9_]+)(?=\s|$)", instruction[1])
    return opcode[1] if opcode else ""
