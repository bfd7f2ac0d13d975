"""What halocline-jacobi reads and writes, and what it says about bad input."""

import io
import os
import resource
import signal
import struct
import unittest
import zlib

import numpy as np
import programs
import reference
from harness import Case, launch, random_problem, solve, start_of

RHS = np.random.default_rng(3).integers(0, 100, (19, 27))


def saved(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def changed(value):
    array = RHS.astype(float)
    array[17, 5] = value
    return saved(array)


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 25, 1 << 25))


def read_png(data):
    """Enough of PNG for 8-bit RGB."""
    width, height, depth, colour = struct.unpack(">IIBB", data[16:26])
    assert (data[:8], depth, colour) == (b"\x89PNG\r\n\x1a\n", 8, 2)
    packed, at = b"", 8
    while at < len(data):
        length, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    rows = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    # A pixel depends on those to its left and above, so each anti-diagonal is decoded at once.
    image = np.zeros((height + 1, width + 1, 3), int)
    stored = rows[:, 1:].reshape(height, width, 3)
    for diagonal in range(height + width - 1):
        y = np.arange(max(0, diagonal - width + 1), min(height, diagonal + 1))
        x = diagonal - y
        near = np.array([image[y + 1, x], image[y, x + 1], image[y, x]])
        paeth = np.choose(np.abs(near[0] + near[1] - near[2] - near).argmin(axis=0), near)
        guesses = [0, near[0], near[1], (near[0] + near[1]) // 2, paeth]
        image[y + 1, x + 1] = (stored[y, x] + np.choose(rows[y, :1], guesses)) % 256
    return image[1:, 1:]


class Reading(Case):
    def test_every_way_numpy_saves_an_array(self):
        def check(name, processes, array, version=None):
            with open(self.folder / name, "wb") as file:
                np.lib.format.write_array(file, array, version)
            _, field, _ = solve(processes, "--iters 20 --tol 0 --rhs", self.folder / name)
            self.assert_same_bits(field, reference.poisson(27, 19, np.float64, 20, rhs=array)[0])

        real = (RHS - 50) / 7
        cases = [
            ("float64 Fortran", 4, np.asfortranarray(real)),
            ("float32 big-endian", 2, real.astype(">f4"), (2, 0)),
            ("float16", 1, real.astype("f2"), (3, 0)),
            ("int64", 1, RHS - 50),
            ("int16 big-endian Fortran", 1, np.asfortranarray((RHS - 50).astype(">i2"))),
            ("uint8", 1, (2 * RHS).astype("u1")),
            ("bool", 1, RHS > 50),
            ("bool stored as 255", 1, (255 * (RHS > 50)).astype("u1").view(bool)),
        ]
        self.each(cases, check)


class Given(Case):
    def test_boundary_guess_and_size(self):
        problem = random_problem(45, 37)
        files = self.files(**problem)

        def check(processes, dtype, flags):
            precision = "float" if dtype == np.float32 else "double"
            report, field, norms = solve(
                processes, f"--iters 43 --size 2.5 0.3 --precision {precision} {flags}", *files
            )
            expected = reference.poisson(
                45, 37, dtype, 43, rhs=problem["rhs"], start=start_of(problem), size=(2.5, 0.3)
            )
            self.assert_same_bits(field, expected[0])
            np.testing.assert_allclose(norms, expected[1], rtol=1e-5)
            np.testing.assert_allclose(
                report["residual"], reference.residual(field, problem["rhs"], (2.5, 0.3)), rtol=1e-9
            )

        self.each(
            [(1, np.float64, ""), (4, np.float64, "--ranks 2x2 --depth 8"), (3, np.float32, "--depth 3")],
            check,
        )

    def test_rtol_stops_at_the_first_good_field_after_a_guess(self):
        problem = random_problem(23, 19)
        problem["initial"] *= 100
        report, _, _ = solve(2, "--rtol 1e-5 --iters 9000", *self.files(**problem))
        before, at = (
            reference.residual(
                reference.poisson(23, 19, np.float64, n, rhs=problem["rhs"], start=start_of(problem))[0],
                problem["rhs"],
            )
            for n in (report["iterations"] - 1, report["iterations"])
        )
        self.assertTrue(report["converged"] and at <= 1e-5 < before, (report, before, at))

    def test_scale_of_the_boundary_changes_nothing(self):
        rim, flags = random_problem(15, 11)["boundary"], "--rtol 1e-6 --method"
        for method in ("jacobi", "multigrid"):
            _, expected, _ = solve(0, flags, method, *self.files(rhs=0 * rim, boundary=rim))
            for scale in (2.0**-900, 2.0**1022):
                _, field, _ = solve(0, flags, method, *self.files(rhs=0 * rim, boundary=scale * rim))
                self.assert_same_bits(field, scale * expected)

    def test_values_that_flip_for_ever_are_not_told_to_go_on(self):
        flags = "--problem laplace-strip --nx 45 --ny 31 --precision float --iters"
        for iterations, advice in [(100, "raise --iters"), (20000, "use --precision double")]:
            self.assertIn(advice, launch(0, "halocline-jacobi", *flags.split(), iterations).stdout)

    def test_a_guess_for_zero_is_its_own_measure_without_a_tolerance(self):
        guess = np.pad(random_problem(15, 11)["initial"][1:-1, 1:-1], 1)
        report, _, norms = solve(0, "--rtol 0 --iters 50", *self.files(rhs=0 * guess, initial=guess))
        _, expected_norms = reference.poisson(15, 11, np.float64, 51, rhs=0 * guess, start=guess)
        np.testing.assert_allclose(report["residual"], expected_norms[50] / expected_norms[0], rtol=1e-9)
        np.testing.assert_allclose(norms, expected_norms[:50], rtol=1e-12)

    def test_inputs_that_change_during_the_run_do_no_harm(self):
        problem = random_problem(61, 43)
        files = self.files(**problem)
        checkpoint = self.folder / "saved"

        def overwrite(processes):
            programs.wait_until(checkpoint.exists)
            self.files(**random_problem(61, 43, seed=1))
            os.kill(processes[0], signal.SIGTERM)

        flags = ["--precision=float", "--rtol=0", "--iters=1e12", "--json", "--output", self.folder / "u.npy"]
        flags += ["--checkpoint", checkpoint, "--checkpoint-every=999"]
        done = launch(0, "halocline-jacobi", *flags, *files, meanwhile=overwrite)
        report, field = programs.report_in(done, status=143), np.load(self.folder / "u.npy")
        self.assert_same_bits(field[0], problem["boundary"][0].astype(np.float32))
        np.testing.assert_allclose(report["residual"], reference.residual(field, problem["rhs"]), rtol=1e-6)


class Writing(Case):
    def test_one_name_in_two_folders_and_a_link_to_a_new_file(self):
        (self.folder / "sub").mkdir()
        (self.folder / "link").symlink_to("sub/u.npy")
        flags = "--nx 9 --ny 7 --iters 5 --tol 0 --output link --norms u.npy"
        result = launch(2, "halocline-jacobi", *flags.split(), cwd=self.folder)
        self.assertEqual(result.returncode, 0, result.stderr)
        field, norms = reference.poisson(9, 7, np.float64, 5)
        self.assertTrue((self.folder / "link").is_symlink())
        self.assert_same_bits(np.load(self.folder / "sub/u.npy"), field)
        np.testing.assert_allclose(np.load(self.folder / "u.npy"), norms, rtol=1e-13)


class Refusing(Case):
    def test_bad_files(self):
        def check(name, processes, contents, flags, cause):
            (self.folder / name).write_bytes(contents)
            for flag in ("--rhs", "--boundary", "--initial"):
                self.refused(processes, [flag, self.folder / name, *flags.split()], cause)

        cases = [
            ("short", 2, saved(RHS)[:-1], "", "is truncated"),
            ("header", 1, saved(RHS)[:40], "", "ends inside its header"),
            ("text", 1, b"1,2,3\n4,5,6\n7,8,9\n", "", "not a .npy file"),
            ("archive", 1, saved(RHS, np.savez), "", ".npz archive"),
            ("complex", 1, saved(RHS * 1j), "", "'<c16'"),
            ("flat", 1, saved(RHS.ravel()), "", "two dimensions"),
            (
                "transposed",
                2,
                saved(RHS.T),
                "--nx 27 --ny 19",
                "(27, 19), but --ny and --nx ask for (19, 27)",
            ),
            ("nan", 3, changed(np.nan), "", "NaN at [17, 5]"),
            ("huge", 1, changed(1e300), "--precision float", "too large for --precision float"),
        ]
        self.each(cases, check)

    def test_inputs_that_do_not_go_together(self):
        cases = [
            (self.files("a", rhs=RHS, boundary=RHS.T), "(27, 19), but " + str(self.folder / "arhs.npy")),
            (self.files("b", rhs=RHS, initial=1e40 * RHS), "leave the guess out"),
            ([*self.files("c", rhs=1e300 * RHS), "--size", 1e9, 1e9], "the solution may be too large"),
        ]
        self.each(cases, lambda arguments, cause: self.refused(2, arguments, cause))

    def test_bad_flags(self):
        cases = [
            (3, "--nz 5", "unknown argument '--nz'"),
            (0, "--nx 2", "--nx must be at least 3"),
            (0, "--iters 1.5", "whole number"),
            (0, "--tol nan", "finite number"),
            (0, "--rtol nan", "--rtol takes a finite number"),
            (0, "--rtol=-1e-6", "--rtol must be at least 0"),
            (0, "--rtol 1e6", "--rtol must be at most 1"),
            (0, "--precision half", "float, double"),
            (0, "--depth 65", "at most 64"),
            (0, "--size 1 0", "--size must be at least"),
            (0, "--size 1", "--size"),
            (0, "--size 2 1 --problem laplace-strip", "--size needs --problem poisson"),
            (0, "--method multigrid --depth 2", "--depth is for --method jacobi"),
            (0, "--checkpoint-every 5", "needs --checkpoint"),
            (0, "--checkpoint-seconds 5", "needs --checkpoint"),
            (2, "--ranks 2x2", "needs 4 ranks, but the job has 2"),
            (1, "--ranks 1x", "PXxPY"),
            (2, "--ny 9 --ranks 1x2 --depth 5", "the most is 4"),
            (2, "--nx 5000000 --ny 5000000", "out of memory"),
            (2, f"--iters 1e12 --tol 0 --output {self.folder}/missing/u.npy", "No such file"),
            (1, f"--rhs {self.folder}/missing.npy", "No such file"),
        ]
        self.each(cases, lambda processes, flags, cause: self.refused(processes, flags.split(), cause))

    def test_no_file_is_written_over_another(self):
        (self.folder / "f.npy").write_bytes(saved(RHS))
        (self.folder / "sub/deep").mkdir(parents=True)
        os.link(self.folder / "f.npy", self.folder / "hard")
        links = {"soft": "f.npy", "ahead": "sub/onward", "sub/onward": "../u.npy", "deep": "sub/deep"}
        for link, target in links.items():
            (self.folder / link).symlink_to(target)
        before = sorted(self.folder.rglob("*"))
        cases = [
            (1, "--rhs f.npy --output f.npy", "--output would overwrite the input"),
            (2, f"--rhs f.npy --norms {self.folder}/sub/../f.npy", "--norms would overwrite the input"),
            (0, "--rhs soft --plot f.npy", "--plot would overwrite the input"),
            (0, "--rhs f.npy --output hard", "--output would overwrite the input"),
            (1, "--output u.npy --norms u.npy", "--output and --norms name the same file"),
            (0, "--boundary f.npy --checkpoint soft", "--checkpoint would overwrite the input"),
            (0, "--initial f.npy --rhs soft --output f.npy", "--output would overwrite the input"),
            (0, "--output u.npy --plot .//u.npy", "--output and --plot name the same file"),
            (0, "--output u.npy --norms ahead", "--output and --norms name the same file"),
            (0, "--norms sub/u.npy --plot deep/../u.npy", "--norms and --plot name the same file"),
        ]

        def check(processes, flags, cause):
            self.refused(processes, [*flags.split(), "--iters", 1], cause, cwd=self.folder)

        self.each(cases, check)
        self.assertEqual(sorted(self.folder.rglob("*")), before)
        self.assertEqual((self.folder / "f.npy").read_bytes(), saved(RHS))

    def test_failed_write_keeps_the_old_file(self):
        output = self.folder / "u.npy"
        output.write_text("old")
        flags = ["--nx", 2100, "--ny", 2100, "--iters", 1, "--output", output]
        self.refused(2, flags, "File too large", preexec_fn=limit_files)
        self.assertEqual((os.listdir(self.folder), output.read_text()), (["u.npy"], "old"))

    def test_failed_write_costs_no_other_file(self):
        flags = ["--nx", 2100, "--ny", 2100, "--iters", 3, "--norms", self.folder / "norms.npy"]
        flags += ["--checkpoint", self.folder / "saved", "--output", self.folder / "u.npy"]
        self.refused(2, flags, "saved: File too large", preexec_fn=limit_files)
        self.assertEqual(os.listdir(self.folder), ["norms.npy"])
        self.assertEqual(np.load(self.folder / "norms.npy").shape, (3,))

    def test_replaced_file_keeps_its_permissions(self):
        modes = {"output": 0o600, "norms": 0o664}
        for flag, mode in modes.items():
            (self.folder / flag).touch()
            (self.folder / flag).chmod(mode)
        launch(
            2, "halocline-jacobi", "--nx=9", "--ny=7", *(f"--{flag}={self.folder / flag}" for flag in modes)
        )
        self.assertEqual(np.load(self.folder / "output").shape, (7, 9))
        self.assertEqual({flag: (self.folder / flag).stat().st_mode & 0o777 for flag in modes}, modes)


class Plotting(Case):
    def test_plot_shows_the_source_where_it_is(self):
        rhs = np.zeros((41, 81))
        rhs[10, 60] = 1
        np.save(self.folder / "f.npy", rhs)
        flags = ["--rhs", self.folder / "f.npy", "--plot", self.folder / "u.png", "--ranks=2x2", "--tol=0"]
        result = launch(4, "halocline-jacobi", *flags)
        if "cannot write PNG" in result.stderr:
            self.skipTest("built without libpng")
        self.assertEqual(result.returncode, 0, result.stderr)
        green = read_png((self.folder / "u.png").read_bytes())[50:690, 160:800, 1]
        down, across = np.mean(np.nonzero(green == green.max()), axis=1) / 640
        np.testing.assert_allclose([across, 1 - down], [0.75, 0.25], atol=0.02)


if __name__ == "__main__":
    unittest.main()
