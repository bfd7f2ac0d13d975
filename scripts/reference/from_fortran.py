"""The public names of the Fortran module. It relies on the layout that the sources have."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from entries import Entry

COMMENT = r"(?P<comment>(?:  !>.*\n)*)"
DECLARED = r"(?:    [^!\n]*::.*\n(?: +!<.*\n)*|    private\n|    !>.*\n)*"


def entry_of(name: str, found: re.Match[str], code: str) -> Entry:
    text = " ".join(line.removeprefix("  !>").strip() for line in found["comment"].splitlines())
    return Entry(name, re.sub(r"(?m)^  ", "", code).rstrip(), re.sub(r"(?<![`\w])hc_\w+", r"`\g<0>`", text))


def procedure(source: str, name: str, public_name: str) -> Iterator[Entry]:
    head = rf"(?P<head>  \w[^!\n]*?(?:ubroutine|unction) {name}\((?:.*&\n)*.*\n)"
    if found := re.search(rf"(?m)^{COMMENT}{head}(?P<body>{DECLARED})", source):
        arguments = [line for line in found["body"].splitlines() if "intent(" in line]
        code = "\n".join([found["head"].rstrip().replace(f" {name}(", f" {public_name}("), *arguments])
        yield entry_of(public_name, found, code)


def forms_of(source: str, name: str) -> Iterator[Entry]:
    types = rf"(?P<code>  type\b.*:: {name}\n(?:    .*\n)*)  end type"
    enumeration = rf"(?P<code>  enum, .*\n    enumerator :: {name}\b.*\n(?:    .*\n)*)"
    constant = rf"(?P<code>  .*parameter :: {name} .*\n)"
    for pattern in (types, enumeration, constant):
        if found := re.search(f"(?m)^{COMMENT}{pattern}", source):
            shown = re.sub(
                r"(?s)    private\n.*|    [^\n]*(, private|Set by the library)[^\n]*\n", "", found["code"]
            )
            yield entry_of(name, found, shown)
    yield from procedure(source, name, name)
    if found := re.search(rf"(?m)^{COMMENT}  interface {name}\n +module procedure (?P<first>\w+)", source):
        for entry in procedure(source, found["first"], name):
            entry.text = entry.text or entry_of(name, found, "").text
            yield entry


def fortran_entries(folder: Path) -> list[Entry]:
    sources = [path.read_text() for path in sorted(folder.glob("*.f90"))]
    source = "\n".join(sources)
    names = re.findall(r"\bhc_\w+", " ".join(re.findall(r"(?m)^  public ::.*", source)))
    # An enumeration is listed once, under its first public name.
    source = re.sub(r"(?<=enumerator :: )(?!hc_)\w+, ", "", source)
    entries: list[Entry] = []
    for name in dict.fromkeys(names):
        forms = list(forms_of(source, name))
        is_listed = any(re.search(rf"enumerator ::.*\b{name}\b", entry.declaration) for entry in entries)
        # A constructor without a comment has the arguments of its type.
        entries += [] if is_listed else [form for form in forms if form.text] or [Entry(name, "", "")]
    return entries
