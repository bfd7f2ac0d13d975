"""halocline-jacobi and halocline-heat3d against answers that they had no part in."""

import math
import unittest

import numpy as np
import reference
from harness import Case, report_of, solve

SOLVERS = {"poisson": reference.poisson, "laplace-strip": reference.laplace_strip}
TYPES = {"float": np.float32, "double": np.float64}


class AgainstNumpy(Case):
    def compare(self, processes, problem, precision, nx, ny, flags, iterations=301, tolerance=0, every=1):
        report, field, norms = solve(
            processes,
            f"--problem {problem} --precision {precision} --nx {nx} --ny {ny} --iters {iterations} "
            f"--tol {tolerance} --check-every {every} {flags}",
        )
        expected, expected_norms = SOLVERS[problem](nx, ny, TYPES[precision], iterations, tolerance, every)
        self.assertEqual(report["iterations"], len(expected_norms))
        self.assertEqual(report["converged"], tolerance > 0 and expected_norms[-1] <= tolerance)
        self.assert_same_bits(field, expected)
        np.testing.assert_allclose(norms, expected_norms, rtol=1e-5 if precision == "float" else 1e-13)
        np.testing.assert_allclose(report["norm"], expected_norms[-1], rtol=1e-13)
        if "--depth" in flags:
            self.assertIn(f"--depth {report['depth']} ", flags + " ")
        if "--ranks" in flags:
            self.assertIn(f"--ranks {report['process_grid']} ", flags + " ")


class Transports(AgainstNumpy):
    """The few cases that are worth repeating on every transport."""

    def test_field_is_bit_identical(self):
        cases = [
            (4, "laplace-strip", "float", 531, 83, "--ranks 2x2"),
            (3, "poisson", "double", 277, 91, "--ranks 1x3 --depth 11"),
        ]
        self.each(cases, self.compare)


class Depths(AgainstNumpy):
    def test_every_depth_gives_the_same_field_and_norms(self):
        cases = [
            (1, "laplace-strip", "float", 531, 83, "--depth 1"),
            (4, "poisson", "double", 277, 91, "--ranks 2x2 --depth 1"),
            (2, "laplace-strip", "double", 131, 37, "--ranks 1x2 --depth 2"),
            (3, "poisson", "float", 401, 45, "--ranks 3x1 --depth 3"),
            (4, "poisson", "double", 277, 91, "--ranks 2x2 --depth 4"),
            (3, "laplace-strip", "float", 531, 83, "--ranks 3x1 --depth 5"),
            (3, "laplace-strip", "float", 263, 22, "--ranks 1x3 --depth 6"),
            (6, "poisson", "float", 47, 275, "--ranks 3x2 --depth 7"),
            (4, "laplace-strip", "float", 1031, 211, "--ranks 1x4 --depth 8"),
            (4, "poisson", "double", 277, 91, "--ranks 2x2 --depth 17"),
            (1, "poisson", "double", 277, 91, "--depth 64"),
        ]
        self.each(cases, self.compare)

    def test_blocks_of_one_cell(self):
        cases = [(1, "laplace-strip", "double", 3, 3, ""), (3, "poisson", "double", 3, 3, "--ranks 3x1")]
        self.each(cases, self.compare)


class SharedProcesses(AgainstNumpy):
    def test_several_ranks_in_one_process(self):
        cases = [
            (1, "poisson", "double", 131, 67, "--gpus-per-process 3 --ranks 3x1"),
            (2, "laplace-strip", "float", 131, 67, "--gpus-per-process 2 --ranks 2x2 --depth 9"),
        ]
        self.each(cases, self.compare)


class Stopping(AgainstNumpy):
    def test_stops_at_the_same_iteration_as_a_plain_loop(self):
        cases = [
            (1, "poisson", "double", 41, 33, "--depth 1", 9000, 1e-6),
            (2, "poisson", "double", 41, 33, "--depth 8", 9000, 1e-6),
            (2, "laplace-strip", "float", 45, 61, "--depth 13", 9000, 3e-4, 7),
            (1, "laplace-strip", "float", 45, 61, "--depth 8", 150, 1e-3),
            # In float the values stop changing, and the norm drops to zero without warning.
            (2, "poisson", "float", 41, 33, "--depth 8", 9000, 1e-20),
        ]
        self.each(cases, self.compare)


class KnownAnswers(Case):
    def test_error_falls_as_h_squared(self):
        def check(points):
            report, field, _ = solve(1, f"--nx {points} --ny {points} --iters 100000 --tol 1e-11")
            self.assertTrue(report["converged"])
            wave = np.sin(np.linspace(0, math.pi, points))
            error = np.abs(field - np.outer(wave, wave)).max()
            # The leading term of the five-point stencil's error.
            self.assertAlmostEqual(error * (points - 1) ** 2 / (math.pi**2 / 12), 1, delta=0.005)

        self.each([(17,), (33,), (65,)], check)

    def test_first_norm_of_the_strip(self):
        # A chosen depth follows the timing of the link, and the ghosts' memory follows the depth.
        flags = "--problem laplace-strip --precision float --nx 7168 --ny 7168 --iters 1 --depth 8"
        report = report_of(2, "halocline-jacobi", *flags.split())
        self.assertAlmostEqual(report["norm"], 21.1645, delta=5e-5)
        self.assertEqual(report["ranks"], 2)
        self.assertGreater(min(report["ms_per_iteration"], report["copy_ms"]), 0)
        self.assertTrue(1 <= report["memory_bytes"] / (2 * 4 * 7168 * 7166) <= 1.05, report)


class Heat(Case):
    def test_deep_halos_change_nothing(self):
        errors = set()

        def check(ranks, depth):
            report = report_of(ranks, "halocline-heat3d", "--cells", 21, "--steps", 23, "--depth", depth)
            self.assertEqual(report["exchanges"], math.ceil(23 / depth))
            self.assertLess(report["error"], 1e-14)
            errors.add(report["error"])

        self.each([(1, 1), (4, 3), (3, 5)], check)
        self.assertEqual(len(errors), 1)


if __name__ == "__main__":
    unittest.main()
