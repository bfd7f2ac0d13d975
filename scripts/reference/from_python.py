"""The public names of the Python package, from its source, so that it need not be built."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from entries import LINE, Entry


def text_of(node: ast.FunctionDef | ast.ClassDef) -> str:
    """The docstring, in which a line that begins with `name:` describes an argument."""
    text = re.sub(r"(?m)^(\w+(?:, \w+)*): ", r"- `\1`: ", ast.get_docstring(node) or "")
    return "\n\n".join(re.sub(r"\n(?!-) *", " ", paragraph) for paragraph in text.split("\n\n"))


def signature_of(name: str, node: ast.FunctionDef) -> str:
    arguments = re.sub(r"^(self|cls)\b,? ?", "", ast.unparse(node.args)).replace("'", '"')
    result = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    decorators = [ast.unparse(each) for each in node.decorator_list]
    if "property" in decorators or "cached_property" in decorators:
        return name + result.replace(" ->", ":")
    line = f"{name}({arguments}){result}"
    parted = re.sub(r", (?=\*|\w+: )", ",\n    ", arguments)
    return line if len(line) <= LINE else f"{name}(\n    {parted}\n){result}"


def flattened(node: ast.ClassDef, hidden: dict[str, ast.ClassDef]) -> tuple[list[str], list[ast.stmt]]:
    """The bases that users can name, and the members with those of the other bases."""
    bases, members = [], list(node.body)
    for name in map(ast.unparse, node.bases):
        further, inherited = flattened(hidden[name], hidden) if name in hidden else ([name], [])
        bases += further
        own = {getattr(member, "name", None) for member in members}
        members += [each for each in inherited if isinstance(each, ast.FunctionDef) and each.name not in own]
    return bases, members


def class_entry(node: ast.ClassDef, hidden: dict[str, ast.ClassDef]) -> Entry:
    bases, members = flattened(node, hidden)
    entry = Entry(node.name, f"class {node.name}({', '.join(bases)})".removesuffix("()"), text_of(node))
    for member in members:
        if isinstance(member, ast.AnnAssign) and not ast.unparse(member).startswith("_"):
            entry.declaration += f"\n    {ast.unparse(member)}"
        elif isinstance(member, ast.FunctionDef) and member.name == "__init__":
            entry.declaration += "\n" + signature_of(node.name, member)
            entry.text = "\n\n".join(filter(None, [entry.text, text_of(member)]))
        elif isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
            entry.methods.append(Entry(member.name, signature_of(member.name, member), text_of(member)))
    return entry


def entries_of(file: Path, hidden: dict[str, ast.ClassDef]) -> Iterator[Entry]:
    body = ast.parse(file.read_text()).body
    for node, after in zip(body, [*body[1:], None], strict=False):
        if isinstance(node, ast.ClassDef):
            yield class_entry(node, hidden)
        elif isinstance(node, ast.FunctionDef):
            yield Entry(node.name, signature_of(node.name, node), text_of(node))
        elif isinstance(node, ast.Assign):
            is_described = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            text = ast.literal_eval(ast.unparse(after)) if after and is_described else ""
            yield Entry(ast.unparse(node.targets[0]), ast.unparse(node), text)


def python_entries(package: Path) -> list[Entry]:
    imports = ast.parse((package / "__init__.py").read_text()).body
    modules = {
        each.name: node.module for node in imports if isinstance(node, ast.ImportFrom) for each in node.names
    }
    nodes = [node for file in package.glob("_*.py") for node in ast.parse(file.read_text()).body]
    hidden = {
        node.name: node for node in nodes if isinstance(node, ast.ClassDef) and node.name not in modules
    }
    entries = []
    for module in dict.fromkeys(filter(None, modules.values())):
        entries += [entry for entry in entries_of(package / f"{module}.py", hidden) if entry.name in modules]
    for module in ("torch", "jax"):
        for entry in entries_of(package / f"{module}.py", hidden):
            if re.fullmatch(r"[a-z]\w*", entry.name):
                entry.name = f"{module}.{entry.name}"
                entries.append(entry)
    return entries
