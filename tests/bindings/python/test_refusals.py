"""Wrong arrays and arguments. At set-up only the last rank is wrong, but all are told."""

import unittest

import numpy as np
from support import IS_LAST, LIBRARY, Case, CudaArray, Mirror, comm, hc, xp, zeros


class Described:
    def __init__(self, **interface):
        self.__cuda_array_interface__ = {"shape": (1,), "typestr": "<f8", "data": (256, False)} | interface


class Refusals(Case):
    def setUp(self):
        self.grid = hc.Grid(comm, (12, 6), periodic=True)
        self.good = zeros(self.grid.shape)
        self.halo = hc.Halo(self.grid, self.good)

    def expect_wrong(self, bad, words, later=None):
        with self.refused(hc.SetupError, words):
            hc.Halo(self.grid, bad if IS_LAST else self.good)
        with self.refused(hc.UsageError, later or words):
            self.halo.exchange(bad)
        self.halo.exchange(self.good)

    def test_what_is_no_array(self):
        for bad in (None, [1.0], 3, "text", hc.Field(hc.Field(self.good))):
            self.expect_wrong(bad, "is no array")
        self.expect_wrong(np.zeros(3, ">f8"), "byte order")
        self.expect_wrong(np.zeros(3, "f8,f8"), "an array's type is")
        self.expect_wrong(np.zeros(3, object), "an array's type is")
        self.expect_wrong(np.zeros(3, np.longdouble), "an array's type is")
        self.expect_wrong(np.zeros(3, "datetime64[s]"), "cannot use this ndarray as an array")
        self.expect_wrong(np.zeros([1] * 8), "at most 7")
        self.expect_wrong(Described(shape=[1]), "describes itself wrongly")
        self.expect_wrong(Described(strides=(8, 8)), "describes itself wrongly")
        self.expect_wrong(Described(mask=1), "cannot have a mask")

    def test_wrong_shape_type_and_strides(self):
        self.expect_wrong(
            zeros((40, 3)), "has the shape (40, 3), but needs", "but was given (40, 3) x double"
        )
        narrow, turned = zeros(self.grid.shape, np.float32), Mirror(np.zeros(self.grid.shape, order="F"))
        with self.refused(hc.UsageError, "x float with"):
            self.halo.exchange(narrow)
        with self.refused(hc.UsageError, "with the strides (1, "):
            self.halo.exchange(turned.array)
        with self.refused(hc.UsageError, "made for 1 arrays, but was given 2"):
            self.halo.exchange(self.good, self.good)

    def test_wrong_place(self):
        if comm.gpu is None:
            self.expect_wrong(Described(), "is in GPU memory, but its communicator's rank runs on the CPU")
        else:
            self.expect_wrong(
                np.zeros(self.grid.shape), 'for host memory, plan on Communicator(device="cpu")'
            )

    @unittest.skipUnless(LIBRARY == "numpy", "it is about NumPy")
    def test_numpy(self):
        frozen = np.zeros(self.grid.shape)
        frozen.flags.writeable = False
        self.expect_wrong(frozen, "read-only")
        self.expect_wrong(np.ma.zeros(self.grid.shape), "cannot have a mask")
        self.expect_wrong(np.zeros(self.grid.shape)[::-1], "must be positive", "with the strides (-")
        self.expect_wrong(np.zeros(self.grid.shape, "f8,f4")["f0"], "is no multiple of")
        self.expect_wrong(
            np.lib.stride_tricks.as_strided(np.zeros(1), self.grid.shape, (0, 0)), "overlap", "(0, 0)"
        )

    @unittest.skipUnless(LIBRARY == "torch", "it is about PyTorch")
    def test_torch(self):
        self.expect_wrong(self.good.clone().requires_grad_(), "requires a gradient")
        self.expect_wrong(self.good.to("meta"), "must be on the CPU or on a CUDA device")
        self.expect_wrong(self.good.to_sparse(), "Tensor as an array")
        self.expect_wrong(self.good.to(xp.complex128).conj(), "does not hold its values")
        self.expect_wrong(self.good.to(xp.complex128).conj().imag, "does not hold its values")

    @unittest.skipUnless(LIBRARY == "numpy", "it is about NumPy")
    def test_a_masked_array_travels_as_its_error_says(self):
        whole = np.ma.masked_where(np.arange(72).reshape(12, 6) % 5 == 0, np.arange(72.0).reshape(12, 6))
        grid = hc.Grid(comm, whole.shape, periodic=True, corners=True)
        a = np.ma.zeros(grid.shape)
        a[grid.local] = whole[grid.owned]
        a.mask = np.ma.getmaskarray(a)
        hc.Halo(grid, a.data, a.mask).exchange(a.data, a.mask)
        rows, columns = (np.arange(each.start - 1, each.stop + 1) for each in grid.owned)
        self.assert_equal(a.filled(-1), whole.filled(-1)[np.ix_(rows % 12, columns % 6)])

    @unittest.skipUnless(LIBRARY == "cuda", "it is about the bare CUDA array interface")
    def test_cuda_interface(self):
        interface = self.good.interface
        self.expect_wrong(
            Described(**interface | {"data": (interface["data"][0], True), "stream": 1}), "read-only"
        )
        with self.refused(hc.UsageError, "does not say which stream"):
            self.halo.exchange(Described(**interface))
        self.halo.exchange(Described(**interface), stream=0)
        other = zeros(self.grid.shape)
        with self.refused(hc.UsageError, "different current streams"):
            hc.Halo(self.grid, self.good, other).exchange(
                self.good, Described(**other.interface | {"stream": 2})
            )
        self.assertIsNone(CudaArray.stream)

    def test_what_only_looks_like_a_flag_or_an_index(self):
        with self.refused(hc.SetupError, "periodic is 'no'"):
            hc.Grid(comm, (12, 6), periodic="no")
        with self.refused(hc.SetupError, "corners is (False, False)"):
            hc.Grid(comm, (12, 6), corners=(False, False))
        with self.refused(hc.SetupError, "not a mask"):
            hc.IndexMap.from_sends(comm, 2, [hc.IndexList(comm.rank, [True, False])])

    def test_errors_describe_an_array_as_its_owner_would(self):
        with self.refused(hc.SetupError, "not a mask"):
            hc.IndexMap.from_sends(comm, 2, [hc.IndexList(comm.rank, np.array([True, False]))])
        with self.refused(hc.SetupError, "not (2, 1) x double with the strides (1, any)"):
            hc.IndexMap.from_ids(comm, np.zeros((2, 1)), [])
        with self.refused(hc.SetupError, "an all-reduce needs floating-point numbers"):
            hc.AllReduce(comm, zeros(2, bool))
        with self.assertRaisesRegex(hc.SetupError, r"not \(1\) x double(?! with)"):
            hc.IndexMap.from_ids(comm, np.array([0.5]), [])

    def test_wrong_arguments(self):
        for options, words in (
            ({"periodic": (True,)}, "periodic has 1 entries, but the grid has 2 axes"),
            ({"halo": 1.5}, "must be an integer"),
            ({"halo": (1, (1, 2, 3))}, "or a pair"),
            ({"order": "K"}, "order is 'K'"),
            ({"owned": (slice(0, 4, 2), slice(None))}, "without a step"),
        ):
            with self.refused(hc.SetupError, words):
                hc.Grid(comm, (12, 6), **(options if IS_LAST else {}))
        with self.refused(hc.SetupError, "a plan's keyword is 'revers'"):
            hc.Halo(self.grid, self.good, revers=True)
        with self.refused(hc.SetupError, "pigeon"):
            hc.Halo(self.grid, self.good, transport="pigeon")
        with self.refused(hc.UsageError, "grid must be a halocline.Grid"):
            hc.Halo(self.good)
        with self.refused(hc.UsageError, "op is 'mean'"):
            self.halo.accumulate(self.good, op="mean")
        with self.refused(hc.UsageError, "a stream is one of CuPy or PyTorch"):
            self.halo.exchange(self.good, stream="fast")
        with self.refused(hc.UsageError, "must be one of mpi4py"):
            hc.Communicator(0)
        with self.refused(hc.SetupError, "ZeroDivisionError"), comm.collectively():
            _ = 1 / (not IS_LAST)
        self.halo.close()
        with self.refused(hc.UsageError, "has been freed"):
            self.halo.exchange(self.good)
