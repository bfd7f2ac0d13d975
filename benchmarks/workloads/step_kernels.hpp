// The steps that are written on Halocline, for `count` fields and a stencil of `width`.
#pragma once

#include <halocline/grid/halo.hpp>

#include "by_hand/stencil.hpp"

#include <functional>

namespace halocline::bench {

template <std::size_t count, int width>
struct StepKernels {
  using Fields = std::array<Field<double, 3>, count>;

  static void update(Halo& halo, Stream stream, const Fields& from, Fields& to, const Weights& weights);
  static void for_each(Device device, Stream stream, const Box<3>& box, const Fields& from, Fields& to,
                       const Weights& weights);
  static void for_each(Device device, Stream stream, const std::vector<Box<3>>& boxes, const Fields& from,
                       Fields& to, const Weights& weights);
};

/// The step of four fields with a function that reads through View::around.
void step_around(Halo& halo, Stream stream, const StepKernels<4, 2>::Fields& from,
                 StepKernels<4, 2>::Fields& to, const Weights& weights);

/// The step of four fields with a function that indexes them as the plain kernel does. Without `halo` it only
/// computes.
void step_by_offsets(Halo* halo, const Grid<3>& grid, Stream stream, const StepKernels<4, 2>::Fields& from,
                     StepKernels<4, 2>::Fields& to, const Weights& weights);

/// Collective. The hand-written kernel for one field, as a HaloKernel.
using OwnKernel = std::function<void(Stream, const Field<double, 3>& from, Field<double, 3>& to)>;
OwnKernel own_kernel(const Halo& halo, const Index<3>& cells, const Weights& weights);

}  // namespace halocline::bench
