"""The program's kernels, streams and graphs on the stand-in's emulator, against its run on the CPU."""

import json
import unittest

import jobs
from water_runs import Box, WaterTest, read_vectors, relative_rms

NODE = {"STAND_IN_TOUCHABLE": 1, "STAND_IN_MULTIPROCESSORS": 1, "STAND_IN_CORES": 8, "HALOCLINE_TIMEOUT": 100}


class Emulated(WaterTest):
    def test_transports(self):
        flags = [*Box("small").arguments(), "--steps", 14, "--skin", 0.02]
        expected = self.run_water(1, 0, *flags)
        self.assertGreater(expected["rebuilds"], 1)
        for pp, pme, transport, more in [
            (2, 1, "peer", []),
            (2, 2, "nccl", ["--no-pipeline"]),
            (2, 0, "proxy", []),
            (1, 1, "staged", []),
        ]:
            with self.subTest(transport=transport):
                forces = self.folder / f"{transport}.txt"
                own = ["--npme", pme, "--transport", transport, "--forces", forces, "--json", *more]
                run = jobs.run(pp + pme, "halocline-test-water-emulated", *flags, *own, seconds=120, **NODE)
                self.assertEqual(run.status, 0, run.output)
                report = json.loads(next(line for line in run.output.splitlines() if line.startswith("{")))
                self.assertEqual((report["device"], report["graphs"]), ("gpu", transport != "staged"))
                self.assertEqual(report["rebuilds"], expected["rebuilds"])
                self.assertLess(relative_rms(read_vectors(forces), expected["forces"]), 2e-5)


if __name__ == "__main__":
    unittest.main()
