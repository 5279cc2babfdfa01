"""Runs the commands of `parity` with stand-ins for llc and mirverify."""

import io
import shlex
import sys
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from mirparity import cli, labels
from mirparity.labels import FaultyFunction, ParseError, VerifierError
from mirparity.mirfile import MirFile, Target

RUN = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -o - %s\n"


def functions(*bodies: str) -> str:
    """The functions f0, f1 and so on. After a RUN line, f0 has the lines 2 to 7 if its body is one line."""
    return "".join(f"---\nname: f{n}\nbody: |\n  bb.0:\n    {body}\n...\n" for n, body in enumerate(bodies))


class RunLines(unittest.TestCase):
    def test_the_first_llc_that_reads_the_file_names_the_target(self) -> None:
        text = "# RUN: llc -mtriple=avr %t\n# RUN: not --crash llc -march=x86-64 -mattr=+a \\\n# RUN: -mattr +b %s\n"
        self.assertEqual(MirFile.parse(text).target(), Target("x86_64", "", "+a,+b"))

    def test_the_module_names_the_triple_if_the_run_line_does_not(self) -> None:
        text = '# RUN: llc %s\n--- |\n  target triple = "thumbv7"\n...\n'
        self.assertEqual(MirFile.parse(text).target(), Target("thumbv7"))

    def test_a_lit_substitution_is_no_target(self) -> None:
        self.assertIsNone(MirFile.parse("# RUN: llc -mtriple=%triple %s\n").target())


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.root / "tests"
        self.folder.mkdir()
        self.llc = self.stand_in("llc")
        self.mirverify = self.stand_in("mirverify")

    def stand_in(self, name: str) -> Path:
        source = Path(__file__).with_name(f"stand_in_{name}.py")
        script = self.root / name
        script.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", str(source)])} "$@"\n')
        script.chmod(0o755)
        return script

    def parity(self, *arguments: str | Path, status: int = 0) -> str:
        output = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            found = cli.main([str(argument) for argument in arguments])
        self.assertEqual(found, status, output.getvalue())
        return output.getvalue()

    def label(self, *bodies: str, most_runs: int = 60) -> labels.Label:
        (self.folder / "a.mir").write_text(RUN + functions(*bodies))
        self.parity("label", self.llc, self.folder, f"--most-runs={most_runs}")
        return labels.read(self.folder, 22)[0]

    def score(self, *options: str, status: int = 0) -> str:
        return self.parity("score", self.mirverify, self.folder, *options, status=status)


class Labelling(InFolder):
    def test_functions_after_a_faulty_one_are_judged_too(self) -> None:
        label = self.label("NOP", "%0 = BAD 1", "NOP", "TYPO", "NOP")
        bad = FaultyFunction("f1", (8, 13), [VerifierError("Too few operands", "BAD")])
        typo = FaultyFunction("f3", (20, 25), [ParseError("unknown machine instruction name 'TYPO'", 24)])
        self.assertEqual((label.valid, label.faulty, label.unknown), (3, [bad, typo], []))

    def test_a_crash_leaves_only_its_function_unknown(self) -> None:
        label = self.label("NOP", "CRASH", "NOP")
        self.assertEqual((label.valid, label.faulty, label.unknown), (2, [], [(8, 13)]))

    def test_functions_past_the_limit_of_runs_are_unknown(self) -> None:
        label = self.label("BAD", "BAD", "NOP", most_runs=1)
        self.assertEqual((label.valid, len(label.faulty), len(label.unknown)), (0, 1, 2))

    def test_files_that_llc_cannot_judge_are_skipped(self) -> None:
        (self.folder / "no-run-line.mir").write_text(functions("NOP"))
        (self.folder / "bad-ir.mir").write_text(f"{RUN}--- |\n  TYPO\n...\n{functions('NOP')}")
        self.assertIn("in 0 files; 2 files skipped", self.parity("label", self.llc, self.folder))
        self.assertIn("judged no function", self.score(status=2))

    def test_a_missing_llc_is_an_error(self) -> None:
        self.assertIn("no-llc", self.parity("label", self.root / "no-llc", self.folder, status=2))


class Scoring(InFolder):
    def test_a_fault_is_missed_caught_or_caught_for_the_same_reason(self) -> None:
        self.label(
            "BAD",
            "BAD ; error: Another headline",
            "BAD\n    NOP ; error: Too few operands",
            "TYPO\n    NOP ; error: on another line",
            "BAD ; error: Too few operands",
            "TYPO ; error: on the same line",
        )
        output = self.score()
        self.assertIn("of 6 faulty, 83.33% caught and 33.33% for llc's reason", output)
        self.assertIn("1 missed: Too few operands", output)
        self.assertIn("2 differs: Too few operands", output)
        self.score("--caught=83", "--same=33")
        self.score("--caught=84", status=1)
        self.score("--same=34", status=1)

    def test_false_alarms_count_once_for_each_valid_function(self) -> None:
        self.label("NOP ; error: a\n    NOP ; error: b", "NOP ; warning: c", "CRASH ; error: d")
        self.assertIn("1 false alarms in 2 valid functions", self.score(status=1))
        self.score("--false-alarms=1")

    def test_an_error_in_ir_that_crashes_llc_is_no_false_alarm(self) -> None:
        (self.folder / "b.mir").write_text(f"{RUN}--- |\n  CRASH ; error: a\n...\n{functions('NOP')}")
        self.label("NOP")
        self.assertIn("0 false alarms in 1 valid functions", self.score())

    def test_a_warning_catches_a_fault_only_when_lenient(self) -> None:
        self.label("BAD ; warning: Too few operands")
        self.assertIn(" 0.00% caught", self.score())
        self.assertIn("100.00% caught", self.score("--lenient"))

    def test_a_crash_fails_the_run_and_spares_the_other_files(self) -> None:
        (self.folder / "b.mir").write_text(RUN + functions("PANIC"))
        self.label("BAD ; error: Too few operands")
        output = self.score(status=1)
        self.assertIn("100.00% for llc's reason; 1 files crashed", output)
        self.assertIn("exit status 101: panicked", output)

    def test_missing_stale_and_damaged_labels_are_refused(self) -> None:
        self.assertIn("has no labels", self.score(status=2))
        self.label("NOP")
        (self.folder / "a.mir").write_text(RUN + functions("BAD"))
        self.assertIn("a.mir has changed", self.score(status=2))
        labels.path_of(self.folder, 22).write_text("{}\n")
        self.assertIn("is damaged", self.score(status=2))


class Mutating(InFolder):
    BODY = "$vgpr0 = V_MOV_B32_e32 7, implicit $exec\n    S_ENDPGM 0, implicit $vgpr0"

    def mutants(self, name: str, seed: int) -> list[str]:
        self.parity("mutate", self.folder, self.root / name, "--count=40", f"--seed={seed}")
        return [path.read_text() for path in sorted((self.root / name).rglob("*.mir"))]

    def test_the_seed_decides_the_mutants(self) -> None:
        self.label(self.BODY)
        first = self.mutants("first", 1)
        self.assertEqual(self.mutants("again", 1), first)
        self.assertNotEqual(self.mutants("other", 2), first)

    def test_a_mutant_is_one_changed_function_of_a_valid_file(self) -> None:
        (self.folder / "b.mir").write_text(RUN + functions("BAD"))
        self.label(self.BODY)
        mutants = self.mutants("out", 1)
        self.assertEqual(len(mutants), 40)
        for text in mutants:
            file = MirFile.parse(text)
            self.assertEqual(len(file.functions), 1)
            self.assertIsNotNone(file.target())
            self.assertNotIn("BAD", text)
            if file.target() == Target("amdgcn", "gfx900"):
                self.assertNotIn(functions(self.BODY), text)

    def test_it_needs_a_valid_file_and_an_empty_folder(self) -> None:
        self.label("BAD")
        self.assertIn("no file", self.parity("mutate", self.folder, self.root / "out", "--seed=1", status=2))
        self.assertIn("not empty", self.parity("mutate", self.folder, self.folder, "--seed=1", status=2))
