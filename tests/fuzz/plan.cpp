// A plan file gives parts that lie inside their arrays, or is refused with a message.
#include <halocline/detail/core/text_definitions.hpp>

#include "../../benchmarks/workloads/plan_reader.hpp"

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const auto file = halocline::detail::PlanFileReader::read({reinterpret_cast<const char*>(data), size});
  for (const auto& plan : file.plans) {
    for (const auto& [spec, misalignments] : plan.ranks) {
      for (const auto* parts : {&spec.sends, &spec.receives}) {
        for (const auto& part : *parts) {
          if (part.peer >= file.ranks || part.reach > spec.array(part).bytes) std::abort();
        }
      }
    }
  }
  return 0;
} catch (const halocline::UsageError&) {
  return 0;
}
