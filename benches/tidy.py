#!/usr/bin/env python3
"""Tidies each file of a folder with --drop-ir, and has llc say whether its instructions are still the same.

A file's first RUN line must give llc's target options. Files that llc refuses are left out.
"""

import argparse
import itertools
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

# What tidying is meant to remove from an instruction.
IR = re.compile(
    r""",?\s(debug-location|debug-instr-number|pcsections|mmra|heap-alloc-marker)\s(!DI\w+\(.*?\)+|!?\d+)
      | ,\s![a-z.]+\s(!\d+|<0x\w+>) | \s(from|into|on)\s(%ir\.("[^"]*"|[-\w.$]+)|unknown-address)
      | (?<=%ir-block\.)block\.""",
    re.VERBOSE,
)

IDLE_KEYS = (
    "registers debugInstrRef tracksDebugUserValues entry_values callSites debugValueSubstitutions machineMetadataNodes"
).split()


def run(command: list[str], text: str = "") -> str | None:
    environment = os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"}
    done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", env=environment)
    return done.stdout if done.returncode == 0 else None


def target_options(text: str) -> list[str]:
    command = re.search(r"RUN:([^|\\\n]*)", text)
    return [word for word in (command[1] if command else "").split() if re.match(r"--?m(triple|cpu|attr)=", word)]


def bodies(text: str) -> list[str]:
    return re.findall(r"^body: +\|\n(.*?)^\.\.\.", text, re.MULTILINE | re.DOTALL)


def instructions(printed: str) -> list[str]:
    """The lines of each body that llc printed, without the IR, and with the registers numbered by first mention."""
    lines = []
    for body in bodies(printed):
        numbers: dict[str, int] = {}
        for line in map(str.strip, body.splitlines()):
            if not line or "DBG_" in line:
                continue
            line = re.sub(r"^(bb\.\d+).*", r"\1", IR.sub("", line))
            line = re.sub(r"(%stack\.\d+)\.[-\w.$]+", r"\1", line)
            line = re.sub(r"(?<=INLINEASM)(.*), !\d+$", r"\1", line)
            line = re.sub(r"!\d+|%ir-block\.\d+", "_", line)
            lines.append(re.sub(r"%\d+", lambda found: f"%{numbers.setdefault(found[0], len(numbers))}", line))
    return lines


def header(printed: str) -> list[str]:
    """What llc printed of each function but its code, its virtual registers, and what concerns the IR."""
    text = "".join(re.findall(r"^name:.*?(?=^body:)", printed, re.MULTILINE | re.DOTALL))
    text = re.sub(rf"^({'|'.join(IDLE_KEYS)}):.*\n( .*\n)*", "", text, flags=re.MULTILINE)
    text = re.sub(r"(?<=[ {])(name|virtual-reg|debug-info-\w+):\s+('[^']*'|[^,]*)|(?<=%ir-block\.)block\.", "", text)
    return re.sub(r"(%(stack|bb)\.\d+)\.[-\w.$]+", r"\1", text).split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirverify", help="the command, with any options")
    parser.add_argument("llc")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compare", action="store_true", help="also have `mirverify compare` prove each result")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    arguments = parser.parse_args()

    tally: Counter[str] = Counter()
    tidy = [*shlex.split(arguments.mirverify), "tidy", "--drop-ir", "-"]
    compare = [*shlex.split(arguments.mirverify), "compare", "--deny-warnings"]
    for path in sorted(arguments.folder.rglob("*.mir"))[:: arguments.every]:
        text = path.read_text(errors="replace")
        load = [arguments.llc, *target_options(text), "-run-pass=none", "-x", "mir", "-o", "-"]
        if (before := run(load, text)) is None:
            continue
        tidied, detail = run(tidy, text), ""
        if tidied is None:
            outcome = "refused by tidy"
        elif (after := run(load, tidied)) is None:
            outcome = "refused by llc"
        elif (old := instructions(before)) != (new := instructions(after)):
            outcome = "changed"
            detail = next(f"\n  {a}\n  {b}" for a, b in itertools.zip_longest(old, new) if a != b)
        elif (old := header(before)) != (new := header(after)):
            outcome = "the same, but with another header"
            at = next(at for at, (a, b) in enumerate(itertools.zip_longest(old, new)) if a != b)
            detail = "".join("\n  " + " ".join(words[max(at - 2, 0) : at + 3]) for words in (old, new))
        elif run(tidy, tidied) != tidied:
            outcome = "changed by a second run"
        elif arguments.compare and run([*compare, str(path), "-"], tidied) is None:
            outcome = "the same, but not proved"
        else:
            outcome = "the same"
        if outcome != "the same":
            print(f"{path}: {outcome}{detail}", file=sys.stderr)
        tally.update({"files": 1, outcome: 1, "lines before": text.count("\n")})
        tally.update({"lines after": (tidied or text).count("\n")})
    for name, number in tally.items():
        print(f"{number:8} {name}")


if __name__ == "__main__":
    main()
