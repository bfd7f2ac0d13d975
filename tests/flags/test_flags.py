"""Job scripts rely on the names of the programs and of their flags. The argument is the project's version."""

import re
import sys
import unittest

import programs

COMMON = "help version json"
RANKS = "device transport"
FLAGS = {
    "bench": f"""{RANKS} bytes cells-2d cells-3d step-planes box-cells transpose-cells particles atoms
        sweep-bytes batch-limit replay breakdown plain-mpi-init""",
    "doctor": f"{RANKS} gpus-per-process coordinator",
    "heat3d": f"{RANKS} cells steps depth",
    "jacobi": f"""{RANKS} nx ny problem precision size rhs boundary initial method iters rtol tol check-every
        ranks gpus-per-process depth output plot norms checkpoint checkpoint-seconds checkpoint-every""",
    "pp-pme": f"""{RANKS} input npme order rcoulomb grid replicate steps dt repartition-every temperature
        seed no-pipeline forces output decimals""",
    "scaling": """nx ny problem precision max-ranks ranks-per-gpu weak depth link-latency-us link-gb-per-s
        memory-gb-per-s updates-per-ns""",
    "sweep": f"{RANKS} masses impacts output plot compare-cpu",
    "wave": f"{RANKS} cells steps own-kernel",
}


class Flags(unittest.TestCase):
    def output_of(self, name, flag):
        path = programs.program(f"halocline-{name}")
        if not path.exists():
            self.skipTest(f"{path.name} is not built")
        done = programs.launch(0, path, flag)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_help_shows_each_flag(self):
        for name, flags in FLAGS.items():
            with self.subTest(name):
                shown = re.findall(r"--([a-z0-9-]+)", self.output_of(name, "--help"))
                self.assertEqual(set(f"{COMMON} {flags}".split()) - set(shown), set())

    def test_version_is_that_of_the_project(self):
        self.assertEqual(self.output_of("jacobi", "--version"), f"halocline-jacobi {sys.argv[1]}\n")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
