"""The options of a Field are applied or refused, and never dropped."""

import numpy as np
from support import IS_LAST, RANK, RANKS, Case, Mirror, comm, hc, zeros


class Options(Case):
    def setUp(self):
        self.grid = hc.Grid(comm, 4 * RANKS, halo=2, walls=True)

    def test_a_call_has_the_options_of_the_set_up_or_none(self):
        p, u = Mirror(np.arange(8.0) + 10 * RANK), Mirror(np.arange(8.0) + 10 * RANK)
        walls = [hc.Wall.mirror(-1)]
        fields = hc.Field(p.array, walls=hc.Wall.constant(7)), hc.Field(u.array, walls=walls, layers=1)
        halo = hc.Halo(self.grid, *fields)
        for option, first, second in (
            ("walls", *fields[::-1]),
            ("walls", hc.Field(p.array, walls=hc.Wall.constant(8)), u.array),
            ("walls", hc.Field(p.array, layers=0), u.array),
            ("layers", p.array, hc.Field(u.array, walls=walls, layers=2)),
            ("stagger", hc.Field(p.array, stagger=[True]), u.array),
        ):
            with self.refused(hc.UsageError, f"was made with another value of `{option}`"):
                halo.exchange(first, second)
        halo.exchange(*fields)
        halo.exchange(hc.Field(p.array), hc.Field(u.array, walls=[(walls[0], walls[0])], layers=1))
        if RANK == 0:
            self.assert_equal([p.read()[:2], u.read()[:2]], [[7, 7], [0, -2]])

    def test_components_that_the_plan_found(self):
        u = zeros((8, 3))
        halo = hc.Halo(self.grid, u)
        halo.exchange(hc.Field(u, components="last"))
        with self.refused(hc.UsageError, "another value of `components`"):
            halo.exchange(hc.Field(u, components="first"))

    def test_plans_whose_arrays_have_none(self):
        u = zeros(8)
        field = hc.Field(u, layers=1)
        with self.refused(hc.SetupError, "a message takes no options"):
            hc.Transfer(comm, [hc.send(field if IS_LAST else u, RANK)])
        with self.refused(hc.SetupError, "an AllReduce takes no options"):
            hc.AllReduce(comm, field)
        with self.refused(hc.UsageError, "was given options for array 0"):
            hc.AllReduce(comm, u).run(field)

    def test_a_constant_lies_in_the_range_of_its_type(self):
        for dtype, value in ((np.float32, 1e40), (np.complex64, -1e40), (np.float32, 1e-60), (np.uint8, 256)):
            with self.refused(hc.SetupError, "is no value of"):
                hc.Halo(self.grid, hc.Field(zeros(8, dtype), walls=hc.Wall.constant(value)))
        for value in (0.1, -np.inf, np.nan):
            u = Mirror(np.zeros(8, np.float32))
            field = hc.Field(u.array, walls=hc.Wall.constant(value))
            hc.Halo(self.grid, field).exchange(field)
            self.assert_equal(u.read()[0], np.float32(value if RANK == 0 else 0))
