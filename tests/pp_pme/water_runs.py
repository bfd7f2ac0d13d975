"""Starts halocline-pp-pme and compares what it writes.

MPIEXEC and HALOCLINE_BIN say what to run; HALOCLINE_DEVICE and HALOCLINE_TRANSPORT say on what.
"""

import math
import os
from pathlib import Path

import programs

WATER = Path(__file__).parent / "water"
SKIPPED = 77


def launch(ranks, *arguments, **options):
    done = programs.launch(ranks, programs.program("halocline-pp-pme"), *arguments, seconds=240, **options)
    if "needs FFTW" in done.stderr:
        print("skipped: built without FFTW", flush=True)
        os._exit(SKIPPED)
    return done


def read_vectors(path):
    return [[float(word) for word in line.split()] for line in Path(path).read_text().splitlines()]


def relative_rms(vectors, reference):
    error = sum(math.dist(a, b) ** 2 for a, b in zip(vectors, reference, strict=True))
    return math.sqrt(error / sum(math.hypot(*b) ** 2 for b in reference))


class Box:
    """One of the boxes that GROMACS computed."""

    def __init__(self, name):
        self.name = name
        self.gro = WATER / f"{name}.gro"
        self.forces = read_vectors(WATER / f"{name}.forces.txt")
        lines = [line.split() for line in (WATER / f"{name}.ref.txt").read_text().splitlines()]
        self.values = {key: values for key, *values in lines if key != "#"}

    def __getitem__(self, key):
        return float(self.values[key][0])

    def arguments(self, copies=(1, 1, 1)):
        grid = [int(points) * n for points, n in zip(self.values["grid"], copies, strict=True)]
        return ["--input", self.gro, "--rcoulomb", self["rcoulomb"], "--grid", *grid, "--replicate", *copies]


class WaterTest(programs.InFolder):
    def report(self, pp, pme, *arguments):
        """The JSON report of a run, with its text under "table"."""
        done = launch(pp + pme, "--npme", pme, "--json", *arguments)
        report = programs.report_in(done)
        self.assertEqual((report["ranks"], report["npme"]), (pp + pme, pme))
        self.assertLessEqual({"transport", "device"}, report.keys())
        for key in ("transport", "halo_transport"):
            self.assertEqual(report[f"{key}_between_nodes"], report[key])
        return report | {"table": done.stderr}

    def run_water(self, pp, pme, *arguments):
        """The same, with the Coulomb forces under "forces"."""
        forces = self.folder / "forces.txt"
        forces.unlink(missing_ok=True)
        return self.report(pp, pme, "--forces", forces, *arguments) | {"forces": read_vectors(forces)}

    def check_against_gromacs(self, box, pp, pme, *arguments, copies=(1, 1, 1)):
        report = self.run_water(pp, pme, *box.arguments(copies), *arguments)
        n = math.prod(copies)
        total = abs(report["coulomb_total"] / (n * box["total"]) - 1)
        reciprocal = abs(report["coul_recip"] / (n * box["coul_recip"]) - 1)
        force = relative_rms(report["forces"], box.forces * n)
        print(
            f"{box.name} x {n}, {pp}+{pme}, {report['device']}, {report['transport']}: "
            f"total {total:.1e}, reciprocal {reciprocal:.1e}, force RMS {force:.1e}",
            flush=True,
        )
        self.assertEqual(report["atoms"], n * box["atoms"])
        self.assertAlmostEqual(report["coulomb_sr"] + report["coul_recip"], report["coulomb_total"], places=5)
        self.assertLess(total, 1e-5)
        self.assertLess(reciprocal, 1e-4)
        self.assertLess(force, 2e-5)
        # A 1/r energy has a virial of -U/2. The mesh's part is 1% of it, so counting that twice shows.
        self.assertLess(abs(-2 * report["coulomb_virial"] / report["coulomb_total"] - 1), 1e-3)
        return report
