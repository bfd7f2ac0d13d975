"""The examples use only the library's public interface, because users copy them."""

import re
import sys
from pathlib import Path

PRIVATE = {
    r"\bdetail\s*::|::\s*detail\b|\bnamespace\s+detail\b": "names the namespace detail",
    r'#\s*include\s*[<"][^>"]*\bhalocline/detail/': "includes a private header",
    r"\bHALOCLINE_(CUDA|MPI|NCCL)(_OK)?\s*\(": "uses a private checking macro",
}


def offences(file):
    for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
        for pattern, offence in PRIVATE.items():
            if re.search(pattern, line):
                yield f"{file}:{number} {offence}"


def main():
    examples = Path(__file__).resolve().parents[2] / "examples"
    files = sorted(path for path in examples.rglob("*") if path.is_file())
    found = [offence for file in files for offence in offences(file)]
    if not files:
        found.append(f"there is no file in {examples}")
    print("\n".join(found) or f"the {len(files)} files of the examples use only the public interface")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
