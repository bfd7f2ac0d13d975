"""halocline-sweep against the formula. MPIEXEC and HALOCLINE_BIN say what to run."""

import array
import ast
import struct
import unittest

import programs


def launch(processes, *arguments, coordinator_prefix=()):
    sweep = [programs.program("halocline-sweep"), "--json", *arguments]
    workers = [":", "-n", processes - 1, *sweep] if processes > 1 else []
    return programs.launch(1, *coordinator_prefix, *sweep, *workers)


def read_npy(path):
    data = path.read_bytes()
    end = 10 + struct.unpack_from("<H", data, 8)[0]
    return ast.literal_eval(data[10:end].decode()), array.array("d", data[end:])


def spaced(first, last, count):
    return [first + (last - first) * i / max(count - 1, 1) for i in range(count)]


class Sweep(programs.InFolder):
    def setUp(self):
        super().setUp()
        self.output = self.folder / "angles.npy"

    def check(self, workers, masses, impacts, *arguments, **options):
        size = ["--masses", masses, "--impacts", impacts]
        done = launch(workers + 1, *size, "--output", self.output, *arguments, **options)
        if "libpng" in done.stderr and done.returncode == 1:
            self.skipTest("built without libpng")
        report = programs.report_in(done)
        header, angles = read_npy(self.output)
        self.assertEqual(header, {"descr": "<f8", "fortran_order": False, "shape": (masses, impacts)})
        expected = [
            4 * 6.67430e-11 * mass / (299792458**2 * impact)
            for mass in spaced(1e30, 1e33, masses)
            for impact in spaced(1e9, 1e12, impacts)
        ]
        for angle, right in zip(angles, expected, strict=True):
            self.assertLess(abs(angle / right - 1), 1e-14)
        self.assertEqual(report["workers"], workers)
        self.assertGreater(report["seconds"], 0)
        self.assertLessEqual({"device", "transport"}, report.keys())
        return report

    def refused(self, processes, arguments, cause):
        done = launch(processes, "--output", self.output, *arguments)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(done.stderr.count("halocline-sweep: error"), 1, done.stderr)
        self.assertIn(cause, done.stderr)
        self.assertFalse(self.output.exists())

    def test_uneven_shares_and_the_speed_up(self):
        report = self.check(3, 301, 211, "--compare-cpu")
        self.assertAlmostEqual(report["speedup"] * report["seconds"] / report["cpu_seconds"], 1)

    def test_more_workers_than_rows_with_a_plot(self):
        self.check(2, 1, 5, "--plot", self.folder / "plot.png")
        self.assertTrue((self.folder / "plot.png").read_bytes().startswith(b"\x89PNG"))

    def test_coordinator_never_starts_cuda(self):
        # The CUDA runtime loads the driver at its first call, and the loader can log that.
        tracing = ["env", "LD_DEBUG=files", f"LD_DEBUG_OUTPUT={self.folder}/loader"]
        self.check(1, 7, 3, coordinator_prefix=tracing)
        lines = [line for log in self.folder.glob("loader.*") for line in log.read_text().splitlines()]
        self.assertTrue(any("libmpi" in line for line in lines))
        self.assertEqual([line for line in lines if "libcuda.so" in line and "libcudart" in line], [])

    def test_no_workers(self):
        self.refused(1, [], "N + 1")

    def test_too_large(self):
        self.refused(2, ["--masses", 10**9, "--impacts", 10**9], "GiB")

    def test_plot_over_the_angles(self):
        arguments = ["--masses", 9, "--impacts", 9, "--plot", f"{self.folder}/./{self.output.name}"]
        self.refused(2, arguments, "--output and --plot name the same file")

    def test_transports_that_need_a_gpu_at_both_ends(self):
        for transport in ("nccl", "peer"):
            self.refused(2, ["--masses", 9, "--impacts", 9, "--transport", transport], transport)


if __name__ == "__main__":
    unittest.main()
