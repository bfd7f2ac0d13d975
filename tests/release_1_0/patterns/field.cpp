// Fields in the library's memory and in the user's.
#include <halocline/patterns/field.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

#include <span>

namespace hc = halocline;

namespace release {
namespace {

using Field = hc::Field<double, 2>;

// Each rank has 4 x 5 cells, and 6 x 7 with its ghosts.
constexpr std::size_t cells = 42;

hc::Grid<2> strips(const hc::Communicator& comm) {
  return {comm, {.cells = {4 * comm.size(), 5}, .ranks = {comm.size(), 1}}};
}

void use_own_memory(const hc::Communicator& comm) {
  const hc::Grid<2> grid = strips(comm);
  Field plain(grid);
  Field padded(grid, {.row_alignment = 128});
  Field listed(grid, hc::FieldOptions{64});
  for (int local = 0; local < comm.local_size(); ++local) {
    const hc::View<double, 2> view = plain.view(local);
    const hc::Span<double> span = plain.span(local);
    CHECK(view.box() == grid.ghosted_box(local) && view.strides() == hc::Index<2>(7, 1));
    CHECK(span.data() == plain.data(local) &&
          download(span.data(), span.size()) == std::vector<double>(cells));
    CHECK(reinterpret_cast<std::uintptr_t>(&padded.view(local)(1, 0)) % 128 == 0);
    CHECK(reinterpret_cast<std::uintptr_t>(&listed.view(local)(3, 0)) % 64 == 0);
  }
  const double* address = plain.data(0);
  std::swap(plain, padded);
  listed = std::move(padded);
  const Field moved = std::move(listed);
  const hc::View<const double, 2> view = moved.view(0);
  const hc::Span<const double> span = moved.span(0);
  CHECK(moved.data(0) == address && view.data() == address && span.size() == cells);
}

void use_users_memory(const hc::Communicator& comm) {
  const hc::Grid<2> grid = strips(comm);
  hc::Buffer<double> buffer(comm.device(), cells);
  hc::Buffer<double> wide(comm.device(), 60);
  const auto expect = [](const Field& field, const double* first, const hc::Index<2>& strides) {
    CHECK(field.data() == first && field.span().data() == first && field.view().strides() == strides);
  };
  expect(Field(grid, buffer), buffer.data(), {7, 1});
  expect(Field(grid, buffer.data()), buffer.data(), {7, 1});
  expect(Field(grid, buffer.span()), buffer.data(), {7, 1});
  expect(Field(grid, std::span(buffer.data(), cells)), buffer.data(), {7, 1});
  expect(Field(grid, wide.data(), {1, 8}), wide.data(), {1, 8});
  expect(Field(grid, hc::pitched(wide.data(), 80)), wide.data(), {10, 1});
  expect(Field(grid, hc::FieldMemory<double, 2>(wide.data(), {9, 1})), wide.data(), {9, 1});
}

void run() {
  CHECK(hc::FieldOptions().row_alignment == 0);
  for (const Job& job : jobs()) use_own_memory(job.comm);
  use_users_memory(jobs().front().comm);

  const hc::Communicator pair(MPI_COMM_SELF, {.devices = {hc::Device::cpu(), hc::Device::cpu()}});
  std::vector<double> first = data_of<double>(0, cells, 0);
  std::vector<double> second = data_of<double>(1, cells, 0);
  Field both(strips(pair), {first, second});
  CHECK(both.view(0)(0, 0) == datum(0, 8, 0) && both.view(1)(1, 2) == datum(1, 17, 0));
}

const Program program("patterns/field.hpp", run);

}  // namespace
}  // namespace release
