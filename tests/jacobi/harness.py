"""Runs the programs in $HALOCLINE_BIN under $MPIEXEC, each launch in a folder of its own."""

import json
import os
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np


def launch(ranks, program, *arguments, **options):
    """With 0 ranks there is no launcher."""
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", str(ranks)] if ranks else []
    command = [*launcher, str(Path(os.environ["HALOCLINE_BIN"]).resolve() / program), *map(str, arguments)]
    with tempfile.TemporaryDirectory() as session:
        # Launches that share Open MPI's session folder race to create it.
        folders = {"OMPI_MCA_orte_tmpdir_base": session, "PRTE_MCA_prte_tmpdir_base": session}
        return subprocess.run(
            command,
            env=os.environ | folders,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )


def report_of(ranks, program, *arguments):
    result = launch(ranks, program, *arguments, "--json")
    assert result.returncode == 0, f"{result.args} gave status {result.returncode}:\n{result.stderr}"
    report = json.loads(result.stdout)
    # A run that fell back to something else would prove nothing about what was asked for.
    for key in ("device", "transport"):
        asked = os.environ.get(f"HALOCLINE_{key.upper()}", "auto")
        assert asked in ("auto", report.get(key, asked)), report
    return report


def solve(ranks, flags, *more):
    """Returns the report, the field and the norms."""
    with tempfile.TemporaryDirectory() as folder:
        files = ["--output", f"{folder}/u.npy", "--norms", f"{folder}/norms.npy"]
        report = report_of(ranks, "halocline-jacobi", *flags.split(), *more, *files)
        assert sorted(os.listdir(folder)) == ["norms.npy", "u.npy"]
        return report, np.load(files[1]), np.load(files[3])


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def each(self, cases, check):
        """Starting MPI and CUDA is mostly waiting, so several cases run at once."""
        with ThreadPoolExecutor(int(os.environ.get("HALOCLINE_TEST_JOBS", "3"))) as pool:
            for case, future in [(case, pool.submit(check, *case)) for case in cases]:
                with self.subTest(case=case):
                    future.result()

    def assert_same_bits(self, found, expected):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        np.testing.assert_array_equal(found.view(f"u{found.itemsize}"), expected.view(f"u{found.itemsize}"))
