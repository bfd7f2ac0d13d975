// Spans of pointers and of containers.
#include <halocline/core/span.hpp>

#include "support/check.hpp"

#include <array>
#include <span>

namespace hc = halocline;

namespace release {
namespace {

static_assert(hc::Element<double> && hc::Element<std::array<float, 3>>);
static_assert(!hc::Element<int*> && !hc::Element<std::string>);

// Like a Thrust vector, whose data() is not a plain pointer.
struct Wrapping {
  struct Pointer {
    int* address;
    int* get() const { return address; }
  };
  int* first;
  Pointer data() const { return {first}; }
  std::size_t size() const { return 2; }
};

int sum(hc::Span<const int> values) {
  int total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += values[i];
  return total;
}

void run() {
  std::vector<int> values{1, 20, 300, 4000};
  const hc::Span deduced(values);
  const hc::Span constant(std::as_const(values));
  const hc::Span of_pointer(values.data(), 3);
  static_assert(std::is_same_v<decltype(deduced), const hc::Span<int>>);
  static_assert(std::is_same_v<decltype(constant), const hc::Span<const int>>);
  deduced[0] = 5;
  CHECK(constant.data() == values.data() && sum(of_pointer) == 325 && sum(deduced.subspan(1, 2)) == 320);
  CHECK(sum(values) == 4325 && sum({values.data(), 2}) == 25 && sum(std::span(values).last(1)) == 4000);
  CHECK(sum(std::vector{1, 2}) == 3 && sum(std::array{3, 4}) == 7 && sum(Wrapping{&values[2]}) == 4300);
  CHECK(sum({}) == 0 && hc::Span<int>().data() == nullptr);
  CHECK(throws<hc::UsageError>([&] { static_cast<void>(deduced.subspan(3, 2)); }));
}

const Program program("core/span.hpp", run);

}  // namespace
}  // namespace release
