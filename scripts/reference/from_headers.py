"""The public names of the C++ and C headers, as Doxygen parses them."""

from __future__ import annotations

import re
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from entries import LINE, Entry

# These mean the same wherever they stand, so the headers need not repeat them.
USUAL_PARAMETERS = {
    "streams": "The stream, or one for each rank of this process. The call follows the work queued there, "
    "and the work queued next sees its result.",
    "stream": "The CUDA stream. The CPU ignores it.",
    "local": "Which of this process's ranks or blocks is meant. It may be left out where there is only one.",
    "comm": "The communicator.",
    "device": "The GPU, or the CPU.",
    "grid": "The grid.",
    "map": "The map of the ghosts.",
    "axis": "The number of an axis, counting from 0.",
    "op": "How values are combined.",
    "options": "See {}.",
}
IN_CPP = USUAL_PARAMETERS | {"plan": "The choices that every plan has."}
IN_C = USUAL_PARAMETERS | {
    "plan": "The plan.",
    "count": "The number of arrays.",
    "arrays": "The description of each array.",
    "fields": "The options of each array. They may be null, except for a particle halo.",
}
ALIASES = {
    "detail::gpu::StreamHandle": "cudaStream_t",
    "detail::gpu::EventHandle": "cudaEvent_t",
    "detail::NcclHandle": "ncclComm_t",
    "detail::Contiguous": "class",
    ", class = detail::ThisCompiler": "",
}


def code_of(node: Element | None) -> str:
    text = " ".join("".join(node.itertext()).split()) if node is not None else ""
    text = re.sub(r" (?=[>&*])|(?<=<) |(?<=>) (?=\.\.\.)", "", text)
    return re.sub(r"(?<=[&*])(?=\w)", " ", text)


def prose_of(node: Element | None) -> str:
    """Markdown, without the parameters and the outcomes."""
    if node is None or node.tag in ("parameterlist", "simplesect"):
        return ""
    # Doxygen also links an ordinary word at the start of a sentence, if some internal type has that name.
    is_internal = node.get("kindref") == "compound" and "_1_1detail_1_1" in node.get("refid", "")
    if node.tag == "computeroutput" or (node.tag == "ref" and not is_internal):
        return f"`{''.join(node.itertext())}`"
    text = (node.text or "") + "".join(prose_of(child) + (child.tail or "") for child in node)
    if node.tag == "emphasis":
        return f"*{text}*"
    return " ".join(text.split()) + "\n\n" if node.tag == "para" else re.sub(r"\n{3,}", "\n\n", text).strip()


def description_of(node: Element) -> str:
    parts = (prose_of(node.find(f"{kind}description")) for kind in ("brief", "detailed"))
    return "\n\n".join(filter(None, parts))


def listed(node: Element, kind: str) -> list[tuple[str, str]]:
    items = node.findall(f"detaileddescription//parameterlist[@kind='{kind}']/parameteritem")
    return [
        (code_of(item.find(".//parametername")), prose_of(item.find("parameterdescription")))
        for item in items
    ]


def parameter_text(node: Element) -> str:
    name = node.findtext("declname", "") + node.findtext("array", "")
    kind, default = code_of(node.find("type")), code_of(node.find("defval"))
    text = kind.replace("(*)", f" (*{name})") if "(*)" in kind else f"{kind} {name}".strip()
    return f"{text} = {default}" if default else text


def template_of(node: Element) -> str:
    parameters = [parameter_text(each) for each in node.findall("templateparamlist/param")]
    return f"template <{', '.join(parameters)}>\n" if parameters else ""


def signature_of(node: Element, name: str) -> str:
    words = [word for word in ("static", "explicit") if node.get(word) == "yes"]
    result = re.sub(r"\b(friend|constexpr) ?", "", code_of(node.find("type")))
    head = " ".join(filter(None, [*words, result, name])) + "("
    parameters = [parameter_text(each) for each in node.findall("param")]
    tail = ") const" if node.get("const") == "yes" else ")"
    tail += " = delete" if node.findtext("argsstring", "").endswith("=delete") else ""
    line = head + ", ".join(parameters) + tail
    return template_of(node) + (
        line if len(line) <= LINE else head + "\n    " + ",\n    ".join(parameters) + tail
    )


def place_of(node: Element) -> tuple[Path, int]:
    location = node.findall("location")[0]
    file, line = (location.get(f"decl{key}") or location.get(key, "") for key in ("file", "line"))
    return Path(file), int(line or 0)


def is_shown(member: Element) -> bool:
    name, arguments = member.findtext("name", ""), member.findtext("argsstring", "")
    is_plumbing = name.startswith("~") or name == "operator=" or re.search(r"&&other\b|=delete$", arguments)
    if member.get("kind") == "friend" and not description_of(member):
        return False
    # Moves go without saying, and a deleted function matters only if it says why.
    says_why = description_of(member) and not name.startswith("operator=") and "&&other" not in arguments
    return member.get("prot") == "public" and (not is_plumbing or bool(says_why))


class Headers:
    def __init__(self, folder: Path, *, is_c: bool) -> None:
        self.is_c = is_c
        with tempfile.TemporaryDirectory() as scratch:
            settings = Path(__file__).with_name("Doxyfile").read_text()
            settings += f'INPUT = "{folder}"\nSTRIP_FROM_PATH = "{folder}"\nOUTPUT_DIRECTORY = "{scratch}"\n'
            settings += "EXCLUDE_PATTERNS = *_definitions.hpp */transport/*\n"
            subprocess.run(["doxygen", "-"], input=settings, text=True, check=True)
            files = sorted(Path(scratch, "xml").glob("*.xml"))
            self.compounds = {
                each.get("id"): each for file in files for each in parse(file).iterfind("compounddef")
            }

    def entries(self) -> list[tuple[Path, Entry]]:
        """With their files, in the order in which those declare them."""
        found = [(place, entry) for place, entry in self._all() if "detail" not in place[0].parts]
        # A name in an inline namespace is listed twice.
        once = {(place, entry.name): entry for place, entry in found}
        return [(place[0], entry) for (place, _), entry in sorted(once.items(), key=lambda each: each[0][0])]

    def _all(self) -> Iterator[tuple[tuple[Path, int], Entry]]:
        for compound in self.compounds.values():
            kind, name = compound.get("kind"), code_of(compound.find("compoundname"))
            if re.search(r"\bdetail\b|_handle$", name):
                continue
            if kind in ("class", "struct", "concept") and compound.get("prot", "public") == "public":
                # The empty template of a specialisation has no text of its own.
                is_declaration = not description_of(compound) and any(
                    code_of(each.find("compoundname")).startswith(f"{name}<")
                    for each in self.compounds.values()
                )
                if name.partition("<")[0].count("::") <= 1 and not is_declaration:
                    yield place_of(compound), self._type(compound)
            elif kind in ("namespace", "file"):
                for member in compound.iterfind("sectiondef/memberdef"):
                    # Build switches are in the manual, and a structure has the text of its typedef.
                    is_switch = member.get("kind") == "define" and not description_of(member)
                    words = code_of(member.find("type")).split()
                    if not is_switch and words[1:] != [member.findtext("name")]:
                        yield place_of(member), self._member(member)

    def _type(self, compound: Element) -> Entry:
        name = code_of(compound.find("compoundname")).removeprefix("halocline::").partition("<")[0]
        bases, members = self._inherited(compound)
        declaration = f"{template_of(compound)}{compound.get('kind')} {name}"
        entry = Entry(
            name, declaration + "".join(f" : public {base}" for base in bases), description_of(compound)
        )
        for member in members:
            each = self._member(member, name)
            (entry.methods if member.get("kind") in ("function", "friend") else entry.fields).append(each)
        for inner in compound.iterfind("innerclass[@prot='public']"):
            entry.methods.append(self._type(self.compounds[inner.get("refid")]))
            entry.methods[-1].name = entry.methods[-1].name.rpartition(":")[2]
        return entry

    def _inherited(self, compound: Element) -> tuple[list[str], list[Element]]:
        """The public bases, and the members with those of the bases in detail::."""
        bases = []
        members = sorted(filter(is_shown, compound.iterfind("sectiondef/memberdef")), key=place_of)
        for base in compound.iterfind("basecompoundref[@prot='public']"):
            name = code_of(base).removeprefix("halocline::")
            if not name.startswith("detail::"):
                bases.append(name)
            elif base.get("refid") in self.compounds:
                further, inherited = self._inherited(self.compounds[base.get("refid")])
                bases += further
                members += filter(description_of, inherited)
        return bases, members

    def _member(self, node: Element, owner: str = "") -> Entry:
        kind, name = node.get("kind"), node.findtext("name", "")
        if kind == "function" and owner and not code_of(node.find("type")) and name[0].isupper():
            name = owner
        entry = Entry(name, "", description_of(node))
        value = code_of(node.find("initializer"))
        if kind in ("function", "friend"):
            entry.declaration = signature_of(node, name)
            self._add_parameters(node, entry)
        elif kind == "enum":
            self._add_values(node, entry)
        elif kind == "typedef":
            entry.declaration = f"{template_of(node)}using {name} = {code_of(node.find('type'))}"
            if self.is_c:
                entry.declaration = f"typedef {code_of(node.find('type'))} {name}"
        elif kind == "define":
            entry.declaration = f"#define {name} {value}".strip()
        else:
            entry.declaration = f"{code_of(node.find('type'))} {name}{node.findtext('argsstring', '')}"
            entry.declaration += f" {value}" if value.startswith("=") else ""
            if self.is_c and entry.declaration == "size_t size":
                entry.text = "Set it to the `sizeof` of this structure."
        for internal, public in ALIASES.items():
            entry.declaration = entry.declaration.replace(internal, public)
            entry.name = entry.name.replace(internal, public)
        return entry

    def _add_parameters(self, node: Element, entry: Entry) -> None:
        given = dict(listed(node, "param"))
        named = set(re.findall(r"`(\w+)", " ".join([entry.text, *given.values()])))
        for parameter in node.iterfind("param[declname]"):
            name = parameter.findtext("declname", "")
            if name in given:
                entry.parameters[name] = given.pop(name)
            elif name not in named and not entry.name.startswith("operator"):
                kind = re.sub(r"const |[&*]|<.*", "", code_of(parameter.find("type")))
                entry.parameters[name] = (IN_C if self.is_c else IN_CPP).get(name, "").format(f"`{kind}`")
        entry.parameters |= {f"{name}, which does not exist,": "" for name in given}
        for result in node.iterfind("detaileddescription//simplesect[@kind='return']/para"):
            entry.outcomes.append(("Returns:", prose_of(result).strip()))
        entry.outcomes += [(f"Throws `{error}`", text) for error, text in listed(node, "exception")]

    def _add_values(self, node: Element, entry: Entry) -> None:
        values = {each.findtext("name", ""): description_of(each) for each in node.iterfind("enumvalue")}
        words = ["enum", "class" if node.get("strong") == "yes" else "", entry.name]
        if entry.name.startswith("@"):
            entry.name, words = ", ".join(values), ["enum"]
        numbered = [
            f"{each.findtext('name')} {code_of(each.find('initializer'))}"
            for each in node.iterfind("enumvalue")
        ]
        line = " ".join([*filter(None, words), "{", ", ".join(map(str.strip, numbered)), "}"])
        entry.declaration = textwrap.fill(line, LINE, subsequent_indent="    ")
        entry.fields = [Entry(name, name, text) for name, text in values.items() if text]
