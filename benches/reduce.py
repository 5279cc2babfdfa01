#!/usr/bin/env python3
"""Reduces llc's dumps with mirverify and with llvm-reduce, under the same test, and counts what each leaves and spends.

The folder has one folder of dumps for each target. A dump is named for the pass that llc stopped after, and its first
RUN line gives llc's target options. The test is that the next pass still succeeds, and that its output still has an
opcode: the rarest of those that the pass brings in, or else the rarest of all.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from tidy import bodies, run, target_options

NEXT_PASS = {
    "ir-translator": "legalizer",
    "legalizer": "regbankselect",
    "reg-bank-select": "instruction-select",
    "instruction-select": "peephole-opt",
    "finalize-isel": "phi-node-elimination",
    "phi-node-elimination": "twoaddressinstruction",
    "machine-scheduler": "greedy,virtregrewriter",
    "virt-reg-rewriter": "prolog-epilog",
    "prolog-epilog": "postrapseudos",
}

# It logs a word for each call, and asks llc only once about each text.
TEST = """#!/bin/sh
export LLVM_DISABLE_SYMBOLIZATION=1
answer={cache}/$(cat "$0" "$1" | sha1sum | cut -c-40)
if [ ! -s "$answer" ]; then
    if output=$({llc} -run-pass={next_pass} -verify-machineinstrs -o - "$1" 2>/dev/null); then
        if printf %s "$output" | sed -n '/^body:/,/^[.][.][.]/p' | grep -qw {opcode}; then word=yes; else word=no; fi
    elif {llc} -run-pass=none -o /dev/null "$1" 2>/dev/null; then word=no
    else word=refused; cp "$1" "$answer.mir"
    fi
    echo $word > "$answer"
fi
read -r word < "$answer"
echo "$word" >> "$CALLS"
[ "$word" = yes ]
"""


@dataclass
class Result:
    instructions: int
    lines: int
    calls: int
    refused: int


@dataclass
class Case:
    path: Path
    next_pass: str
    opcode: str


def opcodes(text: str) -> list[str]:
    lines = [line.strip() for body in bodies(text) for line in body.splitlines()]
    code = [line for line in lines if line and not re.match(r"bb\.|successors:|liveins:|[;}]", line)]
    return [found[1] for line in code if (found := re.search(r"(?:^| )([A-Z]\w+|t2?[A-Z]\w*)", line))]


def cases(folder: Path, llc: str, sizes: range) -> Iterator[Case]:
    """In an order that is fixed, and has nothing to do with what the files hold."""
    for path in sorted(folder.glob("*.mir"), key=lambda path: zlib.crc32(path.name.encode())):
        text = path.read_text(errors="replace")
        next_pass = NEXT_PASS.get(path.stem.split("-", 1)[-1])
        if next_pass is None or len(before := opcodes(text)) not in sizes:
            continue
        command = [llc, *target_options(text), f"-run-pass={next_pass}", "-verify-machineinstrs", "-o", "-", str(path)]
        if after := Counter(opcodes(run(command) or "")):
            yield Case(path, next_pass, min(after, key=lambda opcode: (opcode in before, after[opcode], opcode)))


def measure(command: list[str], output: Path) -> Result | None:
    with tempfile.NamedTemporaryFile("r") as calls:
        done = subprocess.run(["env", f"CALLS={calls.name}", *command, "-o", str(output)], capture_output=True)
        words = calls.read().split()
    if done.returncode != 0:
        return None
    text = output.read_text(errors="replace")
    return Result(len(opcodes(text)), text.count("\n"), len(words), words.count("refused"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirverify", help="the command, with any options")
    parser.add_argument("llc")
    parser.add_argument("llvm_reduce")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--targets", default="AMDGPU,AArch64,X86")
    parser.add_argument("--each", type=int, default=7, help="the reductions for each target")
    parser.add_argument("--most", type=int, default=150, help="the most instructions in a dump")
    parser.add_argument("--cache", type=Path, default=Path("target/reductions"), help="keeps answers and results")
    arguments = parser.parse_args()
    cache = arguments.cache.absolute()
    (cache / "answers").mkdir(parents=True, exist_ok=True)

    totals: dict[str, Counter[str]] = {"mirverify": Counter(), "llvm-reduce": Counter()}
    print(f"{'':66} instructions   lines      calls     refused   (mirverify, llvm-reduce)")
    for target in arguments.targets.split(","):
        done = 0
        for case in cases(arguments.folder / target, arguments.llc, range(20, arguments.most + 1)):
            name, options = f"{target}-{case.path.stem}", target_options(case.path.read_text(errors="replace"))
            test, record = cache / f"{name}.sh", cache / f"{name}.json"
            llc, answers = shlex.join([arguments.llc, *options]), shlex.quote(str(cache / "answers"))
            test.write_text(TEST.format(cache=answers, llc=llc, next_pass=case.next_pass, opcode=case.opcode))
            test.chmod(0o755)
            common = [str(case.path), f"--test={test}", "-j=1"]
            if not record.exists():
                triple = [option for option in options if "mtriple" in option]
                result = measure([arguments.llvm_reduce, *triple, *common], cache / f"{name}.theirs.mir")
                record.write_text(json.dumps(result and asdict(result)))
            if (recorded := json.loads(record.read_text())) is None:
                print(f"{name}: llvm-reduce failed, so it is left out")
                continue
            ours = measure([*shlex.split(arguments.mirverify), "reduce", *common], cache / f"{name}.ours.mir")
            if ours is None:
                raise SystemExit(f"{name}: mirverify failed")
            totals["mirverify"].update(asdict(ours))
            totals["llvm-reduce"].update(recorded)
            pairs = "".join(f"{number:6} {recorded[key]:<4}" for key, number in asdict(ours).items())
            print(f"{name:36}{case.opcode[:30]:31}{pairs}", flush=True)
            if (done := done + 1) == arguments.each:
                break
    for tool, total in totals.items():
        print(f"{tool}: " + ", ".join(f"{number} {key}" for key, number in total.items()))


if __name__ == "__main__":
    main()
