// The library's own Vector and Map against those of the standard library, under seeded random operations.
#include <halocline/detail/core/map.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace testing::containers {

using halocline::detail::Map;
using halocline::detail::Vector;

// Each copy holds a share of `alive`, so a copy that is lost or destroyed twice shows in the count.
struct Counted {
  static inline const std::shared_ptr<int> alive = std::make_shared<int>();

  Counted() = default;
  explicit Counted(int number) : text(std::to_string(number) + std::string(number % 2 == 0 ? 0 : 40, '.')) {}
  bool operator==(const Counted& other) const { return text == other.text; }

  std::string text;
  std::shared_ptr<int> share = alive;
};

template <class T>
void change_both(std::mt19937& random, Vector<T>& ours, std::vector<T>& theirs) {
  const auto up_to = [&](std::size_t most) { return static_cast<std::ptrdiff_t>(random() % (most + 1)); };
  const T value(static_cast<int>(up_to(9)));
  const auto count = static_cast<std::size_t>(up_to(40));
  const std::ptrdiff_t last = up_to(theirs.size());
  const std::ptrdiff_t first = up_to(static_cast<std::size_t>(last));
  switch (up_to(10)) {
    case 0:
      ours.resize(count), theirs.resize(count);
      break;
    case 1:
      ours.assign(count, value), theirs.assign(count, value);
      break;
    case 2:
      REQUIRE(*ours.insert(ours.begin() + first, value) == *theirs.insert(theirs.begin() + first, value));
      break;
    case 3:
      ours.erase(ours.begin() + first, ours.begin() + last);
      theirs.erase(theirs.begin() + first, theirs.begin() + last);
      break;
    case 4:
      REQUIRE(ours.contains(value) == (std::ranges::count(theirs, value) > 0));
      REQUIRE(ours.erase(value) == std::erase(theirs, value));
      break;
    case 5:
      ours.append(Vector<T>(count, value)), theirs.insert(theirs.end(), count, value);
      break;
    case 6:
      // An element of its own, which growing moves away.
      for (std::size_t i = 0; i < count && !theirs.empty(); ++i)
        ours.push_back(ours[i]), theirs.push_back(theirs[i]);
      break;
    case 7:
      if (!theirs.empty()) ours.pop_back(), theirs.pop_back();
      break;
    case 8: {
      Vector<T> other(count, value);
      other = ours;
      REQUIRE(other == ours);
      ours = std::move(other);
      break;
    }
    case 9:
      ours = theirs;
      break;
    default:
      ours.emplace_back(value), theirs.emplace_back(value);
  }
}

TEMPLATE_TEST_CASE("A Vector holds what a std::vector does", "[local]", int, Counted) {
  std::mt19937 random(7);
  for (int round = 0; round < 100; ++round) {
    Vector<TestType> ours;
    std::vector<TestType> theirs;
    for (int step = 0; step < 40; ++step) {
      change_both(random, ours, theirs);
      REQUIRE(std::ranges::equal(ours, theirs));
    }
  }
  CHECK(Counted::alive.use_count() == 1);
}

TEST_CASE("A Map holds what a std::map does, and its values stay where they are", "[local]") {
  std::mt19937 random(8);
  for (unsigned keys = 1; keys < 60; ++keys) {
    Map<int, Counted> ours;
    std::map<int, const Counted*> places;
    for (int step = 0; step < 100; ++step) {
      const int key = static_cast<int>(random() % keys) - 5;
      REQUIRE(ours.find(key) == (places.contains(key) ? places[key] : nullptr));
      if (step % 40 == 39) {
        ours.erase_if([&](const auto& entry) { return entry.key % 3 == 0; });
        std::erase_if(places, [&](const auto& entry) { return entry.first % 3 == 0; });
      } else if (random() % 3 == 0) {
        ours.erase(key), places.erase(key);
      } else {
        places.emplace(key, &ours[key]);
      }
      REQUIRE(ours.size() == places.size());
      auto expected = places.begin();
      for (const auto& entry : ours)
        REQUIRE(*expected++ == std::pair<const int, const Counted*>(entry.key, &entry.value));
    }
  }
  CHECK(Counted::alive.use_count() == 1);
}

}  // namespace testing::containers
