// Saves an application's plans, so that they can be timed without it.
#pragma once

#include <halocline/exchange/plan.hpp>
#include <halocline/exchange/plan_file_writer.hpp>

namespace halocline {

/// Collective. Writes which elements the plans move between which ranks, but none of the data, to a file for
/// `halocline-bench --replay`. The plans must belong to one Communicator, whose process 0 writes. The file is
/// replaced whole or not at all; if that fails, all ranks throw SetupError.
template <std::derived_from<Plan>... Others>
void save_plans(const std::string& path, const Plan& first, const Others&... others) {
  detail::Context& context = *detail::engine_of(first).context();
  const std::initializer_list<const Plan*> plans{&first, &others...};
  context.control.collectively([&] {
    for (const Plan* plan : plans) {
      if (detail::engine_of(*plan).context().get() == &context) continue;
      detail::misuse("plans '", first.info().name, "' and '", plan->info().name,
                     "' belong to different Communicators: save them to different files");
    }
  });
  context.control.require_same("the number of plans to save", detail::cat(plans.size()));
  std::string text;
  for (const Plan* plan : plans) {
    text += detail::gather_plan_text(context, plan->info().name, detail::engine_of(*plan).spec());
  }
  detail::write_plan_file(context, path, text);
}

}  // namespace halocline
