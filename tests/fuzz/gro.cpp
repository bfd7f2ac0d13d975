// A file is read and can be written again, or is refused with a message.
#include "pp_pme/gro.hpp"

#include "input_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  if (md::format_gro(md::read_gro(input_file(data, size)), 3).empty()) std::abort();
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
