"""Runs the programs in $HALOCLINE_BIN under $MPIEXEC."""

import json
import os
import re
import select
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path


def program(name):
    return Path(os.environ["HALOCLINE_BIN"]).resolve() / name


def launch(
    ranks, *command, seconds=120, environment=os.environ, meanwhile=None, after_output=False, **options
):
    """With 0 ranks there is no launcher. The options are those of subprocess.Popen.

    `meanwhile` is called with the ranks' process numbers, once all of them catch SIGTERM.
    With `after_output` it also waits until the program has written to standard error.
    """
    launcher = [os.environ.get("MPIEXEC", "mpiexec"), "-n", ranks] if ranks else []
    # On a timeout the launcher must get the chance to end its ranks, so it is not simply killed.
    limit = ["timeout", "--kill-after=3", os.environ.get("LAUNCH_TIMEOUT", seconds)]
    with tempfile.TemporaryDirectory() as session:
        # Launches that share Open MPI's session folder race to create it.
        folders = {"OMPI_MCA_orte_tmpdir_base": session, "PRTE_MCA_prte_tmpdir_base": session}
        roll = Path(session) / "processes"
        roll.touch()
        enrol = ["sh", "-c", 'echo $$ >>"$0"; exec "$@"', roll] if meanwhile else []
        with subprocess.Popen(
            [str(word) for word in (*limit, *launcher, *enrol, *command)],
            env=environment | folders,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        ) as job:
            if after_output:
                wait_until(lambda: select.select([job.stderr], [], [], 0)[0])
            if meanwhile:
                wait_until(lambda: sum(map(catches_sigterm, roll.read_text().split())) == max(ranks, 1))
                meanwhile([int(word) for word in roll.read_text().split()])
            output = job.communicate()
        return subprocess.CompletedProcess(job.args, job.returncode, *output)


def wait_until(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)


def catches_sigterm(process):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process}/status").read_text())[1]
    return int(caught, 16) >> (signal.SIGTERM - 1) & 1


def report_in(done, status=0):
    """The JSON object of a run, which must have had `status` on the device and the transport asked for."""
    assert done.returncode == status, f"{done.args} gave status {done.returncode}:\n{done.stderr}"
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
