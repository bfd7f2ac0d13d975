"""Runs that are stopped, killed and resumed."""

import fcntl
import os
import shutil
import signal
import struct
import unittest
from pathlib import Path

import numpy as np
import programs
import reference
from harness import Case, launch, random_problem, report_of, solve, start_of

# Written for this size after 25 iterations with --norms; those of version 1 by release 1.1.0.
# checkpoint-1-offset and checkpoint-2 are for RAISED_PROBLEM, and the second had --output.
# Never write them again.
FIXTURE = Path(__file__).parent / "checkpoint-1"
FIXTURE_FLAGS = "--size 2 0.5 --rtol 1e-3"
FIXTURE_PROBLEM = dict(
    zip(("rhs", "boundary", "initial"), np.arange(3 * 9 * 13).reshape(3, 9, 13) ** 2 % 17 / 4, strict=True)
)
RAISED_PROBLEM = {name: array + 300 * (name != "rhs") for name, array in FIXTURE_PROBLEM.items()}


class WithCheckpoint(Case):
    def setUp(self):
        super().setUp()
        self.checkpoint = self.folder / "checkpoint"

    def saved_iteration(self):
        return struct.unpack_from("<q", self.checkpoint.read_bytes(), 112)[0]


class Resuming(WithCheckpoint):
    def test_each_leg_on_other_ranks(self):
        def check(name, flags, expected):
            checkpoint = ["--checkpoint", self.folder / name, "--checkpoint-every", 37]
            done = 0
            for processes, iterations, more in [
                (4, 50, "--ranks 2x2"),
                (1, 51, ""),
                (3, 333, ""),
                (2, 333, ""),
            ]:
                report, field, norms = solve(
                    processes, f"--nx 41 --ny 29 --tol 0 --iters {iterations} {more}", *flags, *checkpoint
                )
                self.assertEqual((report["resumed_at"], report["iterations"]), (done, iterations))
                done = iterations
            self.assert_same_bits(field, expected[0])
            np.testing.assert_allclose(norms, expected[1], rtol=1e-5)

        tiny = {name: 1e-200 * array for name, array in random_problem(41, 29).items()}
        scaled = reference.poisson(
            41, 29, np.float64, 333, rhs=2.0**600 * tiny["rhs"], start=2.0**600 * start_of(tiny)
        )
        cases = [
            ("tiny", self.files(**tiny), [2.0**-600 * part for part in scaled]),
            (
                "strip",
                ["--problem=laplace-strip", "--precision=float"],
                reference.laplace_strip(41, 29, np.float32, 333),
            ),
        ]
        self.each(cases, check)

    def test_tolerance_ends_it_where_it_ends_an_unbroken_run(self):
        def check(flags):
            checkpoint = ["--checkpoint", self.folder / flags, "--checkpoint-every", 100]
            whole, expected, _ = solve(1, f"--nx 25 --ny 21 --iters 9000 {flags}")
            solve(2, f"--nx 25 --ny 21 --iters 150 {flags}", *checkpoint)
            for processes in (3, 1):
                report, field, norms = solve(processes, f"--nx 25 --ny 21 --iters 9000 {flags}", *checkpoint)
                self.assertEqual(
                    (report["iterations"], report["converged"]), (whole["iterations"], whole["converged"])
                )
                self.assertEqual(len(norms), whole["iterations"])
                self.assert_same_bits(field, expected)

        # In the last, the values stop changing, and the solver has to go back.
        self.each(
            [("--rtol 1e-7",), ("--tol 1e-6",), ("--tol 1",), ("--tol 1e-20 --precision float",)], check
        )

    def test_the_output_may_replace_the_guess(self):
        problem = random_problem(41, 29)
        problem["initial"] *= 1e3
        # The first leg takes its unit from this guess, and the later ones from a smaller one.
        problem = {name: 2.0**-500 * array for name, array in problem.items()}
        files, state = self.files(**problem), self.folder / "initial.npy"
        expected = solve(0, "--tol 0 --iters 900", *files)[1]
        for processes, iterations in [(2, 400), (0, 900)]:
            flags = ["--tol", 0, "--iters", iterations, "--checkpoint", self.checkpoint, "--output", state]
            report = report_of(processes, "halocline-jacobi", *files, *flags)
        self.assertEqual(report["resumed_at"], 400)
        self.assert_same_bits(np.load(state), expected)
        report_of(3, "halocline-jacobi", *files, "--tol", 0, "--iters", 50, "--output", state)
        self.assert_same_bits(
            np.load(state),
            solve(0, "--tol 0 --iters 50", *self.files("b", **problem | {"initial": expected}))[1],
        )

    def test_the_guess_is_the_first_or_an_output_of_the_run(self):
        def check(name, problem, more):
            state, checkpoint = self.folder / f"{name}initial.npy", self.folder / name
            flags = ["--tol", 0, *more.split(), *self.files(name, **problem)]
            expected = solve(0, "--iters 50", *flags)[1]
            flags += ["--checkpoint", checkpoint]

            def leg(processes, iterations, *output):
                report = report_of(processes, "halocline-jacobi", *flags, "--iters", iterations, *output)
                self.assertEqual(report["resumed_at"], iterations - 10)

            leg(2, 10, "--output", state)
            first = np.load(state)
            changed = first.copy()
            changed[5, 7] += 1
            np.save(state, changed)
            before = state.read_bytes(), checkpoint.read_bytes()
            self.refused(0, [*flags, "--output", state], "or pass an --output of that run as --initial")
            self.assertEqual((state.read_bytes(), checkpoint.read_bytes()), before)
            # As if a kill had come before the output, and then after a timed save.
            np.save(state, problem["initial"])
            leg(0, 20, "--output", state)
            np.save(state, first)
            leg(0, 30)
            leg(0, 40, "--output", state)
            leg(3, 50, "--output", self.folder / f"{name}.npy")
            self.assert_same_bits(np.load(self.folder / f"{name}.npy"), expected)

        problem = random_problem(21, 15)
        raised = problem | {key: problem[key] + 300 for key in ("boundary", "initial")}
        strip = {"initial": problem["initial"]}
        self.each([("a", raised, "--precision float"), ("b", strip, "--problem laplace-strip")], check)

    def test_multigrid(self):
        flags = f"--method multigrid --nx 140 --ny 133 --rtol 1e-10 --checkpoint {self.checkpoint}"
        first = report_of(2, "halocline-jacobi", *flags.split(), "--iters", 4)
        report, field, norms = solve(3, flags)
        self.assertEqual((first["converged"], report["converged"], report["resumed_at"]), (False, True, 4))
        self.assertEqual(list(np.isnan(norms)), [i < 4 for i in range(report["iterations"])])
        self.assertLess(norms[4], 1e-2)
        self.assertLessEqual(reference.residual(field, reference.sine_rhs(140, 133)), 1e-10)


class Signals(WithCheckpoint):
    def endless(self):
        flags = "--nx 99 --ny 77 --rtol 0 --iters 1e12 --checkpoint-seconds 0.02 --checkpoint"
        return [*flags.split(), self.checkpoint]

    def test_sigterm_to_one_rank_then_other_ranks(self):
        flags = ["--rtol", 0, *self.files(**random_problem(301, 203))]

        def stop(processes):
            programs.wait_until(self.checkpoint.exists)
            os.kill(processes[-1], signal.SIGTERM)

        checkpoint = ["--checkpoint", self.checkpoint, "--checkpoint-every", 499]
        done = launch(2, "halocline-jacobi", *flags, *checkpoint, "--iters", 1e12, "--json", meanwhile=stop)
        stopped = programs.report_in(done, status=143)
        self.assertTrue(stopped["interrupted"])
        self.assertEqual(self.saved_iteration(), stopped["iterations"])
        self.assertEqual(list(self.folder.glob("checkpoint?*")), [])
        iterations = f"--iters {stopped['iterations'] + 77}"
        report, field, _ = solve(3, iterations, *flags, *checkpoint)
        self.assertEqual((report["resumed_at"], report["interrupted"]), (stopped["iterations"], False))
        self.assert_same_bits(field, solve(1, iterations, *flags)[1])

    def test_each_signal_leaves_the_output(self):
        def check(method, number):
            output = self.folder / f"{number}.npy"
            flags = f"--nx 99 --ny 77 --rtol 0 --iters 1e12 --method {method} --output {output} --json"
            done = launch(
                0,
                "halocline-jacobi",
                *flags.split(),
                meanwhile=lambda ranks: os.kill(ranks[0], number),
                after_output=True,  # while a GPU job starts, other libraries catch SIGTERM and then end it
            )
            report = programs.report_in(done, status=128 + number)
            self.assertIn(f"{number.name} stopped the run", done.stderr)
            found = reference.residual(np.load(output), reference.sine_rhs(99, 77))
            self.assertAlmostEqual(report["residual"], found, delta=1e-11)

        names = ["SIGTERM", "SIGINT", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGALRM", "SIGPIPE", "SIGHUP"]
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
            names.pop()  # the tests themselves run under nohup
        self.each(
            [(("jacobi", "multigrid")[i % 2], signal.Signals[name]) for i, name in enumerate(names)], check
        )

    def test_nohup_keeps_its_meaning(self):
        def hang_up(processes):
            programs.wait_until(self.checkpoint.exists)
            os.kill(processes[0], signal.SIGHUP)
            os.kill(processes[0], signal.SIGTERM)

        command = ["nohup", programs.program("halocline-jacobi"), *self.endless(), "--json"]
        programs.report_in(programs.launch(0, *command, meanwhile=hang_up), status=143)

    def test_the_clock_saves_and_changes_no_bit(self):
        def kill(processes):
            programs.wait_until(self.checkpoint.exists)
            first = self.saved_iteration()
            programs.wait_until(lambda: self.saved_iteration() > first)
            for process in processes:
                os.kill(process, signal.SIGKILL)

        for processes, method in [(2, "multigrid"), (0, "jacobi")]:
            self.checkpoint.unlink(missing_ok=True)
            launch(processes, "halocline-jacobi", *self.endless(), "--method", method, meanwhile=kill)
        iterations = self.saved_iteration() + 5
        report, field, _ = solve(
            2, f"--nx 99 --ny 77 --rtol 0 --iters {iterations} --checkpoint {self.checkpoint}"
        )
        self.assertEqual(report["resumed_at"], iterations - 5)
        self.assert_same_bits(field, solve(0, f"--nx 99 --ny 77 --rtol 0 --iters {iterations}")[1])

    def test_a_second_job_is_refused(self):
        link = self.folder / "link"
        link.symlink_to("checkpoint")

        def intrude(processes):
            try:
                programs.wait_until(self.checkpoint.exists)
                # The first refusal must not have taken the lock away.
                for ranks, path in [(2, self.checkpoint), (0, link)]:
                    self.refused(ranks, ["--nx=99", "--ny=77", "--checkpoint", path], "in use by another job")
            finally:
                os.kill(processes[0], signal.SIGTERM)

        done = launch(0, "halocline-jacobi", *self.endless(), "--json", meanwhile=intrude)
        self.assertEqual(programs.report_in(done, status=143)["iterations"], self.saved_iteration())
        self.assertEqual(sorted(os.listdir(self.folder)), ["checkpoint", "link"])

    def test_kill_during_a_write(self):
        flags = f"--nx 700 --ny 600 --rtol 0 --checkpoint {self.checkpoint}"

        def frozen_in_a_write(processes):
            for process in processes:
                os.kill(process, signal.SIGSTOP)
            programs.wait_until(
                lambda: all(") T " in Path(f"/proc/{each}/stat").read_text() for each in processes)
            )
            found = self.checkpoint.exists() and any(
                part.stat().st_size for part in self.folder.glob("*.part")
            )
            for process in processes:
                os.kill(process, signal.SIGKILL if found else signal.SIGCONT)
            return found

        def kill(processes):
            programs.wait_until(lambda: frozen_in_a_write(processes))

        done = launch(
            0, "halocline-jacobi", *flags.split(), "--checkpoint-every", 1, "--iters", 1e9, meanwhile=kill
        )
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual(len(os.listdir(self.folder)), 3)  # with the part and the lock
        saved = self.saved_iteration()
        with open(f"{self.checkpoint}.1-0.part", "w") as living:
            fcntl.flock(living, fcntl.LOCK_EX)
            report, field, _ = solve(2, f"{flags} --iters {saved + 5}")
        self.assertEqual(report["resumed_at"], saved)
        self.assert_same_bits(field, reference.poisson(700, 600, np.float64, saved + 5)[0])
        self.assertEqual(sorted(os.listdir(self.folder)), ["checkpoint", "checkpoint.1-0.part"])


class Format(WithCheckpoint):
    def test_version_1_goes_on(self):
        shutil.copy(FIXTURE, self.checkpoint)
        report, field, norms = solve(
            2, FIXTURE_FLAGS, *self.files(**FIXTURE_PROBLEM), "--checkpoint", self.checkpoint
        )
        self.assertEqual((report["resumed_at"], report["converged"]), (25, True))
        given = {"rhs": FIXTURE_PROBLEM["rhs"], "start": start_of(FIXTURE_PROBLEM), "size": (2, 0.5)}
        expected = reference.poisson(13, 9, np.float64, report["iterations"], **given)
        self.assert_same_bits(field, expected[0])
        np.testing.assert_allclose(norms, expected[1], rtol=1e-12)

    def test_either_version_goes_on_with_an_offset(self):
        def check(name):
            shutil.copy(FIXTURE.with_name(name), self.folder)
            files = self.files(name, **RAISED_PROBLEM)
            report, field, _ = solve(2, FIXTURE_FLAGS, *files, "--checkpoint", self.folder / name)
            whole, expected, _ = solve(0, FIXTURE_FLAGS, *files)
            self.assertEqual((report["resumed_at"], report["iterations"]), (25, whole["iterations"]))
            given = {"rhs": FIXTURE_PROBLEM["rhs"], "start": start_of(RAISED_PROBLEM), "size": (2, 0.5)}
            plain, _ = reference.poisson(13, 9, np.float64, report["iterations"], **given)
            np.testing.assert_allclose(field, plain, rtol=1e-14)
            if name == "checkpoint-2":
                self.assert_same_bits(field, expected)

        self.each([("checkpoint-1-offset",), ("checkpoint-2",)], check)

    def test_version_2_knows_its_output(self):
        shutil.copy(FIXTURE.with_name("checkpoint-2"), self.checkpoint)
        _, output, _ = solve(0, f"{FIXTURE_FLAGS} --iters 25", *self.files(**RAISED_PROBLEM))
        files = self.files(**RAISED_PROBLEM | {"initial": output})
        self.assertEqual(
            solve(0, FIXTURE_FLAGS, *files, "--checkpoint", self.checkpoint)[0]["resumed_at"], 25
        )

    def test_a_file_that_cannot_serve_is_refused_and_kept(self):
        whole, files = FIXTURE.read_bytes(), self.files(**FIXTURE_PROBLEM)

        def flipped(at):
            return whole[:at] + bytes([whole[at] ^ 3]) + whole[at + 1 :]

        def check(contents, arguments, cause):
            path = self.folder / f"{cause} {len(contents)}"
            path.write_bytes(contents)
            self.refused(0, [*FIXTURE_FLAGS.split()[3:], *arguments, "--checkpoint", path], cause)
            self.assertEqual(path.read_bytes(), contents)

        same = ["--size", 2, 0.5, *files]
        other = self.files("other", rhs=FIXTURE_PROBLEM["rhs"][::-1])
        cases = [
            (b"", same, "is not a checkpoint"),
            (flipped(17), same, "format version 769"),
            (flipped(16), same, "checksum of its header"),
            (whole[:100], same, "ends inside its header"),
            (whole[:-1], same, "is truncated"),
            (whole + b"\n", same, "it is too long"),
            (flipped(112), same, "checksum of its header"),
            (flipped(500), same, "checksum of its values"),
            (flipped(len(whole) - 9), same, "checksum of its norms"),
            (whole, files, "with --size 2 0.5"),
            (whole, ["--nx", 9, "--ny", 13], "with --nx 13 --ny 9"),
            (whole, [*same, "--precision", "float"], "with --precision double"),
            (whole, [*same, "--method", "multigrid"], "with --method jacobi"),
            (whole, [*same[:3], *other, *files[2:]], "with other values in --rhs"),
            (whole, same[:-2], "with --initial"),
            (whole, [*same[:-2], *self.files("new", initial=FIXTURE_PROBLEM["rhs"])], "run's first guess"),
            (whole, [*same, "--iters", 24], "past --iters 24; give at least --iters 25"),
        ]
        self.each(cases, check)


if __name__ == "__main__":
    unittest.main()
