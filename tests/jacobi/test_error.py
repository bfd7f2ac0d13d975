"""What halocline-jacobi says of its error, against the exact solution of the five-point equations."""

import os
import sys
import unittest

import numpy as np
import reference
from harness import LIMIT, Case, solve

try:
    from scipy.fft import dst, dstn, fft, idst, idstn, ifft
except ImportError:
    print("skipped: needs SciPy")
    sys.exit(77)


def exact(rhs, boundary, size=(1, 1)):
    """Less boundary[0, 1], so that an offset costs no digits."""
    ny, nx = rhs.shape
    along_x, along_y = reference.inverse_squares(nx, ny, size)
    u = boundary - boundary[0, 1]
    u[1:-1, 1:-1] = 0
    known = rhs[1:-1, 1:-1] + along_x * (u[1:-1, :-2] + u[1:-1, 2:]) + along_y * (u[:-2, 1:-1] + u[2:, 1:-1])
    down, across = (4 * np.sin(np.pi / 2 * np.arange(1, n - 1) / (n - 1)) ** 2 for n in (ny, nx))
    u[1:-1, 1:-1] = idstn(dstn(known, type=1) / np.add.outer(along_y * down, along_x * across), type=1)
    return u


def exact_strip(nx, ny):
    """Without the periodic images."""
    u = np.zeros((ny - 2, nx))
    u[:, 0] = u[:, -1] = reference.sines(2 * np.pi, ny)[1:-1]
    down = 4 * np.sin(np.pi * np.arange(ny - 2) / (ny - 2)) ** 2
    across = 4 * np.sin(np.pi / 2 * np.arange(1, nx - 1) / (nx - 1)) ** 2
    amplitudes = fft(dst(u[:, :-2] + u[:, 2:], type=1), axis=0) / np.add.outer(down, across)
    u[:, 1:-1] = idst(ifft(amplitudes, axis=0).real, type=1)
    return u


def spot(nx, ny, at=0.3):
    x, y = np.meshgrid(np.linspace(0, 1, nx), np.linspace(0, 1, ny))
    return 50 * np.exp(-((x - at) ** 2 + (y - 0.6) ** 2) / 0.01)


def awkward(seed):
    """The flags, the size and the arrays of a problem whose residual may say little about its error."""
    draw = np.random.default_rng(seed)
    method, precision = draw.choice(["jacobi", "multigrid"]), draw.choice(["float", "double"])
    nx, ny = (round(2 ** draw.uniform(2, 6.5 if method == "jacobi" else 8.5)) for _ in "xy")
    size = tuple(10 ** draw.uniform(-0.7, 0.7, 2).round(2))
    x, y = np.meshgrid(np.arange(nx), np.arange(ny))
    noise = draw.normal(size=(3, ny, nx))

    def one_of(*choices):
        return choices[draw.integers(len(choices))]

    rhs = one_of(spot(nx, ny), noise[0], (-1.0) ** (x + y) + 10 ** draw.uniform(-6, -2), 0.0 * x)
    shape = one_of(0.0 * x, x / nx, noise[1], 20.0 * ((x == nx // 2) & (y == 0))) * 10 ** draw.uniform(-3, 0)
    arrays = {"rhs": rhs, "boundary": shape + one_of(0, 300, -7, 101325)}
    near = exact(np.roll(rhs, 1, axis=1), arrays["boundary"], size) + arrays["boundary"][0, 1]
    guess = one_of(None, None, near, near + 0.05 * np.ptp(near), near + 100 * noise[2], 0.0 * x)
    if guess is not None:
        arrays["initial"] = guess
    tolerance = one_of(
        "", f"--rtol {10 ** draw.uniform(-5, 0):.1e}", f"--tol {10 ** draw.uniform(-5, 1):.1e}"
    )
    flags = f"--method {method} --precision {precision} {tolerance} --iters {one_of(3, *7 * [50000])}"
    return one_of(0, 0, 0, 2, 3), flags, size, arrays


class Judging(Case):
    def judge(self, name, processes, flags, size, arrays):
        """Returns the report, the field and its true error, which the estimate has to cover."""
        report, field, _ = solve(processes, f"{flags} --size", *size, *self.files(name, **arrays))
        boundary = arrays["boundary"]
        inside = np.s_[1:-1, 1:-1]
        given = boundary.astype(field.dtype)
        given[inside] = field[inside]
        self.assert_same_bits(field, given)
        right = exact(arrays["rhs"], boundary, size)
        if not right.any():
            self.assertTrue(report["converged"] and report["error_estimate"] == 0, report)
            self.assert_same_bits(field, boundary.astype(field.dtype))
            return report, field, 0
        error = abs(field.astype(float) - boundary[0, 1] - right)[inside].max() / np.ptp(right)
        # The estimate is against the range of the field returned, which is the solution's if both are close.
        self.assertGreaterEqual(report["error_estimate"], min(0.9 * error, 0.03) - 1e-11, (report, error))
        if report["converged"]:
            self.assertLessEqual(max(error, report["error_estimate"]), 1.02 * LIMIT)
        return report, field, error


class Awkward(Judging):
    def test_random_problems(self):
        def check(seed):
            processes, flags, size, arrays = awkward(seed)
            report, _, _ = self.judge(seed, processes, flags, size, arrays)
            if "double" in flags and "--iters 50000" in flags:
                self.assertTrue(report["converged"], (flags, report))

        self.each([(seed,) for seed in range(int(os.environ.get("HALOCLINE_TEST_PROBLEMS", "24")))], check)

    def test_the_periodic_strip(self):
        def check(processes, method, nx, ny):
            guess = self.files(f"{nx}", initial=np.random.default_rng(nx).normal(0.1, 1, (ny, nx)))
            flags = f"--problem laplace-strip --method {method} --tol 10 --iters 1e5"
            report, field, _ = solve(processes, flags, *guess)
            error = abs(field[1:-1] - exact_strip(nx, ny)).max() / 2
            self.assertTrue(report["converged"], report)
            self.assertTrue(
                0.99 * error <= report["error_estimate"] <= min(3 * error, LIMIT), (report, error)
            )

        self.each(
            [(2, "jacobi", 90, 6), (0, "jacobi", 12, 45), (3, "jacobi", 40, 52), (2, "multigrid", 300, 41)],
            check,
        )

    def test_a_smooth_part_that_the_residual_hides(self):
        x, y = np.meshgrid(*2 * [np.arange(513)])
        arrays = {"rhs": np.sin(np.pi / 2 * x) * np.sin(np.pi / 2 * y) + 3e-5, "boundary": 0.0 * x}
        report, _, _ = self.judge("", 2, "--method multigrid --precision float", (1, 1), arrays)
        self.assertTrue(report["converged"])

    def test_a_loose_tolerance_goes_on_no_longer_than_the_error_needs(self):
        arrays = {"rhs": spot(60, 45), "boundary": np.zeros((45, 60))}

        def check(processes, flags):
            report, _, error = self.judge(flags, processes, f"{flags} --iters 1e5", (1, 1), arrays)
            self.assertTrue(report["converged"] and error > 0.8 * LIMIT, (report, error))

        self.each([(1, "--tol 1"), (2, "--rtol 0.5"), (3, "--tol 2e-3 --rtol 0.9 --check-every 7")], check)


class Offsets(Judging):
    def test_an_offset_changes_nothing(self):
        rhs, slope = spot(65, 49), np.outer(np.ones(49), np.arange(65) / 1024)

        def check(processes, flags):
            runs = [
                self.judge(f"{flags} {at}", processes, flags, (1, 1), {"rhs": rhs, "boundary": slope + at})
                for at in (0, -300, 2**13)
            ]
            for (report, field, _), at in zip(runs, (0, -300, 2**13), strict=True):
                self.assertEqual(
                    (report["converged"], report["iterations"]), (True, runs[0][0]["iterations"])
                )
                self.assert_same_bits(field, (runs[0][1].astype(float) + at).astype(field.dtype))

        cases = [(2, "--method multigrid"), (0, "--iters 1e5"), (0, "--method multigrid --precision float")]
        self.each(cases, check)

    def test_a_range_that_the_type_cannot_hold_beside_its_offset(self):
        arrays = {"rhs": spot(33, 41) / 10, "boundary": np.full((41, 33), 101325.0)}

        def check(method):
            flags = f"--method {method} --precision float --iters 1e9"
            report, _, error = self.judge(method, 0, flags, (1, 1), arrays)
            self.assertEqual((report["reason"], error > 0.01), ("stalled", True))

        self.each([("jacobi",), ("multigrid",)], check)


if __name__ == "__main__":
    unittest.main()
