// Registers programs and counts their failures. It includes nothing of the library, so that each program
// sees only what its own header offers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define CHECK(...) ::release::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace release {

// A global of this type makes main() call `run`, on every process.
struct Program {
  Program(const char* header, void (*run)());
};

void check(bool passed, const char* condition, const char* file, int line);

template <class Exception, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

// A number that differs by rank, cell and step, and that a float holds exactly.
constexpr int datum(int rank, std::int64_t cell, int step) {
  return 1 + 20'011 * rank + 7 * static_cast<int>(cell) + 1'000'003 * step;
}

template <class T>
std::vector<T> data_of(int rank, std::size_t count, int step) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<T>(datum(rank, static_cast<std::int64_t>(i), step));
  return values;
}

}  // namespace release
