"""Runs the solver and reads what it writes."""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import programs

# The largest estimated error, against the field's range, of a run that has converged.
LIMIT = 0.005
STATUS = {"converged": 0, "done": 0, "iterations": 2, "stalled": 2}


def launch(ranks, name, *arguments, **options):
    return programs.launch(ranks, programs.program(name), *arguments, **options)


def report_of(ranks, name, *arguments):
    """The run must have the status that goes with the reason it gives for its end."""
    done = launch(ranks, name, *arguments, "--json")
    reason = json.loads(done.stdout or "{}").get("reason", "done")
    return programs.report_in(done, STATUS[reason])


def solve(ranks, flags, *more):
    """Returns the report, the field and the norms."""
    with tempfile.TemporaryDirectory() as folder:
        files = ["--output", f"{folder}/u.npy", "--norms", f"{folder}/norms.npy"]
        report = report_of(ranks, "halocline-jacobi", *flags.split(), *more, *files)
        assert sorted(os.listdir(folder)) == ["norms.npy", "u.npy"]
        return report, np.load(files[1]), np.load(files[3])


def random_problem(nx, ny, seed=0):
    """Inputs that all weigh about as much in the solution."""
    f, boundary, initial = np.random.default_rng([nx, ny, seed]).uniform(-1, 2, (3, ny, nx))
    return {"rhs": 20 * f, "boundary": boundary, "initial": initial}


def start_of(problem):
    start = problem["boundary"].copy()
    start[1:-1, 1:-1] = problem["initial"][1:-1, 1:-1]
    return start


class Case(programs.InFolder):
    def each(self, cases, check):
        """Starting MPI and CUDA is mostly waiting, so several cases run at once."""
        with ThreadPoolExecutor(int(os.environ.get("HALOCLINE_TEST_JOBS", "3"))) as pool:
            for case, future in [(case, pool.submit(check, *case)) for case in cases]:
                with self.subTest(case=case):
                    future.result()

    def files(self, prefix="", **arrays):
        """Saves each array, and returns the flags that name them."""
        for flag, array in arrays.items():
            np.save(self.folder / f"{prefix}{flag}.npy", array)
        return [word for flag in arrays for word in (f"--{flag}", self.folder / f"{prefix}{flag}.npy")]

    def refused(self, processes, arguments, cause, **options):
        result = launch(processes, "halocline-jacobi", *arguments, "--json", **options)
        messages = [line for line in result.stderr.splitlines() if "halocline-jacobi: error:" in line]
        self.assertEqual((result.returncode, result.stdout, len(messages)), (1, "", 1), result.stderr)
        self.assertIn(cause, messages[0])

    def assert_same_bits(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(found.view(f"u{found.itemsize}"), expected.view(f"u{found.itemsize}"))
