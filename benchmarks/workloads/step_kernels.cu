#include "workloads/step_kernels.hpp"

#include <halocline/grid/halo_kernel.hpp>

#ifdef __CUDACC__
#include "by_hand/step_block.cuh"
#endif

namespace halocline::bench {
namespace {

template <std::size_t count, int width, bool is_around = false>
struct NextValues {
  View<const double, 3> from[count];
  Weights weights;

  NextValues(const std::array<Field<double, 3>, count>& fields, const Weights& given) : weights(given) {
    for (std::size_t field = 0; field < count; ++field) from[field] = fields[field].view();
  }

  HALOCLINE_HOST_DEVICE double of(int field, std::int64_t z, std::int64_t y, std::int64_t x) const {
    if constexpr (is_around) {
      return stencil<width>(weights, from[field].around(z, y, x));
    } else {
      return stencil<width>(weights,
                            [&](int dz, int dy, int dx) { return from[field](z + dz, y + dy, x + dx); });
    }
  }

  HALOCLINE_HOST_DEVICE auto operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    if constexpr (count == 1) {
      return values(of(0, z, y, x));
    } else {
      return values(of(0, z, y, x), of(1, z, y, x), of(2, z, y, x), of(3, z, y, x));
    }
  }
};

template <std::size_t count, int width>
struct StoreValues {
  NextValues<count, width> next;
  View<double, 3> to[count];

  StoreValues(const std::array<Field<double, 3>, count>& from, std::array<Field<double, 3>, count>& fields,
              const Weights& weights)
      : next(from, weights) {
    for (std::size_t field = 0; field < count; ++field) to[field] = fields[field].view();
  }

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    const auto computed = next(z, y, x);
    to[0](z, y, x) = computed.template get<0>();
    if constexpr (count > 1) {
      to[1](z, y, x) = computed.template get<1>();
      to[2](z, y, x) = computed.template get<2>();
      to[3](z, y, x) = computed.template get<3>();
    }
  }
};

// Fields of one grid have the same strides, so one offset of 32 bits serves them all.
struct NextByOffset {
  const double* from[4];
  int plane;
  int row;
  Weights weights;

  [[nodiscard]] HALOCLINE_HOST_DEVICE int offset(std::int64_t z, std::int64_t y, std::int64_t x) const {
    return static_cast<int>(z) * plane + static_cast<int>(y) * row + static_cast<int>(x);
  }

  HALOCLINE_HOST_DEVICE double of(int field, int at) const {
    return stencil<2>(
        weights, [&](int dz, int dy, int dx) { return (from[field] + (at + dz * plane + dy * row))[dx]; });
  }

  HALOCLINE_HOST_DEVICE auto operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    const int at = offset(z, y, x);
    return values(of(0, at), of(1, at), of(2, at), of(3, at));
  }
};

struct StoreByOffset {
  NextByOffset next;
  double* to[4];

  HALOCLINE_HOST_DEVICE void operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    const auto computed = next(z, y, x);
    const int at = next.offset(z, y, x);
    to[0][at] = computed.get<0>();
    to[1][at] = computed.get<1>();
    to[2][at] = computed.get<2>();
    to[3][at] = computed.get<3>();
  }
};

#ifdef __CUDACC__
__global__ void own_step(DeviceHalo<3, double> halo, const double* __restrict__ in, double* __restrict__ out,
                         int n, Weights weights) {
  double computed[step_rows];
  Index<3> last;
  int rows = 0;
  step_cells<1>(
      n, weights, [&](int position, bool) { return in[position]; },
      [&](int z, int y, int x, int position, double value) {
        out[position] = computed[rows++] = value;
        last = {z, y, x};
      });
  // After all the loads, which its branches would otherwise hold up.
#pragma unroll
  for (int row = 0; row < step_rows; ++row)
    halo.deliver({last[0], last[1] - (step_rows - 1) + row, last[2]}, computed[row]);
  halo.signal();
  halo.wait();
}
#endif

}  // namespace

template <std::size_t count, int width>
void StepKernels<count, width>::update(Halo& halo, Stream stream, const Fields& from, Fields& to,
                                       const Weights& weights) {
  const NextValues<count, width> next(from, weights);
  std::apply([&](auto&... field) { halo.update(stream, field..., next); }, to);
}

template <std::size_t count, int width>
void StepKernels<count, width>::for_each(Device device, Stream stream, const Box<3>& box, const Fields& from,
                                         Fields& to, const Weights& weights) {
  halocline::for_each(device, stream, box, StoreValues<count, width>(from, to, weights));
}

template <std::size_t count, int width>
void StepKernels<count, width>::for_each(Device device, Stream stream, const std::vector<Box<3>>& boxes,
                                         const Fields& from, Fields& to, const Weights& weights) {
  halocline::for_each(device, stream, boxes, StoreValues<count, width>(from, to, weights));
}

template struct StepKernels<1, 1>;
template struct StepKernels<4, 2>;

void step_around(Halo& halo, Stream stream, const StepKernels<4, 2>::Fields& from,
                 StepKernels<4, 2>::Fields& to, const Weights& weights) {
  halo.update(stream, to[0], to[1], to[2], to[3], NextValues<4, 2, true>(from, weights));
}

void step_by_offsets(Halo* halo, const Grid<3>& grid, Stream stream, const StepKernels<4, 2>::Fields& from,
                     StepKernels<4, 2>::Fields& to, const Weights& weights) {
  const Index<3> strides = from[0].view().strides();
  StoreByOffset store{{{}, static_cast<int>(strides[0]), static_cast<int>(strides[1]), weights}, {}};
  for (std::size_t field = 0; field < from.size(); ++field) {
    store.next.from[field] = &from[field].view()(0, 0, 0);
    store.to[field] = &to[field].view()(0, 0, 0);
  }
  if (halo == nullptr) return for_each(grid.comm().device(), stream, grid.local_box(), store);
  halo->update(stream, to[0], to[1], to[2], to[3], store.next);
}

OwnKernel own_kernel([[maybe_unused]] const Halo& halo, [[maybe_unused]] const Index<3>& cells,
                     [[maybe_unused]] const Weights& weights) {
#ifdef __CUDACC__
  const auto side = static_cast<int>(cells[2]);
  const HaloKernel kernel(halo, own_step, {.blocks = step_blocks(side, cells[0]), .threads = step_threads()});
  return [=](Stream stream, const Field<double, 3>& from, Field<double, 3>& to) {
    kernel.launch(stream, to, from.data(), to.data(), side, weights);
  };
#else
  throw SetupError("this program was built without CUDA");
#endif
}

}  // namespace halocline::bench
