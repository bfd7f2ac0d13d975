"""Each folder of the library includes only from itself and from the layers before it."""

import re
import sys
from pathlib import Path

LAYERS = ["core", "placement", "comm", "transport", "exchange", "patterns"]
# Each would be a dependency of every user, or seconds on every compile.
BANNED = r"hwloc|ucp/|nvml|cuda\.h|CLI/|nlohmann/|iostream|sstream|fstream|regex|filesystem|format$"


def offences(library):
    for file in sorted(library.glob("*/**/*.*")):
        name = file.relative_to(library)
        layer = name.parts[0]
        if layer == "detail":
            continue
        if layer not in LAYERS:
            yield f"{name}: {layer} is no layer"
            continue
        for included in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', file.read_text(), re.MULTILINE):
            allowed = tuple(f"halocline/{before}/" for before in LAYERS[: LAYERS.index(layer) + 1])
            backwards = included.startswith(("halocline/", "..")) and not included.startswith((*allowed, "halocline/detail/"))
            if backwards or re.match(BANNED, included) or (included == "mpi.h" and layer in LAYERS[:2]):
                yield f"{name} must not include {included}"


def main():
    root = Path(__file__).resolve().parents[2]
    library = root / "include/halocline"
    found = list(offences(library))
    found += [
        f"there is no header in {layer}" for layer in LAYERS if not any(library.glob(f"**/{layer}/*.hpp"))
    ]
    in_header = re.findall(r"#define HALOCLINE_VERSION_\w+ (\d+)", (library / "core/config.hpp").read_text())
    if f"project(halocline VERSION {'.'.join(in_header)} " not in (root / "CMakeLists.txt").read_text():
        found.append("core/config.hpp and CMakeLists.txt give different versions")
    print("\n".join(found) or "the layers are in order")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
