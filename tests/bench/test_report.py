"""scripts/bench-report, and the verdicts of benchmarks/measure, on made-up times."""

import json
import subprocess
import sys
import unittest
from pathlib import Path

from bench_runs import BenchTest, bench

ROOT = Path(__file__).parents[2]

# NCCL is twice as fast as MPI at 1 KiB and half as fast at 64 KiB, so their lines cross at 8 KiB.
TIMES = {
    "ring/1024/hand-nccl/eager": [30],
    "ring/1024/hand-nccl/graph": [9, 10, 500],
    "ring/1024/hand-mpi/eager": [20],
    "ring/1024/auto/graph": [4],
    "ring/1024/auto/overlap": [1],
    "ring/1024/nccl/graph": [10.9],
    "ring/1024/mpi/eager": [21.2],
    "ring/1024/tuned/eager": [23.5],
    "ring/65536/hand-nccl/graph": [80],
    "ring/65536/hand-mpi/eager": [50],
    "ring/65536/hand-mpi-persistent/eager": [40],
    "ring/65536/mpi/eager": [51],
    "ring/65536/auto/graph": [25],
}


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=100, check=False)


def report(*arguments):
    return run(ROOT / "scripts" / "bench-report", *arguments)


class Report(BenchTest):
    def write_run(self, times, *extra_rows, name="mps-2", started_by="Runtime"):
        rows = [
            {
                "run_name": case,
                "run_type": "iteration",
                "real_time": time * 1e3,
                "time_unit": "ns",
                "label": "x",
                "hidden": 0.95,
                "exchange_us": 7,
                "kernel_us": 5,
            }
            for case, repetitions in times.items()
            for time in repetitions
        ]
        context = {"halocline": "1.0.0", "ranks": "2", "device": "a GPU", "mps": "yes"}
        context |= {"num_cpus": 1, "nccl": "2", "mpi": "an MPI", "mpi_started_by": started_by}
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps({"context": context, "benchmarks": [*rows, *extra_rows]}))
        return path

    def targets(self):
        return run(sys.executable, "-B", ROOT / "benchmarks/report/targets.py", self.folder)

    def write_launches(self, layout, side, times, started_by="MPI_Init"):
        """Each case has a time for each launch."""
        for launch, each in enumerate(zip(*times.values(), strict=True), 1):
            one = {case: [time] for case, time in zip(times, each, strict=True)}
            self.write_run(one, name=f"{layout}-{launch}-{side}", started_by=started_by)

    def test_the_table_has_the_best_median_of_each_and_the_crossover(self):
        text = report(self.write_run(TIMES)).stdout
        self.assertIn("| 1 KiB | 10.0 | 20.0 | 4.00 | x | 2.50 |", text)
        self.assertIn("| 64 KiB | 80.0 | 40.0 | 25.0 | x | 1.60 |", text)
        self.assertIn("GPU-aware MPI overtakes NCCL at about 8 KiB", text)

    def test_without_hand_written_versions_the_transports_are_compared(self):
        times = {"replay-a/64/nccl/eager": [8], "replay-a/64/mpi/eager": [6], "replay-a/64/auto/eager": [2]}
        self.assertIn("| 64 B | 8.00 | 6.00 | 2.00 | x | 3.00 |", report(self.write_run(times)).stdout)

    def test_verdicts(self):
        self.write_run(TIMES)
        text = self.targets().stdout
        page = (self.folder / "performance.md").read_text()
        for verdict in (
            "| 2 times as fast | 2.50 | met |",
            "| 2 times as fast | 1.60 | **missed** |",
            "| 3 times as fast | - | not measured |",
            "| +0.9 µs | met |",
            "| +1.2 µs | **missed** |",
            "| +11% | **missed** |",
        ):
            self.assertIn(verdict, text)
        self.assertIn("| 4.00 | 2.50 |", page)
        for cells in (
            "| 10.9 | 10.0 | - | - | 21.2 | 20.0 |",
            "| 51.0 | 40.0 |",
            "| 23.5 (`x`) |",
        ):
            self.assertIn(cells, text)
        self.assertNotRegex(page, r"\bmet\b|missed")

    def test_verdicts_between_nodes(self):
        ring, large = "ring/1024", "ring/4194304"
        ours = {f"{ring}/auto/graph": [900, 20, 19], f"{ring}/auto/eager": [22] * 3}
        ours |= {f"{large}/auto/eager": [106] * 3, "halo3d-walls/128/auto/overlap": [7] * 3}
        rivals = {f"{ring}/hand-mpi/eager": [45], f"{ring}/hand-mpi-persistent/eager": [30]}
        rivals |= {f"{ring}/hand-nccl/graph": [40], f"{large}/hand-nccl/eager": [100]}
        rivals |= {f"{large}/hand-mpi/eager": [200]}
        for layout in ("hosts-2", "hosts-4", "wire-2"):
            self.write_launches(layout, "ours", ours, started_by="Runtime")
        self.write_launches("hosts-2", "rivals", rivals)
        self.write_launches("hosts-2", "tuned", {f"{ring}/hand-nccl/graph": [19]})
        self.write_launches("hosts-2", "floor", {f"{ring}/hand-mpi/eager": [13]})
        self.write_launches("wire-2", "rivals", {f"{ring}/hand-mpi/eager": [99]})
        text = self.targets().stdout
        page = (self.folder / "performance.md").read_text()
        self.assertIn("| 13.0 | 30.0 | - / 40.0 | - / 19.0 | - / - | - / - | 22.0 / 20.0 | `x` |", page)
        for verdict in (
            "| 1.25 times as fast as the rival | 1.50 times | met |",
            "| No slower than tuned NCCL | 0.95 times | **missed** |",
            "| At most 5% slower than the rival | +6.0% | **missed** |",
            "| Within 8 µs of the floor | +7.0 µs | met |",
            "| 90% hidden | 95% | met |",
            # Without NCCL, the faster rival is not known.
            "| 2 times as fast as the rival | - | not measured |",
        ):
            self.assertIn(verdict, text)
            self.assertNotIn(verdict, page)
        published = (ROOT / "docs/performance.md").read_text()
        self.assertEqual(*(each.partition("## Between nodes")[0] for each in (page, published)))

    def test_tables_of_steps(self):
        times = {"step/64/auto/eager": [9], "step/64/auto/graph": [6], "step/64/kernel-alone/graph": [4]}
        times |= {"step/64/kernel-fused/graph": [5], "step/32/auto/graph": [3]}
        text = report(self.write_run(times, name="steps-node-2")).stdout
        self.assertIn("| auto | 3.00 | 6.00 |\n| kernel-alone | - | 4.00 |", text)
        self.assertEqual(self.targets().returncode, 0)
        page = (self.folder / "performance.md").read_text()
        self.assertIn("| `step` 64³ | 2 | 4.00 | 5.00 | 6.00 | - |", page)
        self.assertNotIn("`step` 32³", page)

    def test_a_rival_that_our_settings_reached_is_refused(self):
        self.write_launches("wire-2", "rivals", {"ring/1024/hand-mpi/eager": [9]}, started_by="Runtime")
        result = self.targets()
        self.assertEqual(result.returncode, 1)
        self.assertIn("without --plain-mpi-init", result.stderr)

    def test_a_real_run_gives_a_table_and_a_plot(self):
        path, image = self.folder / "run.json", self.folder / "run.png"
        flags = ["--bytes", "8,4KiB", "--benchmark_filter=^ring.*(auto|hand-mpi)/eager"]
        self.assertEqual(
            bench(2, *flags, "--benchmark_repetitions=3", f"--benchmark_out={path}").returncode, 0
        )
        result = report(path, "--plot", image)
        self.assertRegex(result.stdout, r"\| 4 KiB \| - \| [0-9.]+ \| [0-9.]+ \| mpi \| [0-9.]+ \|")
        if "needs matplotlib" in result.stderr:
            self.skipTest("matplotlib is not installed")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(image.read_bytes()[:4], b"\x89PNG")

    def test_a_failed_case_fails_the_report(self):
        failed = {"run_name": "ring/1024/auto/graph", "error_occurred": True, "error_message": "wrong data"}
        result = report(self.write_run(TIMES, failed))
        self.assertEqual(result.returncode, 1)
        self.assertIn("ring/1024/auto/graph: wrong data", result.stderr)
        self.assertIn("| 1 KiB | 10.0 | 20.0 | - |", result.stdout)

    def test_bad_files(self):
        path = self.write_run(TIMES)
        for text in (path.read_text()[:200], "[]", '{"context": {}, "benchmarks": []}', ""):
            path.write_text(text)
            result = report(path)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, r"^bench-report: error: .* is not the JSON of a .*\n$")


if __name__ == "__main__":
    unittest.main()
