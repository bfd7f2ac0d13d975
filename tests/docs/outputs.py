"""Runs each command whose output the manual shows, on the CPU, and compares the output."""

import os
import re
import sys
from pathlib import Path

from programs import launch, program

ROOT = Path(__file__).resolve().parents[2]
SESSION = r"```console\n\$ mpiexec -n (\d+) build/(?:bin/)?(\S+)\n(.*?)```"
# test_on_gpus.py of tests/examples runs this one on the stand-in.
NEEDS_A_GPU = {"halocline-porting-after"}
NEEDS_FFTW = {"halocline-example-poisson-fft"}


def without_rounding(text):
    """Errors near the precision of a double depend on the compiler."""
    return re.sub(r"-?\d\.\de(-1[2-9]|\+00)", "tiny", text)


def main():
    status, shown = 0, 0
    for page in sorted(ROOT.glob("docs/*.md")):
        text = page.read_text()
        sessions = re.findall(SESSION, text, re.DOTALL)
        if len(sessions) != text.count("```console"):
            sys.exit(f"{page.name} shows a command that this test cannot run")
        for ranks, name, expected in sessions:
            if name in NEEDS_A_GPU or (name in NEEDS_FFTW and not program(name).exists()):
                print(f"skipped: {name} needs {'a GPU' if name in NEEDS_A_GPU else 'FFTW'}")
                continue
            result = launch(ranks, program(name), environment=os.environ | {"HALOCLINE_DEVICE": "cpu"})
            shown += 1
            if result.returncode != 0 or without_rounding(result.stdout) != without_rounding(expected):
                print(f"{page.name} shows\n{expected}but {name} prints\n{result.stdout}{result.stderr}")
                status = 1
    print(f"compared {shown} outputs")
    return status if shown else 1


if __name__ == "__main__":
    sys.exit(main())
