"""Large systems: right answers, and time and memory that grow no faster than n log n."""

import math
import unittest

from water_runs import Box, WaterTest


class GrowthTest(WaterTest):
    def compare(self, box, pp, pme, few, many, steps):
        small, large = (
            self.report(pp, pme, *box.arguments(copies), "--steps", steps) for copies in (few, many)
        )
        allowed = large["atoms"] * math.log(large["atoms"]) / (small["atoms"] * math.log(small["atoms"]))
        print(small["table"], large["table"], f"n log n grows {allowed:.1f} times", sep="\n")
        ratios = {
            key: large[key] / small[key] for key in ("ms_per_step", "host_mib", "gpu_mib") if small[key]
        }
        for key, ratio in ratios.items():
            print(f"{key}: {small[key]:.2f} to {large[key]:.2f}, {ratio:.1f} times", flush=True)
        return ratios, allowed


class Growth(GrowthTest):
    def test_memory(self):
        ratios, allowed = self.compare(Box("ortho"), 1, 0, (2, 1, 1), (5, 2, 2), steps=0)
        self.assertLess(ratios["host_mib"], allowed)


class Large(GrowthTest):
    """For a GPU that does nothing else."""

    def test_377088_atoms(self):
        self.check_against_gromacs(Box("ortho"), 7, 1, copies=(4, 4, 4))

    def test_ten_times_the_atoms(self):
        ratios, allowed = self.compare(Box("ortho"), 7, 1, (4, 4, 4), (10, 8, 8), steps=30)
        for key, ratio in ratios.items():
            self.assertLess(ratio, allowed, key)


if __name__ == "__main__":
    unittest.main()
