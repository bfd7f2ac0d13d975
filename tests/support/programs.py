"""Runs the programs in $HALOCLINE_BIN under $MPIEXEC."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path


def program(name):
    return Path(os.environ["HALOCLINE_BIN"]).resolve() / name


def launch(ranks, *command, seconds=120, environment=os.environ, **options):
    """With 0 ranks there is no launcher. The options are those of subprocess.run."""
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", ranks] if ranks else []
    # On a timeout the launcher must get the chance to end its ranks, so it is not simply killed.
    limit = ["timeout", "--kill-after=3", os.environ.get("LAUNCH_TIMEOUT", seconds)]
    with tempfile.TemporaryDirectory() as session:
        # Launches that share Open MPI's session folder race to create it.
        folders = {"OMPI_MCA_orte_tmpdir_base": session, "PRTE_MCA_prte_tmpdir_base": session}
        return subprocess.run(
            [str(word) for word in (*limit, *launcher, *command)],
            env=environment | folders,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **options,
        )


def report_in(done):
    """The JSON object of a run, which must have succeeded on the device and the transport asked for."""
    assert done.returncode == 0, f"{done.args} gave status {done.returncode}:\n{done.stderr}"
    assert done.stdout.startswith("{"), done.stdout
    report = json.loads(done.stdout)
    for key in ("device", "transport"):
        asked = os.environ.get(f"HALOCLINE_{key.upper()}", "auto")
        assert asked in ("auto", report.get(key, asked)), report
    return report


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
