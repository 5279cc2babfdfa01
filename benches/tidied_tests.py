#!/usr/bin/env python3
"""Tidies each lit test of a folder, with and without --drop-ir, and runs it again.

A test counts as broken if it passed before and fails after. The status is 1 if tidy did not say that one might.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

# The notes in which tidy says that a test may fail now.
WARNING = re.compile(r"note: (update the checks|run the test again)")


def passes(text: str, original: Path, tools: Path) -> bool:
    script = "\n".join(re.findall(r"RUN:(.*)", text))
    with tempfile.TemporaryDirectory() as folder:
        test = Path(folder, original.name)
        test.write_text(text, errors="surrogateescape")
        values = {"%": "%", "s": test, "S": original.parent, "p": original.parent, "t": Path(folder, "t")}
        script = re.sub(r"%([%sSpt])", lambda found: str(values[found[1]]), script)
        environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "LLVM_DISABLE_SYMBOLIZATION": "1"}
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        return bool(script) and done.returncode == 0


def outcomes(path: Path, tidy: list[str], tools: Path, runs_warned: bool) -> list[str]:
    """One without --drop-ir, and one with it."""
    text = path.read_text(errors="surrogateescape")
    results: dict[str, bool] = {}

    def still_passes(version: str) -> bool:
        if version not in results:
            results[version] = passes(version, path, tools)
        return results[version]

    def outcome(options: list[str]) -> str:
        done = subprocess.run(
            [*tidy, *options, str(path)], capture_output=True, text=True, errors="surrogateescape", check=False
        )
        is_warned = bool(WARNING.search(done.stderr))
        if done.returncode != 0:
            return "refused"
        if done.stdout == text:
            return "unchanged"
        if is_warned and not runs_warned:
            return "not run, after a note"
        if still_passes(done.stdout):
            return "passes, after a note" if is_warned else "passes"
        if not still_passes(text):
            return "failed before"
        return "broken, after a note" if is_warned else "broken in silence"

    return [f"tidy: {outcome([])}", f"tidy --drop-ir: {outcome(['--drop-ir'])}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirverify", help="the command, with any options")
    parser.add_argument("tools", type=Path, help="a folder with llc, FileCheck, not and the like")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    parser.add_argument("--first", type=int, default=0, metavar="N", help="start with the Nth file")
    parser.add_argument("--skip-warned", action="store_true", help="do not run a test that tidy has a note about")
    arguments = parser.parse_args()

    tally: Counter[str] = Counter()
    tidy = [*shlex.split(arguments.mirverify), "tidy"]
    for path in sorted(arguments.folder.resolve().rglob("*.mir"))[arguments.first :: arguments.every]:
        for outcome in outcomes(path, tidy, arguments.tools.resolve(), not arguments.skip_warned):
            tally[outcome] += 1
            if "broken" in outcome:
                print(f"{path}: {outcome}", file=sys.stderr)
    for name, number in sorted(tally.items()):
        print(f"{number:8} {name}")
    sys.exit(any("silence" in name for name in tally))


if __name__ == "__main__":
    main()
