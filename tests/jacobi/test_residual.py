"""The residual that halocline-jacobi reports, and when it claims to have converged."""

import tempfile
import unittest

import numpy as np
import reference
from harness import Case, launch, solve

ROUGH = np.random.default_rng(5).normal(1, 1, (21, 27))
TYPES = {"float": np.float32, "double": np.float64}


class ResidualCase(Case):
    def saved(self, rhs):
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".npy", delete=False) as file:
            np.save(file, rhs)
        return file.name

    def solve(self, processes, flags, rhs=None):
        """Returns the report, the field and the norms, once NumPy has confirmed the residual."""
        report, field, norms = solve(processes, flags, *([] if rhs is None else ["--rhs", self.saved(rhs)]))
        if rhs is None and report["problem"] == "poisson":
            rhs = reference.sine_rhs(report["nx"], report["ny"])
        np.testing.assert_allclose(report["residual"], reference.residual(field, rhs), rtol=1e-9, atol=1e-14)
        self.assertEqual(len(norms), report["iterations"])
        return report, field, norms

    def printed(self, flags, rhs, status=0):
        result = launch(2, "halocline-jacobi", *flags.split(), "--rhs", self.saved(rhs))
        self.assertEqual(result.returncode, status, result.stderr)
        return result


class Measuring(ResidualCase):
    def test_residual_is_that_of_the_field_returned(self):
        strip = "--problem laplace-strip"
        cases = [
            (1, "--nx 45 --ny 31 --depth 1"),
            (4, "--precision float --ranks 2x2 --depth 5", ROUGH),
            (3, "--ranks 3x1 --depth 8", ROUGH),
            (1, "--gpus-per-process 2 --depth 3", ROUGH),
            (3, "--nx 3 --ny 3 --ranks 3x1 --precision float"),
            (1, f"{strip} --nx 3 --ny 12"),
            (4, f"{strip} --nx 45 --ny 31 --ranks 2x2 --depth 9 --precision float"),
            (1, "--nx 1100 --ny 600 --iters 3"),
        ]

        def check(processes, flags, rhs=None):
            iterations = "" if "--iters" in flags else "--iters 131"
            report, _, _ = self.solve(processes, f"{flags} {iterations} --tol 0", rhs)
            self.assertFalse(report["converged"])

        self.each(cases, check)


class AgainstPlainLoop(ResidualCase):
    def check(self, processes, problem, precision, flags, limit, every=1):
        def plain_loop(iterations):
            if problem == "poisson":
                return reference.poisson(27, 21, TYPES[precision], iterations, rhs=rhs)
            return reference.laplace_strip(27, 21, TYPES[precision], iterations)

        rhs = ROUGH if problem == "poisson" else None
        flags += f" --problem {problem} --precision {precision} --nx 27 --ny 21 --iters 9000"
        report, field, norms = self.solve(processes, f"{flags} --check-every {every}", rhs)
        last = report["iterations"]
        expected, expected_norms = plain_loop(last)
        self.assertTrue(report["converged"])
        self.assertEqual(last % every, 0)
        self.assert_same_bits(field, expected)
        np.testing.assert_allclose(norms, expected_norms, rtol=1e-5)
        np.testing.assert_allclose(report["norm"], expected_norms[-1], rtol=1e-13)
        self.assertLessEqual(report["residual"], limit)
        self.assertGreater(reference.residual(plain_loop(last - every)[0], rhs), limit)


class Transports(AgainstPlainLoop):
    """The few cases that are worth repeating on every transport."""

    def test_default_and_given_tolerance(self):
        cases = [
            (2, "poisson", "double", "--depth 8", 1e-6),
            (3, "laplace-strip", "float", "--depth 3 --rtol 1e-3", 1e-3),
        ]
        self.each(cases, self.check)


class Converging(AgainstPlainLoop):
    def test_stops_at_the_first_checked_iteration_that_meets_it(self):
        cases = [
            (1, "poisson", "double", "--depth 1", 1e-6),
            (4, "poisson", "float", "--ranks 2x2 --depth 4 --rtol 1e-3", 1e-3, 7),
            (1, "poisson", "double", "--rtol 1e-3 --tol 1e-30", 1e-3),
            (1, "poisson", "double", "--rtol 1e-3 --tol 0", 1e-3, 500),
            # The strip's default --tol would stop this one early.
            (2, "laplace-strip", "double", "--rtol 1e-12", 1e-12, 10),
        ]
        self.each(cases, self.check)

    def test_small_source_on_a_large_grid(self):
        report, _, _ = self.solve(1, "--iters 20", np.full((1024, 1024), 1e-5))
        self.assertEqual((report["reason"], report["iterations"]), ("iterations", 20))

    def test_scale_of_the_source_changes_nothing(self):
        exact = reference.exact_poisson(ROUGH)
        iterations = {"float": set(), "double": set()}

        def check(processes, precision, exponent):
            rhs = np.ldexp(ROUGH, exponent)
            rhs[0, 3] = 1e38  # on the boundary, so it must not matter
            report, field, norms = self.solve(processes, f"--iters 9000 --precision {precision}", rhs)
            limit = 1e-4 if precision == "float" else 1e-6
            self.assertTrue(report["converged"])
            self.assertLessEqual(report["residual"], limit)
            np.testing.assert_allclose(np.ldexp(field, -exponent), exact, atol=2 * limit * exact.max())
            first_norm = np.linalg.norm(ROUGH[1:-1, 1:-1]) / (2 * 20**2 + 2 * 26**2)
            np.testing.assert_allclose(np.ldexp(norms[0], -exponent), first_norm, rtol=1e-6)
            iterations[precision].add(report["iterations"])

        cases = [(1, "float", 0), (2, "float", -24), (3, "float", -110), (2, "float", 124)]
        self.each([*cases, (1, "double", -17), (2, "double", -990), (3, "double", 1020)], check)
        self.assertEqual([len(counts) for counts in iterations.values()], [1, 1])

    def test_zero_source_is_solved_at_once(self):
        report, field, _ = solve(2, "--rhs", self.saved(np.zeros((9, 9))))
        self.assertEqual((report["converged"], report["iterations"], report["residual"]), (True, 1, 0))
        self.assertFalse(field.any())

    def test_last_iteration_may_be_the_one_that_converges(self):
        needed = self.solve(1, "--rtol 1e-3", ROUGH)[0]["iterations"]
        for allowed in (needed - 1, needed):
            report, _, _ = self.solve(1, f"--rtol 1e-3 --iters {allowed}", ROUGH)
            self.assertEqual((report["converged"], report["iterations"]), (allowed == needed, allowed))


class Rounding(ResidualCase):
    def test_values_that_stop_changing_have_not_converged(self):
        iterations = set()

        def check(processes, depth):
            flags = f"--precision float --nx 41 --ny 33 --rtol 1e-7 --iters 1e9 --depth {depth}"
            report, _, _ = self.solve(processes, flags)
            self.assertEqual((report["reason"], report["norm"] < 1e-6), ("stalled", True))
            self.assertGreater(report["residual"], 1e-7)
            iterations.add(report["iterations"])

        self.each([(1, 1), (2, 8)], check)
        self.assertEqual(len(iterations), 1)

    def test_solution_too_small_for_the_type_has_not_converged(self):
        def check(precision, value):
            report, _, _ = self.solve(1, f"--precision {precision} --iters 9000", np.full((17, 17), value))
            self.assertFalse(report["converged"])

        self.each([("float", 1e-41), ("float", 1e-300), ("double", 1e-320)], check)

    def test_stall_is_named(self):
        result = self.printed("--precision float --rtol 1e-9 --iters 1e9", np.ones((17, 17)), 2)
        self.assertIn("not converged (rounding has stalled the values", result.stdout)


class AbsoluteTolerance(ResidualCase):
    def test_a_small_norm_alone_is_not_convergence(self):
        def check(flags, start, status):
            result = self.printed(flags, 1e-9 * ROUGH, status)
            self.assertTrue(result.stdout.startswith(start), result.stdout)

        cases = [
            ("--tol 1e-8 --iters 30", "not converged (raise --iters", 2),
            ("--tol 1e-8 --iters 3000", "converged", 0),
            ("--tol 0 --iters 30", "done after 30 ", 0),
            ("--rtol 0 --iters 3000", "done after 3000", 0),
        ]
        self.each(cases, check)


if __name__ == "__main__":
    unittest.main()
