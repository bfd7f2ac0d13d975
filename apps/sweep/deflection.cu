#include "deflection.hpp"

#include <halocline/core/for_each.hpp>

namespace sweep {

void compute_rows(halocline::Device device, halocline::Stream stream, const Table& table,
                  std::int64_t first_row, halocline::Span<double> angles) {
  constexpr double gravitational_constant = 6.67430e-11;
  constexpr double speed_of_light = 299792458;
  constexpr double factor = 4 * gravitational_constant / (speed_of_light * speed_of_light);
  const std::int64_t columns = table.impacts.count;
  const std::int64_t rows = static_cast<std::int64_t>(angles.size()) / columns;
  const double mass_step = table.masses.step();
  const double impact_step = table.impacts.step();
  halocline::for_each(device, stream, halocline::Box<2>{{0, 0}, {rows, columns}},
                      [=] HALOCLINE_HOST_DEVICE(std::int64_t row, std::int64_t column) {
                        const double mass =
                            table.masses.first + static_cast<double>(first_row + row) * mass_step;
                        const double impact = table.impacts.first + static_cast<double>(column) * impact_step;
                        angles.data()[row * columns + column] = factor * mass / impact;
                      });
}

}  // namespace sweep
