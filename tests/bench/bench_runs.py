"""Runs halocline-bench on the CPU, with sizes that take no time."""

import json
import os

import programs

QUICK = ["--device", "cpu", "--sweep-bytes", "64", "--benchmark_min_time=0.00001"]


def bench(ranks, *flags, spoil=None, noise=None):
    command = []
    if spoil or noise:
        fault = f"FAULTY_BYTES={spoil}" if spoil else f"FAULTY_NOISE={noise}"
        command += ["env", f"LD_PRELOAD={os.environ['FAULTY_MPI']}", fault]
        command += ["ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"]
    command += [programs.program("halocline-bench"), *QUICK, *flags]
    # Open MPI would wait a second after every failure before it ends the job.
    environment = {**os.environ, "OMPI_MCA_odls_base_sigkill_timeout": "0"}
    environment.pop("HALOCLINE_TRANSPORT", None)
    return programs.launch(ranks if ranks > 1 else 0, *command, environment=environment)


def by_name(document):
    return {row["name"].removesuffix("/manual_time"): row for row in document["benchmarks"]}


class BenchTest(programs.InFolder):
    def timed(self, ranks, *flags):
        """The context and the cases of a run in which every case must be timed."""
        result = bench(ranks, "--json", *flags)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        document = json.loads(result.stdout)
        for row in document["benchmarks"]:
            self.assertNotIn("error_message", row)
            self.assertGreater(row["real_time"], 0, row["name"])
        return document["context"], by_name(document)

    def assert_refused(self, result, cause):
        self.assertEqual(result.returncode, 1, result.stderr)
        messages = [line for line in result.stderr.splitlines() if line.startswith("halocline-bench: error:")]
        self.assertEqual(len(messages), 1, result.stderr)
        self.assertIn(cause, messages[0])

    def assert_wrong_data(self, result, *names):
        self.assert_refused(result, f"{len(names)} case")
        rows = by_name(json.loads(result.stdout))
        wrong = [name for name, row in rows.items() if row.get("error_message") == "wrong data was received"]
        self.assertEqual(wrong, list(names))
