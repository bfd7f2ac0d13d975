// With HALOCLINE_COMPILED, the set-up of grids, fields and halos is instantiated once, in library.cpp.
#pragma once

#include <halocline/detail/grid/field_layout.hpp>
#include <halocline/detail/grid/halo_fields.hpp>

#ifdef HALOCLINE_COMPILING
#define HALOCLINE_INSTANCE template
#else
#define HALOCLINE_INSTANCE extern template
#endif

#define HALOCLINE_GRID_INSTANCES(N)                                                                         \
  HALOCLINE_INSTANCE std::string to_string(const Index<N>&);                                                \
  HALOCLINE_INSTANCE std::string to_string(const Box<N>&);                                                  \
  HALOCLINE_INSTANCE std::string detail::describe(const GridOptions<N>&);                                   \
  HALOCLINE_INSTANCE class detail::Decomposition<N>;                                                        \
  HALOCLINE_INSTANCE class Grid<N>;                                                                         \
  HALOCLINE_INSTANCE Index<N> detail::strides_in(const ArrayShape<N>&, const Box<N>&, Order, std::int64_t); \
  HALOCLINE_INSTANCE detail::PaddedArray<N> detail::pad_rows(const Box<N>&, Order, std::size_t,             \
                                                             std::size_t);                                  \
  HALOCLINE_INSTANCE detail::PlanSpec detail::describe_halo(const Grid<N>&,                                 \
                                                            const std::vector<FieldArray<(N)>>&)

#if defined(HALOCLINE_COMPILED) || defined(HALOCLINE_COMPILING)
namespace halocline {
/// @cond
HALOCLINE_GRID_INSTANCES(1);
HALOCLINE_GRID_INSTANCES(2);
HALOCLINE_GRID_INSTANCES(3);
/// @endcond
}  // namespace halocline
#endif

#undef HALOCLINE_GRID_INSTANCES
#undef HALOCLINE_INSTANCE
