// Preloaded, it answers as a UCX that was configured without --enable-mt.
#include <cstdint>

struct LibraryAttributes {
  std::uint64_t field_mask;
  int max_thread_level;
};

extern "C" signed char ucp_lib_query(LibraryAttributes* attributes) {
  constexpr int serialized = 1;
  if ((attributes->field_mask & 1U) != 0) attributes->max_thread_level = serialized;
  return 0;
}
