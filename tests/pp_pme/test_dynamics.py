"""A thousand steps at constant energy."""

import math
import os
import signal
import unittest

import programs
from water_runs import Box, WaterTest, launch, relative_rms


def read_molecules(path):
    """The positions in a .gro file, three atoms at a time."""
    lines = path.read_text().splitlines()
    width = lines[2].index(".", lines[2].index(".") + 1) - lines[2].index(".")
    atoms = [[float(line[20 + k * width :][:width]) for k in range(3)] for line in lines[2:-1]]
    return [atoms[first : first + 3] for first in range(0, len(atoms), 3)]


def distance(a, b, side):
    return math.hypot(*(math.remainder(p - q, side) for p, q in zip(a, b, strict=True)))


def lennard_jones(box, path):
    """SPC/E's energy between all oxygens of a .gro file, shifted to zero at the cut-off."""

    def potential(r):
        return 2.634129e-06 / r**12 - 0.0026173456 / r**6

    oxygens = [molecule[0] for molecule in read_molecules(path)]
    distances = (distance(a, b, box["box"]) for i, a in enumerate(oxygens) for b in oxygens[:i])
    return sum(potential(r) - potential(box["rcoulomb"]) for r in distances if r < box["rcoulomb"])


class Dynamics(WaterTest):
    def check_molecules(self, box, final, report):
        side = box["box"]
        before, after = read_molecules(box.gro), read_molecules(final)
        self.assertEqual(len(after), box["atoms"] / 3)
        for o, h1, h2 in after:
            self.assertAlmostEqual(math.dist(o, h1), 0.1, delta=1e-6)
            self.assertAlmostEqual(math.dist(o, h2), 0.1, delta=1e-6)
            self.assertAlmostEqual(math.dist(h1, h2), 0.1633, delta=1e-6)
        # A doubled molecule would sit on its twin, and one out of order far from its start.
        oxygens = [molecule[0] for molecule in after]
        closest = min(distance(a, b, side) for i, a in enumerate(oxygens) for b in oxygens[:i])
        self.assertGreater(closest, 0.22)
        moved = [distance(a[0], b[0], side) for a, b in zip(before, after, strict=True)]
        self.assertLess(max(moved), 0.8)
        # Water diffuses by 0.0025 nm^2/ps, so about 0.03 nm^2 in 2 ps.
        self.assertAlmostEqual(sum(d * d for d in moved) / len(moved), 0.04, delta=0.02)

        def domain(molecule):
            return [int(x % side / side * n) for x, n in zip(molecule[0], report["domains"], strict=True)]

        crossed = sum(domain(a) != domain(b) for a, b in zip(before, after, strict=True))
        self.assertGreater(crossed, 20)
        self.assertGreaterEqual(report["migrations"], crossed)

    def test_a_signal_to_any_rank_leaves_the_output_of_a_shorter_run(self):
        flags = [*Box("small").arguments(), "--output"]
        self.report(1, 0, *flags, self.folder / "start.gro")
        for pme, victim, number in [(1, 0, signal.SIGTERM), (1, 1, signal.SIGUSR1), (0, 1, signal.SIGINT)]:
            done = launch(
                2,
                *["--npme", pme, "--json", "--steps", 10**8, *flags, self.folder / "stopped.gro"],
                meanwhile=lambda processes, i=victim, n=number: os.kill(processes[i], n),
            )
            report = programs.report_in(done, status=128 + number)
            self.assertTrue(report["interrupted"])
            whole = self.report(2 - pme, pme, "--steps", report["steps"], *flags, self.folder / "whole.gro")
            self.assertFalse(whole["interrupted"])
            self.assertEqual(sorted(os.listdir(self.folder)), ["start.gro", "stopped.gro", "whole.gro"])
            start, stopped, expected = (
                [atom for molecule in read_molecules(self.folder / f"{name}.gro") for atom in molecule]
                for name in ("start", "stopped", "whole")
            )
            self.assertLess(relative_rms(stopped, expected), relative_rms(start, expected) / 100)

    def test_thousand_steps(self):
        box = Box("small")
        final = self.folder / "final.gro"
        report = self.run_water(3, 1, *box.arguments(), "--steps", 1000, "--output", final)
        fresh = self.run_water(1, 0, "--input", final, *box.arguments()[2:])
        force = relative_rms(report["forces"], fresh["forces"])
        print(
            f"1000 steps, {report['device']}, {report['transport']}: drift {report['energy_drift']:.1e} "
            f"kJ/mol/ps per atom, excursion {report['energy_excursion']:.2f} kJ/mol, "
            f"{report['migrations']} migrations, force RMS to a fresh single point {force:.1e}",
            flush=True,
        )
        self.check_molecules(box, final, report)
        self.assertLess(abs(report["energy_drift"]), 1e-3)
        self.assertLess(report["energy_excursion"], 2e-3 * report["kinetic"])
        self.assertAlmostEqual(report["temperature"], 300, delta=30)
        self.assertAlmostEqual(report["lennard_jones"] / lennard_jones(box, final), 1, delta=1e-5)
        self.assertLess(force, 2e-5)
        self.assertLess(abs(report["coulomb_total"] / fresh["coulomb_total"] - 1), 1e-6)

    def test_layouts_follow_one_trajectory_from_a_random_start(self):
        arguments = [*Box("ortho").arguments(), "--steps", 8, "--repartition-every", 3, "--seed", 7]
        one, many = (self.run_water(*ranks, *arguments) for ranks in [(1, 0), (4, 2)])
        self.assertGreater(many["migrations"], 0)
        self.assertAlmostEqual(many["temperature"], 300, delta=20)
        self.assertLess(relative_rms(many["forces"], one["forces"]), 2e-5)


if __name__ == "__main__":
    unittest.main()
