"""Runs the solver and reads what it writes."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import programs


def launch(ranks, name, *arguments, **options):
    return programs.launch(ranks, programs.program(name), *arguments, **options)


def report_of(ranks, name, *arguments):
    return programs.report_in(launch(ranks, name, *arguments, "--json"))


def solve(ranks, flags, *more):
    """Returns the report, the field and the norms."""
    with tempfile.TemporaryDirectory() as folder:
        files = ["--output", f"{folder}/u.npy", "--norms", f"{folder}/norms.npy"]
        report = report_of(ranks, "halocline-jacobi", *flags.split(), *more, *files)
        assert sorted(os.listdir(folder)) == ["norms.npy", "u.npy"]
        return report, np.load(files[1]), np.load(files[3])


class Case(programs.InFolder):
    def each(self, cases, check):
        """Starting MPI and CUDA is mostly waiting, so several cases run at once."""
        with ThreadPoolExecutor(int(os.environ.get("HALOCLINE_TEST_JOBS", "3"))) as pool:
            for case, future in [(case, pool.submit(check, *case)) for case in cases]:
                with self.subTest(case=case):
                    future.result()

    def assert_same_bits(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(found.view(f"u{found.itemsize}"), expected.view(f"u{found.itemsize}"))
