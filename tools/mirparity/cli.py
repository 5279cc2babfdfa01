"""Measures mirverify against llc on a folder of .mir tests. See docs/parity.md."""

import argparse
import os
import resource
import shlex
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import ParityError, labels, llc, mutants, scoring
from .mirfile import ALL, GROUPS
from .scoring import Failure, Tally

COLUMNS = "{:<16}{:>5} {:<10}{:>7}{:>14}{:>8}{:>9}{:>9}{:>9}"


def main(arguments: list[str]) -> int:
    args = parser().parse_args(arguments)
    # llc aborts on every verifier error, and each abort could leave a core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        status: int = args.run(args)
    except (ParityError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return status


def label(args: argparse.Namespace) -> int:
    release = llc.release_of(args.llc)
    paths = sorted(path for path in args.folder.rglob("*.mir") if path.is_file())
    if not paths:
        raise ParityError(f"there is no .mir file under {args.folder}")
    with ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(lambda path: llc.label(args.llc, args.folder, path, args.most_runs), paths)
        found = [result for result in results if result]
    labels.write(args.folder, release, found)
    valid = sum(each.valid for each in found)
    faulty = sum(len(each.faulty) for each in found)
    unknown = sum(len(each.unknown) for each in found)
    print(
        f"{labels.path_of(args.folder, release)}: {valid} valid, {faulty} faulty and {unknown} unknown functions "
        f"in {len(found)} files; {len(paths) - len(found)} files skipped"
    )
    return 0


def mutate(args: argparse.Namespace) -> int:
    if args.out.exists() and any(args.out.iterdir()):
        raise ParityError(f"{args.out} is not empty")
    release = args.llvm or labels.releases(args.folder)[0]
    valid = [args.folder / each.file for each in labels.read(args.folder, release) if each.valid == each.functions]
    mutants.generate(valid, args.out, args.count, args.seed, families(args.target or ["five"]))
    print(f"{args.out}: {args.count} mutants")
    return 0


def score(args: argparse.Namespace) -> int:
    wanted = families(args.target or ["all"])
    runs = [(folder, release) for folder in args.folders for release in args.llvm or labels.releases(folder)]
    total = Tally()
    print(COLUMNS.format("folder", "llvm", "target", "valid", "false alarms", "faulty", "caught", "same", "crashed"))
    for folder, release in runs:
        chosen = [each for each in labels.read(folder, release) if each.target.family in wanted]
        flags = [f"--llvm={release}"] if args.flags is None else args.flags
        # An absolute path cannot be taken for one of mirverify's options or commands.
        tallies = scoring.score([args.mirverify, *flags], folder.resolve(), chosen, lenient=args.lenient)
        for family, tally in sorted(tallies.items()):
            print_row(folder.resolve().name, release, family, tally)
            total.add(tally)
    if not total.valid and not total.faulty:
        raise ParityError("llc has judged no function for these targets")

    print_commonest(total.failures, args.show)
    caught = total.percent_of_faulty(total.caught)
    same = total.percent_of_faulty(total.same)
    print(
        f"\n{total.false_alarms} false alarms in {total.valid} valid functions; of {total.faulty} faulty, "
        f"{caught:.2f}% caught and {same:.2f}% for llc's reason; {total.crashed} files crashed"
    )
    if total.crashed or total.false_alarms > args.false_alarms or caught < args.caught or same < args.same:
        return 1
    return 0


def families(targets: list[str]) -> list[str]:
    return [family for target in targets for family in GROUPS.get(target, [target])]


def print_row(folder: str, release: int, family: str, tally: Tally) -> None:
    shares = [f"{tally.percent_of_faulty(n):.1f}%" if tally.faulty else "-" for n in (tally.caught, tally.same)]
    print(
        COLUMNS.format(folder, release, family, tally.valid, tally.false_alarms, tally.faulty, *shares, tally.crashed)
    )


def print_commonest(failures: list[Failure], most: int) -> None:
    examples = {(failure.kind, failure.reason): failure.example for failure in failures}
    counts = Counter((failure.kind, failure.reason) for failure in failures)
    for (kind, reason), count in counts.most_common(most):
        print(f"\n{count} {kind}: {reason}\n    {examples[kind, reason]}")


def positive(text: str) -> int:
    number = int(text)
    if number < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return number


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="parity", description=__doc__)
    commands = top.add_subparsers(required=True)
    targets = [*GROUPS, *ALL]

    command = commands.add_parser("label", help="record llc's verdict on each function under a folder")
    command.add_argument("llc", help="the llc binary")
    command.add_argument("folder", type=Path, help="a folder of .mir tests, which gets a labels-N.jsonl")
    command.add_argument("--most-runs", type=positive, default=60, help="llc runs for one file (default: 60)")
    command.add_argument("--jobs", type=positive, default=os.cpu_count(), help="default: one for each core")
    command.set_defaults(run=label)

    command = commands.add_parser("mutate", help="write variants of valid functions, with one edit each")
    command.add_argument("folder", type=Path, help="a labelled folder")
    command.add_argument("out", type=Path, help="a new or empty folder")
    command.add_argument("--count", type=positive, default=1000, help="default: 1000")
    command.add_argument("--seed", type=int, required=True, help="the same seed and tests give the same mutants")
    command.add_argument("--target", action="append", choices=targets, help="default: five")
    command.add_argument("--llvm", type=int, help="the release whose labels say what is valid (default: the oldest)")
    command.set_defaults(run=mutate)

    command = commands.add_parser("score", help="compare mirverify with the labels; needs no LLVM")
    command.add_argument("mirverify", help="the mirverify binary")
    command.add_argument("folders", nargs="+", type=Path, help="labelled folders")
    command.add_argument("--target", action="append", choices=targets, help="default: all")
    command.add_argument("--llvm", action="append", type=int, help="use only this release's labels")
    command.add_argument("--flags", type=shlex.split, help="give these in place of --llvm=N; --flags= gives none")
    command.add_argument("--lenient", action="store_true", help="let a warning catch a fault too")
    command.add_argument("--show", type=int, default=15, help="list this many of the commonest failures (default: 15)")
    command.add_argument("--false-alarms", type=int, default=0, help="exit 1 above this many (default: 0)")
    command.add_argument("--caught", type=float, default=0, help="exit 1 below this percentage")
    command.add_argument("--same", type=float, default=0, help="exit 1 below this percentage")
    command.set_defaults(run=score)
    return top
