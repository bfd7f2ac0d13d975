"""Multigrid's kernels, streams and graph on the stand-in's emulator."""

import json
import unittest

import jobs
import numpy as np
import reference
from harness import Case, random_problem

NODE = {"STAND_IN_TOUCHABLE": 1, "STAND_IN_MULTIPROCESSORS": 4, "STAND_IN_CORES": 8, "HALOCLINE_TIMEOUT": 100}


class Emulated(Case):
    def test_transports(self):
        problem = random_problem(270, 11)
        flags = [*self.files(**problem), "--method=multigrid", "--rtol=1e-3", "--size", 20, 1, "--json"]
        for processes, gpus, transport, graphs in [
            (2, 1, "peer", True),
            (2, 1, "nccl", True),
            (1, 2, "staged", False),
        ]:
            with self.subTest(transport=transport):
                output = self.folder / f"{transport}.npy"
                more = ["--transport", transport, "--gpus-per-process", gpus, "--output", output]
                run = jobs.run(
                    processes, "halocline-test-multigrid-emulated", *flags, *more, seconds=250, **NODE
                )
                self.assertEqual(run.status, 0, run.output)
                report = json.loads(next(line for line in run.output.splitlines() if line.startswith("{")))
                self.assertEqual((report["device"], report["graphs"]), ("gpu", graphs))
                self.assertLessEqual(report["iterations"], 4)
                self.assertLessEqual(reference.residual(np.load(output), problem["rhs"], (20, 1)), 1e-3)


if __name__ == "__main__":
    unittest.main()
