"""The layout: includes go one way, and the link protocol and each transport keep to their folders."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "include/halocline"
# A folder includes only from its own entry and from those before it. "detail" is definitions.hpp, and "."
# the files that users name.
LAYERS = [
    {"core", "detail/core"},
    {"detail/tasks"},
    {"detail/placement"},
    {"detail/mpi"},
    {"detail/watchdog"},
    {"detail/group"},
    {"comm", "detail/runtime", "detail/context"},
    {"detail/link"},
    {"detail/transport"},
    {"detail/communicator"},
    {"plan", "detail/plan", "detail/plan_file", "detail/messages"},
    {"grid", "detail/decomposition", "detail/field", "detail/halo", "detail/step"},
    {"fft", "detail/fft"},
    {"mesh", "detail/mesh"},
    {"particles", "detail/particles", "detail/domains", "detail/pme"},
    {"detail"},
    {"."},
]
FIRST_WITH_MPI = 3
ENTRIES = ("detail/definitions.hpp", "particles.hpp", "fft.hpp")
# Each would be a dependency of every user, or seconds on every compile.
BANNED = r"hwloc|ucp/|nvml|cuda\.h|CLI/|nlohmann/|iostream|sstream|fstream|regex|filesystem|format$"
# The same for a file that leaves the definitions to library.cpp.
BANNED_IN_DECLARATIONS = (
    r"(algorithm|functional|map|mutex|thread|nccl\.h|cufft\.h|fftw3\.h|nvtx3/.*)$|.*_definitions\.hpp"
)
# Whatever reads, writes or waits for a word of the protocol.
PROTOCOL = (
    r"\b(load_acquire|load_relaxed|load_pair|store_release|store_relaxed|store_pair|add_release|add_relaxed"
    r"|bounded_wait|await_word|half_packet|announcement_of)\b|\.(even|odd_lines)\b|\*[\w.]+\.word\b"
)
TRANSPORTS = "detail/transport/"
# The part of the protocol that calls NCCL's device API.
PUTS = "detail/link/network.cuh"
# What the transports share that run over MPI, and those that use the exchange kernel.
SHARED_BY_TRANSPORTS = {"over_mpi", "by_kernel"}
# These list the transports, and so are the only files outside a transport's folder that include it.
LISTS_OF_TRANSPORTS = {"detail/transport/table_definitions.hpp", "detail/transport/kernels.cuh"}


def folder_of(name):
    return "/".join(name.split("/")[:-1][: 2 if name.startswith("detail/") else 1]) or "."


def layer_of(name):
    return next((i for i, folders in enumerate(LAYERS) if folder_of(name) in folders), None)


def includes(text):
    found = re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE)
    return [name.removeprefix("halocline/") for name in found]


def code_of(text):
    return re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", text)


def reached_from(files, first):
    reached, left = set(), list(first)
    while left:
        if (name := left.pop()) not in reached:
            reached.add(name)
            left += includes(files.get(name, ""))
    return reached


def layer_offences(files):
    for name, text in files.items():
        layer = layer_of(name)
        if layer is None:
            yield f"{name} is in no layer"
            continue
        for included in includes(text):
            backwards = included.startswith("..") or (included in files and (layer_of(included) or 0) > layer)
            if backwards or re.match(BANNED, included) or (included == "mpi.h" and layer < FIRST_WITH_MPI):
                yield f"{name} must not include {included}"
    for folder in sorted(set().union(*LAYERS) - {folder_of(name) for name in files}):
        yield f"there is no header in {folder}"


def cycle_offences(files):
    try:
        graphlib.TopologicalSorter({name: includes(text) for name, text in files.items()}).prepare()
    except graphlib.CycleError as cycle:
        yield f"these include each other: {', '.join(cycle.args[1])}"


def definition_offences(files):
    listed = [name for entry in ENTRIES for name in includes(files[entry])]
    for name, text in files.items():
        defines = re.search(r"^[^#/\n]*\bHALOCLINE_DEFINE\b", text, re.MULTILINE)
        if defines and not (name.endswith("_definitions.hpp") and name in listed):
            yield f"{name} has HALOCLINE_DEFINE, so it must be a *_definitions.hpp that an entry header lists"
        if re.search(r"(?i)pragma.*\boptimize\b", text):
            yield f"{name} changes the user's optimisation"
    public = [name for name in files if "/" in name and not name.startswith("detail/")]
    for name in sorted(reached_from(files, public)):
        if re.match(BANNED_IN_DECLARATIONS, name):
            yield f"a public header brings in {name}"


def public_offences(files):
    for name, text in files.items():
        if name.startswith("detail/") or "/" not in name:
            continue
        if "///" not in text:
            yield f"{name} documents nothing public, so it belongs under detail/"


def protocol_offences(files):
    for name, text in files.items():
        if not name.startswith("detail/link/") and (found := re.search(PROTOCOL, code_of(text))):
            yield f"{name} uses {found[0]}: speak the protocol through LinkEnd or HostEnd"


def transport_offences(files):
    inside = [name.removeprefix(TRANSPORTS) for name in files if name.startswith(TRANSPORTS)]
    for folder in sorted({name.partition("/")[0] for name in inside if "/" in name}):
        prefix = f"{TRANSPORTS}{folder}/"
        own = "\n".join(code_of(text) for name, text in files.items() if name.startswith(prefix))
        types = set(
            re.findall(r"^(?:class|struct|enum class|using) (?:alignas\S+ )?(\w+)", own, re.MULTILINE)
        )
        if not types:
            yield f"{prefix} declares no type, so this check sees nothing"
        for name, text in files.items():
            shares = folder in SHARED_BY_TRANSPORTS and name.startswith(TRANSPORTS) and name.count("/") > 2
            if name.startswith(prefix) or shares:
                continue
            words = set(re.findall(r"\w+", code_of(text)))
            # The public interface hands out NCCL's handle, so it declares that one type.
            calls = {w for w in words if folder == "nccl" and re.match(r"nccl[A-Z]", w) and w != "ncclComm"}
            for word in sorted(words & types | (set() if name == PUTS else calls)):
                yield f"{name} names {word}, which belongs to {prefix}"
            if name not in LISTS_OF_TRANSPORTS and any(prefix in included for included in includes(text)):
                yield f"{name} includes from {prefix}"


# Each check, with a file and a line that it must find when the line is added to the file.
CHECKS = [
    (layer_offences, "core/box.hpp", "#include <halocline/plan/plan.hpp>"),
    (cycle_offences, "core/error.hpp", "#include <halocline/core/box.hpp>"),
    (definition_offences, "core/box.hpp", "#include <halocline/detail/core/text_definitions.hpp>"),
    (public_offences, "core/new.hpp", "class Undocumented {};"),
    (protocol_offences, "detail/step/deliver.cuh", "store_release(flag, epoch, true);"),
    (transport_offences, "detail/plan/engine.hpp", "PeerChannel channel;"),
]


def main():
    files = {str(file.relative_to(LIBRARY)): file.read_text() for file in sorted(LIBRARY.glob("**/*.*"))}
    found = []
    for check, name, line in CHECKS:
        found += check(files)
        if not any(check(files | {name: files.get(name, "") + line})):
            found.append(f"{check.__name__} did not find '{line}' in {name}")
    in_header = re.findall(r"#define HALOCLINE_VERSION_\w+ (\d+)", files["core/config.hpp"])
    if f"project(halocline VERSION {'.'.join(in_header)} " not in (ROOT / "CMakeLists.txt").read_text():
        found.append("core/config.hpp and CMakeLists.txt give different versions")
    print("\n".join(found) or "the layers are in order")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
