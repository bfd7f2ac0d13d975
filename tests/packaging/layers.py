"""The layout: one-way includes, a fixed list of public headers, and transports kept to their folders."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "include/halocline"
# A folder includes only from its own entry and from those before it.
LAYERS = [
    {"core", "detail/core"},
    {"detail/tasks"},
    {"placement", "detail/placement"},
    {"detail/mpi"},
    {"detail/watchdog"},
    {"detail/group"},
    {"comm", "detail/runtime", "detail/comm"},
    {"detail/transport"},
    {"exchange", "detail/exchange", "detail/plan_file"},
    {"patterns", "device", "detail/grid", "detail/particles"},
]
FIRST_WITH_MPI = 3
# Each would be a dependency of every user, or seconds on every compile.
BANNED = r"hwloc|ucp/|nvml|cuda\.h|CLI/|nlohmann/|iostream|sstream|fstream|regex|filesystem|format$"
TRANSPORTS = LIBRARY / "detail/transport"
# What the transports share that run over MPI, and those that use the exchange kernel.
SHARED_BY_TRANSPORTS = {"over_mpi", "by_kernel"}
# These list the transports, and so are the only files outside a transport's folder that include it.
LISTS_OF_TRANSPORTS = {"detail/transport/table_definitions.hpp", "detail/transport/kernels.cuh"}


def layer_of(name):
    folder = "/".join(name.split("/")[: 2 if name.startswith("detail/") else 1])
    return next((i for i, folders in enumerate(LAYERS) if folder in folders), None)


def includes(text):
    return re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE)


def code_of(text):
    return re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", text)


def include_offences(files):
    for name, text in files.items():
        layer = layer_of(name)
        if layer is None:
            yield f"{name} is in no layer"
            continue
        for included in includes(text):
            ours = included.startswith(("halocline/", ".."))
            theirs = layer_of(included.removeprefix("halocline/"))
            # A header ends with the definitions of its functions, which may need any layer.
            backwards = ours and (theirs is None or theirs > layer) and "_definitions." not in included
            if backwards or re.match(BANNED, included) or (included == "mpi.h" and layer < FIRST_WITH_MPI):
                yield f"{name} must not include {included}"


def definition_offences(files):
    for name, text in files.items():
        if re.search(r"^[^#/]*\bHALOCLINE_DEFINE\b", text, re.MULTILINE) and "_definitions." not in name:
            yield f"{name} has HALOCLINE_DEFINE, which belongs in a *_definitions.hpp"


def public_offences(files):
    documented = (ROOT / "docs/architecture.md").read_text()
    reference = (ROOT / "docs/reference.md").read_text()
    for name, text in files.items():
        folder, _, file = name.partition("/")
        if folder == "detail":
            continue
        if "///" not in text:
            yield f"{name} documents nothing public, so it belongs under detail/"
        if not re.search(rf"^\| `{folder}/` \|.*`{re.escape(Path(file).stem)}`", documented, re.MULTILINE):
            yield f"{name} is not among the kept headers in docs/architecture.md"
        for kind in re.findall(
            r"^///.*\n(?:template.*\n|  +requires.*\n)*(?:class|struct|enum class) (\w+)", text, re.MULTILINE
        ):
            if f"`{kind}`" not in reference:
                yield f"{kind} of {name} is not in docs/reference.md"


def transport_offences(files):
    for folder in sorted(path.name for path in TRANSPORTS.iterdir() if path.is_dir()):
        prefix = f"detail/transport/{folder}/"
        own = "\n".join(code_of(text) for name, text in files.items() if name.startswith(prefix))
        types = set(
            re.findall(r"^(?:class|struct|enum class|using) (?:alignas\S+ )?(\w+)", own, re.MULTILINE)
        )
        if not types:
            yield f"{prefix} declares no type, so this check sees nothing"
        for name, text in files.items():
            shares = (
                folder in SHARED_BY_TRANSPORTS
                and name.startswith("detail/transport/")
                and name.count("/") > 2
            )
            if name.startswith(prefix) or shares:
                continue
            words = set(re.findall(r"\w+", code_of(text)))
            # The public interface hands out NCCL's handle, so it declares that one type.
            calls = {w for w in words if folder == "nccl" and re.match(r"nccl[A-Z]", w) and w != "ncclComm"}
            for word in sorted(words & types | calls):
                yield f"{name} names {word}, which belongs to {prefix}"
            if name not in LISTS_OF_TRANSPORTS and any(prefix in included for included in includes(text)):
                yield f"{name} includes from {prefix}"


def main():
    files = {str(file.relative_to(LIBRARY)): file.read_text() for file in sorted(LIBRARY.glob("*/**/*.*"))}
    checks = (include_offences, definition_offences, public_offences, transport_offences)
    found = [offence for check in checks for offence in check(files)]
    found += [
        f"there is no header in {folder}"
        for folders in LAYERS
        for folder in folders
        if not any(name.startswith(f"{folder}/") for name in files)
    ]
    if not any(transport_offences(files | {"detail/exchange/planted.hpp": "PeerChannel channel;"})):
        found.append("a transport's type that was planted in another folder was not found")
    in_header = re.findall(r"#define HALOCLINE_VERSION_\w+ (\d+)", files["core/config.hpp"])
    if f"project(halocline VERSION {'.'.join(in_header)} " not in (ROOT / "CMakeLists.txt").read_text():
        found.append("core/config.hpp and CMakeLists.txt give different versions")
    print("\n".join(found) or "the layers are in order")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
