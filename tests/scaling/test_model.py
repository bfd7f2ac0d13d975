"""halocline-scaling against limits that can be worked out by hand, and the job script on a small grid."""

import csv
import json
import os
import subprocess
import unittest
from pathlib import Path

BIN = Path(os.environ["HALOCLINE_BIN"])
STRIP = "--problem laplace-strip --precision float"


def predict(flags):
    model = json.loads(subprocess.check_output([BIN / "halocline-scaling", "--json", *flags.split()]))
    assert model["modelled"] is True
    return model


class Model(unittest.TestCase):
    def test_a_large_block_at_depth_1_takes_its_memory_traffic(self):
        for problem, bytes_per_cell in [(STRIP, 8), ("--problem poisson --precision double", 24)]:
            model = predict(f"{problem} --nx 100000 --ny 100000 --max-ranks 1 --memory-gb-per-s 1000")
            self.assertAlmostEqual(model["ms_per_iteration_at_depth_1"][0], 10 * bytes_per_cell, delta=0.1)

    def test_a_slow_link_costs_its_latency_once_for_each_exchange(self):
        model = predict(f"{STRIP} --nx 512 --ny 512 --max-ranks 2 --depth 4 --link-latency-us 1e6")
        self.assertAlmostEqual(model["ms_per_iteration"][1], 1000 / 4 + 1000 / 128, delta=0.1)

    def test_a_narrow_link_costs_two_rows_for_each_iteration(self):
        model = predict(f"{STRIP} --nx 1000 --ny 1000 --max-ranks 2 --link-latency-us 0 --link-gb-per-s 1e-5")
        self.assertAlmostEqual(model["ms_per_iteration"][1], 2 * 4000 / 10, delta=0.1)

    def test_the_best_depth_grows_with_the_latency(self):
        flags = f"{STRIP} --nx 8192 --ny 8192 --max-ranks 4 --link-latency-us"
        depths = [predict(f"{flags} {latency}")["depth"][-1] for latency in (0, 100, 10000)]
        self.assertEqual(depths, sorted(depths))
        self.assertEqual((depths[0], depths[-1]), (8, 64))

    def test_large_blocks_get_one_full_pass(self):
        for problem in (STRIP, "--problem poisson --precision double"):
            self.assertEqual(predict(f"{problem} --max-ranks 4")["depth"], [8, 8, 8])

    def test_weak_scaling_hides_the_exchange_behind_a_large_block(self):
        self.assertGreater(min(predict(f"{STRIP} --weak --max-ranks 32768")["efficiency"]), 0.95)

    def test_the_table_says_that_it_is_modelled(self):
        self.assertTrue(
            subprocess.check_output([BIN / "halocline-scaling"]).startswith(b"Modelled, not measured")
        )


class JobScript(unittest.TestCase):
    def test_prints_a_row_for_each_series_and_rank_count(self):
        script = Path(__file__).resolve().parents[2] / "apps/jacobi/scaling/cluster-job.sh"
        settings = {"LAUNCHER": os.environ["MPIEXEC"] + " -n", "POINTS": "64", "ITERATIONS": "20"}
        output = subprocess.check_output(
            [script, BIN, "2"], env=os.environ | settings, text=True, timeout=120
        )
        rows = list(csv.DictReader(output.splitlines()))
        self.assertEqual(
            [" ".join(row[key] for key in ("series", "ranks", "nx", "ny")) for row in rows[2:]],
            ["weak 1 64 64", "strong 2 64 64", "strong-depth-1 2 64 64", "weak 2 64 128"],
        )
        self.assertTrue(all(float(row["ms_per_iteration"]) > 0 for row in rows))


if __name__ == "__main__":
    unittest.main()
