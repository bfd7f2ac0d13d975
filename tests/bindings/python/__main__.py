"""Runs the tests of this folder, on each rank. The first failure ends the job."""

import io
import sys
import unittest
from pathlib import Path

from support import LIBRARY, RANK

log = io.StringIO()
tests = unittest.defaultTestLoader.discover(
    str(Path(__file__).parent), sys.argv[1] if sys.argv[1:] else "test_*.py"
)
result = unittest.TextTestRunner(log, failfast=True).run(tests)
if not result.wasSuccessful() or result.testsRun == 0:
    raise AssertionError(f"on rank {RANK}:\n{log.getvalue()}")
if RANK == 0:
    for test, reason in result.skipped:
        print(f"skipped {test.id()}: {reason}")
    print(f"the Python package is right with {LIBRARY} in {result.testsRun - len(result.skipped)} tests")
