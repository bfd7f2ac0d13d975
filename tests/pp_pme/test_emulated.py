"""The program's kernels, streams and graphs on the stand-in's emulator, against its run on the CPU."""

import json
import unittest

import jobs
from water_runs import Box, WaterTest, read_vectors, relative_rms

NODE = {"STAND_IN_TOUCHABLE": 1, "STAND_IN_MULTIPROCESSORS": 1, "STAND_IN_GPUS": 5, "STAND_IN_CORES": 8}


class Emulated(WaterTest):
    def compare(self, expected, pp, pme, transport, *flags):
        forces = self.folder / f"{transport}.txt"
        own = ["--npme", pme, "--transport", transport, "--forces", forces, "--json"]
        run = jobs.run(pp + pme, "halocline-test-water-emulated", *flags, *own, seconds=120, **NODE)
        self.assertEqual(run.status, 0, run.output)
        report = json.loads(next(line for line in run.output.splitlines() if line.startswith("{")))
        self.assertEqual((report["device"], report["graphs"]), ("gpu", transport != "staged"))
        self.assertEqual(report["rebuilds"], expected["rebuilds"])
        self.assertLess(relative_rms(read_vectors(forces), expected["forces"]), 2e-5)

    def test_transports(self):
        flags = [*Box("small").arguments(), "--steps", 14, "--skin", 0.02]
        expected = self.run_water(1, 0, *flags)
        self.assertGreater(expected["rebuilds"], 1)
        self.compare(expected, 2, 1, "peer", *flags)
        self.compare(expected, 2, 2, "nccl", *flags, "--no-pipeline")
        self.compare(expected, 2, 0, "proxy", *flags)
        self.compare(expected, 1, 1, "staged", *flags)

    def test_water_that_starts_at_rest_needs_its_second_rebuild_sooner_than_expected(self):
        lines = Box("small").gro.read_text().splitlines()
        still = self.folder / "still.gro"
        still.write_text("\n".join([*lines[:2], *(line[:44] for line in lines[2:-1]), lines[-1], ""]))
        flags = ["--input", still, "--rcoulomb", 0.9, "--temperature", 0, "--skin", 0.02, "--steps", 30]
        flags += ["--energies-every", 30]
        self.compare(self.run_water(1, 0, *flags), 2, 1, "peer", *flags)

    def test_hot_water_that_spreads_into_empty_domains_makes_the_arrays_grow(self):
        lines = Box("small").gro.read_text().splitlines()
        slab = self.folder / "slab.gro"
        slab.write_text("\n".join([*lines[:2], *(line[:44] for line in lines[2:-1]), "5.1 2.7 2.7", ""]))
        flags = ["--input", slab, "--rcoulomb", 0.9, "--temperature", 1000, "--steps", 120, "--dt", 0.001]
        self.compare(self.run_water(1, 0, *flags), 4, 1, "peer", *flags)


if __name__ == "__main__":
    unittest.main()
