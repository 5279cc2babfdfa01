"""Answers as llc does, stopping at the first function with one of the opcodes TYPO, BAD or CRASH."""

import sys

if "--version" in sys.argv:
    print("LLVM version 22.1.8")
    sys.exit(0)

function = ""
for number, line in enumerate(sys.stdin, start=1):
    if line.startswith("name: "):
        function = line.split()[1]
    elif "TYPO" in line:
        sys.exit(f"error: <stdin>:{number}:5: unknown machine instruction name 'TYPO'")
    elif "BAD" in line:
        sys.exit(
            f"*** Bad machine code: Too few operands ***\n- function:    {function}\n- instruction: {line.strip()}"
        )
    elif "CRASH" in line:
        sys.exit("Stack dump:")
