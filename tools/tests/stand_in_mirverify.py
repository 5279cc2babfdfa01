"""Reports what each `; SEVERITY: HEADLINE` comment says, in mirverify's JSON, and fails on the word PANIC."""

import json
import re
import sys
from pathlib import Path

files = []
for path in sys.argv[1:]:
    if path.startswith("--"):
        continue
    function = ""
    diagnostics = []
    for number, line in enumerate(Path(path).read_text().splitlines(), start=1):
        if line.startswith("name: "):
            function = line.split()[1]
        elif "PANIC" in line:
            print("panicked", file=sys.stderr)
            sys.exit(101)
        elif found := re.search(r"; (error|warning): (.*)", line):
            place = {"line": number, "function": function}
            diagnostics.append({"severity": found[1], "rule": "a-rule", "llvm_headlines": [found[2]], **place})
    files.append({"path": path, "diagnostics": diagnostics})
print(json.dumps({"files": files}))
