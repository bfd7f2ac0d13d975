#!/usr/bin/env python3
"""Writes docs/reference from the comments in the source. It fails if a public name has no description."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from entries import Entry, page
from from_fortran import fortran_entries
from from_headers import Headers
from from_python import python_entries

ROOT = Path(__file__).resolve().parents[2]
CPP = "These names are in the namespace `halocline`, and `<halocline/{}.hpp>` brings them."
# By file: the title and the first paragraph. Those of C++ are named as the folders of the headers are.
PAGES = {
    "comm": ("Ranks and communicators", CPP.format("halocline")),
    "core": ("Devices, memory, streams and errors", CPP.format("halocline")),
    "plan": ("Plans, messages and collectives", CPP.format("halocline")),
    "grid": ("Grids, fields and halos", CPP.format("halocline")),
    "mesh": ("Meshes", CPP.format("halocline")),
    "particles": ("Particles and PME", CPP.format("particles")),
    "fft": ("Fourier transforms", CPP.format("fft")),
    "c": (
        "C",
        "`<halocline.h>` declares these. A function fails with the [`hc_status`](#hc_status) that has the "
        "name of the exception in C++. One that makes a handle stores it through its last parameter.",
    ),
    "fortran": (
        "Fortran",
        "The module `halocline` has these. The arguments `a1` to `a6` are your arrays, and `fields` adds a "
        "list of any length. An optional `stat` gets [the error](#hc_success), which otherwise ends the job.",
    ),
    "python": (
        "Python",
        "The package `halocline` has these. They raise the errors of the same names as in C++.",
    ),
}
INDEX = """A function that is marked *collective* must be called by every process of the communicator, in one
order. If a set-up is wrong on any rank, all get a `SetupError` with the same text, and may go on. A call that
runs a plan throws `UsageError` only where it was wrong. Any call
that communicates can also throw `TimeoutError`, or the error of CUDA, NCCL or MPI.
[The rules](../rules.md) say what must outlive what. Names in `halocline::detail` may change at any time."""


def collect() -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {name: [] for name in PAGES}
    for file, entry in Headers(ROOT / "include/halocline", is_c=False).entries():
        found[file.parts[0]].append(entry)
    found["c"] = [entry for _, entry in Headers(ROOT / "bindings/c/include", is_c=True).entries()]
    found["fortran"] = fortran_entries(ROOT / "bindings/fortran/src")
    found["python"] = python_entries(ROOT / "bindings/python/halocline")
    return found


def pages_of(found: dict[str, list[Entry]]) -> dict[str, str]:
    pages, rows = {}, ["| Page | Names |", "|---|---|"]
    for name, (title, introduction) in PAGES.items():
        is_binding = name in ("c", "fortran", "python")
        pages[name] = page(title, introduction, name if is_binding else "cpp", found[name])
        names = dict.fromkeys(entry.name for entry in found[name])
        links = ", ".join(f"[`{each}`]({name}.md#{each.lower()})" for each in names)
        rows.append(f"| [{title}]({name}.md) | {'The binding' if is_binding else links} |")
    return pages | {"README": page("Reference", "\n".join([INDEX, "", *rows]), "", [])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is outdated")
    only_check = parser.parse_args().check
    found = collect()
    problems = [f"{name}: {line}" for name in found for entry in found[name] for line in entry.omissions()]
    problems += [f"{name}: no name was found" for name in found if not found[name]]
    for name, text in {}.items() if problems else pages_of(found).items():
        file = ROOT / f"docs/reference/{name}.md"
        if not only_check:
            file.write_text(text, encoding="utf-8")
        elif file.read_text(encoding="utf-8") != text:
            problems.append(f"docs/reference/{name}.md is outdated: run scripts/reference/make.py")
    print("\n".join(problems) or "the reference describes every public name")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
