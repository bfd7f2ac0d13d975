// The function that plan_file.hpp declares.
#pragma once

#include <halocline/detail/plan/engine.hpp>
#include <halocline/detail/plan_file/writer.hpp>
#include <halocline/plan/plan_file.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE void save_listed_plans(const std::string& path, std::initializer_list<const Plan*> plans) {
  const Plan& first = **plans.begin();
  Context& context = *engine_of(first).context();
  context.group.collectively(
      [&] {
        for (const Plan* plan : plans) {
          if (engine_of(*plan).context().get() == &context) continue;
          misuse("plans '", first.info().name, "' and '", plan->info().name,
                 "' belong to different Communicators: save them to different files");
        }
      },
      "in save_plans");
  context.group.require_same("the number of plans to save", cat(plans.size()));
  std::string text;
  for (const Plan* plan : plans)
    text += gather_plan_text(context, plan->info().name, engine_of(*plan).spec());
  write_plan_file(context, path, text);
}

}  // namespace halocline::detail
