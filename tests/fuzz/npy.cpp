// A file is read in full, or refused with a message.
#include "common/npy.hpp"

#include <halocline/core/error.hpp>

#include "input_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const common::NpyReader reader(input_file(data, size));
  const auto& shape = reader.shape();
  if (shape.size() != 2 || shape[0] == 0 || shape[1] == 0) return 0;
  if (std::ssize(reader.read({0, 0, shape[0], shape[1]})) != shape[0] * shape[1]) std::abort();
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
