"""Bad input gives one message with the cause, a plain failure status, and no file."""

import os
import signal
import socket
import subprocess
import unittest

import programs
from water_runs import Box, WaterTest, launch, relative_rms


def positions_in(path):
    return [[float(word) for word in line[20:].split()[:3]] for line in path.read_text().splitlines()[2:-1]]


class CommandLine(WaterTest):
    def refused(self, ranks, arguments, *words):
        output = self.folder / "out.gro"
        done = launch(ranks, "--json", "--output", output, *arguments)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(done.stdout, "")
        messages = [line for line in done.stderr.splitlines() if line.startswith("halocline-pp-pme: error")]
        self.assertEqual(len(messages), 1, done.stderr)
        for word in words:
            self.assertIn(word, messages[0])
        self.assertFalse(output.exists())

    def edited(self, edit):
        path = self.folder / "edited.gro"
        path.write_text(edit(Box("small").gro.read_text()))
        return ["--input", path]

    def test_truncated_file(self):
        self.refused(
            3, ["--npme", 1, *self.edited(lambda text: text[:50000])], "edited.gro:727:", "truncated"
        )

    def test_cut_off_too_long(self):
        self.refused(2, ["--input", Box("small").gro, "--rcoulomb", 1.3], "small.gro:1533:", "cut-off")

    def test_too_many_pme_ranks(self):
        self.refused(3, ["--input", Box("small").gro, "--npme", 2], "--npme", "0 to 1")

    def test_too_many_atoms(self):
        self.refused(1, ["--input", Box("small").gro, "--replicate", 100, 100, 100], "limit")

    def test_transport_that_cannot_run(self):
        arguments = ["--input", Box("small").gro, "--npme", 1, "--device", "cpu", "--transport", "nccl"]
        self.refused(3, arguments, "nccl", "CPU")

    def test_molecules_on_top_of_each_other(self):
        def doubled(text):
            lines = text.splitlines(keepends=True)
            return "".join(lines[:5] + lines[2:5] + lines[8:])

        self.refused(3, ["--npme", 1, *self.edited(doubled)], "overlap")

    def test_a_straight_molecule(self):
        def straightened(text):
            lines = text.splitlines(keepends=True)
            for number, x in zip((5, 6, 7), (1.0, 1.1, 0.9), strict=True):
                lines[number] = f"{lines[number][:20]}{x:8.3f}{1:8.3f}{1:8.3f}{lines[number][44:]}"
            return "".join(lines)

        self.refused(2, [*self.edited(straightened), "--steps", 1], "edited.gro:6:", "one line")

    def test_a_very_fast_molecule_is_written_and_read_again(self):
        def hurled(text):
            lines = text.splitlines(keepends=True)
            lines[2:5] = [f"{line[:44]}{-150:8.2f}{0:8.4f}{0:8.4f}\n" for line in lines[2:5]]
            return "".join(lines)

        saved = self.folder / "saved.gro"
        flags = ["--steps", 1, "--dt", 1e-6]
        first = self.report(2, 0, *self.edited(hurled), *flags, "--output", saved)
        second = self.report(1, 0, "--input", saved, *flags)
        self.assertAlmostEqual(second["kinetic"] / first["kinetic"], 1, places=4)

    def test_the_default_grid_follows_a_short_cut_off(self):
        box = Box("small")
        for cutoff in (0.7, 0.5, 0.3):
            report = self.report(1, 0, "--input", box.gro, "--rcoulomb", cutoff)
            self.assertAlmostEqual(report["coulomb_total"] / box["total"], 1, delta=3e-4)

    def test_dynamics_that_blow_up(self):
        arguments = [*Box("ortho").arguments(), "--npme", 1, "--steps", 200, "--energies-every", 200]
        self.refused(3, [*arguments, "--dt", 0.01, "--temperature", 1000], "at step", "not finite", "--dt")

    def test_lists_are_rebuilt_before_they_miss_a_pair(self):
        arguments = [*Box("small").arguments(), "--steps", 40]
        always = self.run_water(1, 0, *arguments, "--repartition-every", 1)
        self.assertEqual(always["rebuilds"], 39)
        rebuilds = []
        for skin in (0.12, 0.02):
            report = self.run_water(2, 1, *arguments, "--repartition-every", 80, "--skin", skin)
            self.assertLess(relative_rms(report["forces"], always["forces"]), 1e-4)
            rebuilds.append(report["rebuilds"])
        self.assertTrue(1 <= rebuilds[0] <= 2 and 8 <= rebuilds[1] <= 13, rebuilds)

    def test_temperature_beside_the_velocities_of_the_file(self):
        self.refused(
            2,
            ["--input", Box("small").gro, "--steps", 1, "--temperature", 350],
            "--temperature",
            "has its own",
        )

    def test_missing_velocities_are_zeros(self):
        def kinetic_energy(padding):
            def solvated(text):
                lines = text.splitlines()
                return "\n".join(
                    [*lines[:302], *(line[:44] + padding for line in lines[302:-1]), lines[-1], ""]
                )

            return self.report(2, 0, *self.edited(solvated), "--steps", 1)["kinetic"]

        self.assertAlmostEqual(kinetic_energy("") / kinetic_energy(3 * "  0.0000"), 1, places=5)

    def test_beside_json_only_whole_lines_are_written(self):
        launch(1, *Box("small").arguments())  # which skips all tests if the program cannot run
        # Such a socket keeps the writes apart.
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [programs.program("halocline-pp-pme"), *Box("small").arguments(), "--json"]
        with ours, subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=theirs) as job:
            theirs.close()
            writes = list(iter(lambda: ours.recv(1 << 16), b""))
        self.assertEqual(job.returncode, 0)
        self.assertIn(b"PME spread", b"".join(writes))
        self.assertEqual([each for each in writes if not each.endswith(b"\n")], [])

    def test_table_sets_communication_apart(self):
        done = launch(3, *Box("small").arguments(), "--npme", 1, "--steps", 12, "--repartition-every", 5)
        self.assertEqual(done.returncode, 0, done.stderr)
        compute, communication = done.stdout.split("\nCompute")[1].split("\nCommunication")
        for row in ("Short-range forces", "PME FFTs", "pair search"):
            self.assertIn(row, compute)
        for row in ("Coordinate halo", "Force halo", "Wait for PME forces", "Migration"):
            self.assertIn(row, communication)


class Overwriting(WaterTest):
    def setUp(self):
        super().setUp()
        self.water = Box("small").gro.read_text()
        self.input = self.folder / "in.gro"
        self.input.write_text(self.water)

    def refused(self, arguments, cause):
        before = {file: file.read_text() for file in self.folder.iterdir()}
        done = launch(2, "--input", self.input, *arguments)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(cause, done.stderr)
        self.assertEqual({file: file.read_text() for file in self.folder.iterdir()}, before)

    def test_forces_over_the_input(self):
        self.refused(["--forces", f"{self.folder}/./in.gro"], "--forces would overwrite the input")

    def test_forces_over_the_output(self):
        arguments = ["--output", self.folder / "new", "--forces", f"{self.folder}/./new"]
        self.refused(arguments, "--forces and --output name the same file")

    def test_single_point_over_the_input(self):
        self.refused(["--output", self.input], "--output would overwrite the input")

    def test_dynamics_over_a_trajectory(self):
        self.input.write_text(2 * self.water)
        self.refused(["--steps", 1, "--output", self.input], "more than its first frame")

    def test_a_second_job_in_place(self):
        in_place = ["--output", self.input, "--steps"]

        def intrude(processes):
            try:
                self.refused([*in_place, 1], "in use by another job")
            finally:
                os.kill(processes[0], signal.SIGTERM)

        launch(1, *Box("small").arguments())  # which skips all tests if the program cannot run
        done = launch(1, "--input", self.input, *in_place, 10**8, meanwhile=intrude)
        self.assertEqual((done.returncode, os.listdir(self.folder)), (143, ["in.gro"]))

    def test_dynamics_continues_in_place(self):
        self.input.write_text(self.water + "\n")
        for output in (self.folder / "next.gro", self.input):
            self.report(1, 0, "--input", self.input, "--steps", 2, "--output", output)
        found, expected = (positions_in(self.folder / name) for name in ("in.gro", "next.gro"))
        self.assertLess(relative_rms(found, expected), 1e-6)


if __name__ == "__main__":
    unittest.main()
