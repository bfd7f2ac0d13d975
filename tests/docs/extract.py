"""Writes each C++ snippet of the manual to a file, which snippets.cpp includes where it makes sense.

A snippet after <!-- from FILE --> is an excerpt instead, in any language, and each of its lines must
stand in that file.
"""

import re
import sys
from pathlib import Path

root, out, *pages = (Path(argument) for argument in sys.argv[1:])
harness = "".join(file.read_text() for file in (root / "tests/docs").glob("*.cpp"))
out.mkdir(parents=True, exist_ok=True)
for page in pages:
    number = 0
    topic = page.parent.name if page.stem == "README" and page.parent != root else page.stem
    snippets = re.findall(r"(?:<!-- from (\S+) -->\n)?```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)
    for source, language, code in snippets:
        if source:
            lines = {line.strip() for line in (root / source).read_text().splitlines()}
            for line in code.splitlines():
                if line.strip() not in lines and not line.startswith("// ..."):
                    sys.exit(f"{page.name}: {source} has no line '{line}'")
        elif language in ("c", "fortran"):
            sys.exit(f"{page.name}: a snippet in {language} must be an excerpt of a program that is built")
        if source or language != "cpp":
            continue
        number += 1
        name = f"{topic}-{number}.inc"
        if f'#include "{name}"' not in harness:
            sys.exit(f"{page.name}: tests/docs/snippets.cpp does not include {name}")
        (out / name).write_text(code)
