// The arithmetic of nccl-device, which needs no GPU: how links are cut, and where plans lie in windows.
#include <halocline/detail/transport/nccl/device/parcels.hpp>
#include <halocline/detail/transport/nccl/device/window_range.hpp>

#include <random>

#include "support.hpp"

namespace testing {

TEST_CASE("Parcels carry each byte of a link once, and no task spans two", "[local]") {
  using hc::detail::ParcelLayout;
  std::mt19937 random(GENERATE(range(0U, 200U)));
  hc::detail::Vector<hc::detail::Copy> copies;
  for (auto left = random() % 6; left > 0; --left) {
    const std::int64_t near = std::int64_t{1} << (random() % 23);
    const auto bytes = std::max<std::int64_t>(0, near + static_cast<std::int64_t>(random() % 35) - 17);
    copies.push_back(whole_copy(hc::detail::Region::at(nullptr), {}, bytes));
  }
  const ParcelLayout layout(copies);
  std::int64_t unsent = 0;
  for (const hc::detail::Copy& copy : copies) unsent += copy.end;

  std::vector<int> tasks(static_cast<std::size_t>(layout.parcels()));
  std::int64_t end = 0;
  for (const auto& [copy, start, parcel] : layout.pieces()) {
    CHECK(start % 16 + copy.begin % 16 == 0);
    CHECK(start + copy.begin >= std::max(end, layout.begin_of(parcel)));
    end = start + copy.end;
    CHECK(end <= layout.begin_of(parcel) + layout.bytes_of(parcel));
    unsent -= copy.end - copy.begin;
    ++tasks.at(static_cast<std::size_t>(parcel));
  }
  CHECK(unsent == 0);
  CHECK(std::ranges::min(tasks) > 0);
  CHECK(layout.begin_of(layout.parcels() - 1) + layout.bytes_of(layout.parcels() - 1) <= layout.half_bytes());
  CHECK(ParcelLayout::flag_at(layout.parcels() - 1) + 8 <= layout.data_at());
}

TEST_CASE("A plan gets the first gap in the windows that holds it", "[local]") {
  using hc::detail::WindowRange;
  constexpr std::size_t length = 40;
  std::mt19937 random(GENERATE(range(0U, 20U)));
  const hc::detail::Vector<WindowRange> whole{{2, 0, length}, {5, 0, length}};
  hc::detail::Vector<WindowRange> taken;
  for (int round = 0; round < 60; ++round) {
    if (const std::size_t gone = random() % 16; gone < taken.size())
      taken.erase(&taken[gone], &taken[gone] + 1);
    std::string map = std::string(length, '.') + "|" + std::string(length, '.');
    const auto place_of = [](const WindowRange& range) {
      return static_cast<std::size_t>(range.offset) + (range.window == 5 ? length + 1 : 0);
    };
    for (const WindowRange& range : taken) std::fill_n(&map.at(place_of(range)), range.bytes, '#');
    const std::size_t bytes = 1 + random() % 20;
    const std::optional<WindowRange> gap = find_gap(whole, taken, static_cast<std::int64_t>(bytes));
    CHECK((gap ? place_of(*gap) : std::string::npos) == map.find(std::string(bytes, '.')));
    if (gap) taken.push_back(*gap);
  }
}

}  // namespace testing
