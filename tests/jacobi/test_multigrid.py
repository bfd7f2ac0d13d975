"""--method multigrid, against SciPy's sparse direct solve."""

import os
import random
import sys
import unittest

import numpy as np
import programs
import reference
from harness import Case, launch, random_problem, report_of, solve

try:
    from scipy import sparse
    from scipy.sparse.linalg import spsolve
except ImportError:
    print("skipped: needs SciPy")
    sys.exit(77)

MULTIGRID = "--method multigrid --rtol"


def second_difference(points):
    return sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (points, points), format="lil")


def direct(rhs, boundary, size=(1, 1), periodic=False):
    ny, nx = rhs.shape
    along_x, along_y = (1, 1) if periodic else reference.inverse_squares(nx, ny, size)
    u = boundary.copy()
    u[slice(None) if periodic else slice(1, -1), 1:-1] = 0
    known = rhs[1:-1, 1:-1] + along_x * (u[1:-1, :-2] + u[1:-1, 2:]) + along_y * (u[:-2, 1:-1] + u[2:, 1:-1])
    down = second_difference(ny - 2)
    if periodic:
        down[0, -1] -= 1
        down[-1, 0] -= 1
    matrix = sparse.kronsum(along_x * second_difference(nx - 2), along_y * down, "csc")
    u[1:-1, 1:-1] = spsolve(matrix, known.ravel(), "MMD_AT_PLUS_A").reshape(known.shape)
    return u


class Solving(Case):
    def check(self, processes, nx, ny, size=(1, 1), flags=""):
        problem = random_problem(nx, ny)
        files = self.files(f"{processes} {nx} {ny} {size} {flags}", **problem)
        report, field, norms = solve(processes, f"{MULTIGRID} 1e-12 {flags} --size", *size, *files)
        self.assertTrue(report["converged"], report)
        self.assertLessEqual(report["iterations"], 20)
        self.assertEqual(len(norms), report["iterations"])
        self.assertLess(reference.residual(field, problem["rhs"], size), 1.01e-12)
        expected = direct(problem["rhs"], problem["boundary"], size)
        np.testing.assert_allclose(field, expected, rtol=0, atol=1e-8 * abs(expected).max())
        return report["iterations"]


class Shapes(Solving):
    def test_awkward_ones(self):
        cases = [
            (1, 3, 3),
            (4, 4, 5),
            (3, 3, 900),
            (2, 1030, 4),
            (1, 66, 130, (1, 1e4)),
            (2, 97, 34, (1e3, 1e-3)),
        ]
        self.each(cases, self.check)

    def test_random_ones(self):
        draw = random.Random(17)

        def case():
            nx, ny = (round(2 ** draw.uniform(2, 8.5)) for _ in "xy")
            return draw.randint(1, 4), nx, ny, tuple(round(10 ** draw.uniform(-1, 1), 2) for _ in "xy")

        self.each([case() for _ in range(int(os.environ.get("HALOCLINE_TEST_TILINGS", "9")))], self.check)

    def test_periodic_strip(self):
        def check(processes, nx, ny):
            guess = self.files(f"{nx} {ny}", initial=random_problem(nx, ny)["initial"])
            report, field, _ = solve(processes, f"{MULTIGRID} 1e-11 --problem laplace-strip", *guess)
            sides = np.outer(reference.sines(2 * np.pi, ny), np.ones(nx))
            self.assertLessEqual(report["iterations"], 20)
            np.testing.assert_allclose(
                field[1:-1], direct(0 * sides, sides, periodic=True)[1:-1], rtol=0, atol=1e-7
            )

        self.each([(2, 40, 301), (1, 200, 6), (3, 5, 77)], check)


class Ranks(Solving):
    def test_any_blocks_take_the_same_iterations(self):
        counts = []
        cases = [(1, ""), (4, "--ranks 2x2"), (3, "--ranks 3x1"), (1, "--gpus-per-process 2")]
        if os.environ.get("HALOCLINE_TRANSPORT") in ("mpi", "nccl"):
            cases.pop()  # they need a GPU for each rank of a process
        self.each(cases, lambda processes, flags: counts.append(self.check(processes, 404, 263, flags=flags)))
        self.assertLessEqual(max(counts) - min(counts), 1)

    def test_levels_that_are_gathered_twice(self):
        self.check(4, 2100, 70, (30, 1), "--ranks 2x2")


class Iterations(Case):
    def test_at_most_15_at_any_size(self):
        def check(nx, ny):
            report = report_of(2, "halocline-jacobi", *MULTIGRID.split(), 1e-8, "--nx", nx, "--ny", ny)
            self.assertTrue(report["converged"] and report["residual"] <= 1e-8, report)
            self.assertLessEqual(report["iterations"], 15)

        self.each([(129, 129), (1025, 1025), (1026, 1026), (1531, 403), (99, 2047)], check)

    def test_default_source_has_the_same_solution_on_any_domain(self):
        _, field, _ = solve(1, f"{MULTIGRID} 1e-9 --nx 201 --ny 201 --size 7 0.5")
        sines = reference.sines(np.pi, 201)
        np.testing.assert_allclose(
            abs(field - np.outer(sines, sines)).max(), np.pi**2 / 200**2 / 12, rtol=5e-3
        )

    def test_the_other_rules_for_stopping(self):
        flags = "--method multigrid --nx 70 --ny 50"
        report, field, norms = solve(2, f"{flags} --tol 1e-3")
        self.assertTrue(report["converged"] and norms[-1] <= 1e-3 < norms[-2], norms)
        _, before, _ = solve(2, f"{flags} --rtol 0 --iters {len(norms) - 1}")
        np.testing.assert_allclose(norms[-1], np.linalg.norm(field - before), rtol=1e-8)
        self.assertEqual(solve(1, f"{flags} --rtol 1e-2 --check-every 5")[0]["iterations"], 5)
        report, _, _ = solve(1, f"{flags} --rtol 0 --iters 300")
        self.assertTrue(report["iterations"] == 300 and report["residual"] < 1e-12, report)

    def test_a_tolerance_below_rounding_ends_with_a_message(self):
        def check(flags, error):
            output = self.folder / f"{flags}.npy"
            words = f"--method multigrid --nx 257 --ny 200 --json {flags}".split()
            done = launch(2, "halocline-jacobi", *words, "--output", output)
            report = programs.report_in(done, status=2)
            self.assertTrue(report["reason"] == "stalled" and report["iterations"] < 60, report)
            self.assertIn("the tolerance cannot be met", done.stderr)
            self.assertLess(
                abs(np.load(output) - reference.exact_poisson(reference.sine_rhs(257, 200))).max(), error
            )

        cases = [
            ("--rtol 1e-14", 1e-12),
            ("--rtol 1e-300", 1e-12),
            ("--tol 1e-300", 1e-12),
            ("--rtol 1e-8 --precision float", 1e-6),
        ]
        self.each(cases, check)


if __name__ == "__main__":
    unittest.main()
