"""Single points against GROMACS."""

import unittest

from water_runs import Box, WaterTest

LAYOUTS = [(1, 0), (3, 1), (7, 1), (4, 2)]


class Layouts(WaterTest):
    """Gets a test for each box and layout below, so that each can be started alone."""


def add_layout(name, pp, pme):
    def test(self):
        self.check_against_gromacs(Box(name), pp, pme)

    setattr(Layouts, f"test_{name}_{pp}_{pme}", test)


for box_name in ("small", "ortho"):
    for layout in LAYOUTS:
        add_layout(box_name, *layout)


class Options(WaterTest):
    def test_pp_ranks_share_the_mesh(self):
        self.check_against_gromacs(Box("small"), 3, 0, copies=(2, 1, 3))

    def test_pme_last_with_uneven_blocks_and_no_pipeline(self):
        self.check_against_gromacs(Box("small"), 3, 2, "--order", "pme-last", "--no-pipeline")

    def test_ranks_without_molecules(self):
        lines = Box("small").gro.read_text().splitlines()
        few = self.folder / "few.gro"
        few.write_text("\n".join([lines[0], "6", *lines[2:8], lines[-1], ""]))
        one, many = (self.run_water(*ranks, "--input", few, "--steps", 25) for ranks in [(1, 0), (4, 2)])
        self.assertAlmostEqual(one["energy_end"], many["energy_end"], delta=1e-2)
        for alone, shared in zip(one["forces"], many["forces"], strict=True):
            for a, b in zip(alone, shared, strict=True):
                self.assertAlmostEqual(a, b, delta=0.05)


if __name__ == "__main__":
    unittest.main()
