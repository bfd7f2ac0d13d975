"""halocline-bench --replay."""

import os
import unittest
from pathlib import Path
from unittest import mock

from bench_runs import BenchTest, bench

FIXTURE = Path(__file__).with_name("version-1.plans")

# Rank 0 sends elements 9, 2 and 4 to every third element of rank 1.
LISTS = """halocline-plans 1
ranks 2
plan atoms
rank 0
array 12 10 4
send 1 0 0 list 3 9 2 4
rank 1
array 12 8 0
receive 0 0 0 box 1 3 3
end
"""


class Replay(BenchTest):
    def file_with(self, text):
        path = self.folder / "own.plans"
        path.write_text(text)
        return path

    def test_the_fixture(self):
        _, cases = self.timed(2, "--replay", FIXTURE)
        # Each field's 16 + 4 ghosts are 12 bytes a cell together.
        plans = {"replay-u-and-v/240", "replay-pair/24", "replay-norm/24", "replay-settings/40"}
        self.assertEqual({name.rsplit("/", 2)[0] for name in cases}, plans)
        self.assertEqual(cases["replay-pair/24/staged/eager"]["label"], "staged")

    def test_an_unchanged_program_dumps_its_plans(self):
        with mock.patch.dict(os.environ, HALOCLINE_DUMP_PLANS=str(self.folder)):
            self.timed(3, "--cells-3d", "4", "--benchmark_filter=halo3d/4/auto/eager")
        (dump,) = self.folder.iterdir()
        self.assertEqual(dump.name, "halo-1.3.plans")
        _, cases = self.timed(3, "--replay", dump, "--transport", "staged")
        self.assertIn(f"replay-halo-1/{(8**3 - 4**3) * 4 * 8}/staged/eager", cases)

    def test_replayed_data_is_checked(self):
        flags = ["--replay", self.file_with(LISTS), "--benchmark_filter=/mpi/eager"]
        self.assertEqual(list(self.timed(2, *flags)[1]), ["replay-atoms/36/mpi/eager"])
        self.assert_wrong_data(bench(2, "--json", *flags, spoil=36), "replay-atoms/36/mpi/eager")

    def test_refusals(self):
        self.assert_refused(bench(3, "--replay", FIXTURE), "written for 2 ranks, but this job has 3")
        self.assert_refused(bench(1, "--replay", self.folder / "none"), "No such file")
        damaged = self.file_with(FIXTURE.read_text().replace("allreduce 24", "allreduce 25"))
        self.assert_refused(bench(2, "--replay", damaged), "the file is damaged")
        kept = self.file_with(LISTS)
        self.assert_refused(bench(2, "--replay", kept, f"--benchmark_out={kept}"), "--replay")
        self.assertEqual(kept.read_text(), LISTS)
        unmatched = self.file_with(LISTS.replace("box 1 3 3", "box 1 2 3"))
        self.assert_refused(bench(2, "--replay", unmatched), "plan 'atoms': rank 0 sends 3 x")


if __name__ == "__main__":
    unittest.main()
