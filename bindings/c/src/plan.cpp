// What all plans have in common.
#include "objects.hpp"

#include <set>

namespace halocline::c {
namespace {

hc_status run(hc_plan plan, hc_stream stream, const hc_op* op, bool split, int count,
              const hc_array* arrays) {
  return guarded([&] {
    detail::Request request{.split = split};
    if (op != nullptr) request = {detail::Direction::reverse, op_of(*op), split};
    find<PlanObject>(plan)->launch(stream_of(stream), list_of(count, arrays, "arrays"), request);
  });
}

// There are only a few routes.
const char* lasting(const std::string& route) {
  static std::mutex mutex;
  static std::set<std::string> routes;
  const std::lock_guard lock(mutex);
  return routes.insert(route).first->c_str();
}

}  // namespace

PlanOptions read_plan_options(const Communicator& comm, const hc_plan_options* options) {
  return read_collectively(comm, "reading the options of a plan", [&] {
    const hc_plan_options read = read_sized(options, "hc_plan_options");
    return PlanOptions{.name = text_or(read.name, ""),
                       .transport = parse_transport(text_or(read.transport, "auto")),
                       .tune = read.tune == 0 ? std::nullopt : std::optional(read.tune > 0),
                       .reverse = read.reverse != 0,
                       .capturable = read.capturable != 0};
  });
}

}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

hc_status hc_exchange(hc_plan plan, hc_stream stream, int count, const hc_array* arrays) {
  return run(plan, stream, nullptr, false, count, arrays);
}

hc_status hc_start(hc_plan plan, hc_stream stream, int count, const hc_array* arrays) {
  return run(plan, stream, nullptr, true, count, arrays);
}

hc_status hc_accumulate(hc_plan plan, hc_stream stream, hc_op op, int count, const hc_array* arrays) {
  return run(plan, stream, &op, false, count, arrays);
}

hc_status hc_start_accumulate(hc_plan plan, hc_stream stream, hc_op op, int count, const hc_array* arrays) {
  return run(plan, stream, &op, true, count, arrays);
}

hc_status hc_plan_check_field(hc_plan plan, int number, const hc_field_options* field) {
  return guarded([&] {
    const auto object = find<PlanObject>(plan);
    const std::string& name = object->plan().info().name;
    const Span<const GivenField> planned = object->fields();
    if (static_cast<std::size_t>(number) >= planned.size())
      misuse("plan '", name, "' was given options for array ", number, ", but has ", planned.size(),
             " that take any");
    const char* option =
        differing_option(planned[static_cast<std::size_t>(number)], read_sized(field, "hc_field_options"));
    if (option == nullptr) return;
    misuse("plan '", name, "' was made with another value of `", option, "` for array ", number,
           ": keep the order of its set-up, and give each array all its options of then or none; for other "
           "options, make another plan");
  });
}

hc_status hc_finish(hc_plan plan, hc_stream stream) {
  return guarded([&] { find<PlanObject>(plan)->plan().finish(stream_of(stream)); });
}

hc_status hc_plan_free(hc_plan* plan) { return destroy<PlanObject>(plan); }

hc_status hc_plan_get_info(hc_plan plan, hc_plan_info* info) {
  return guarded([&] {
    const auto object = find<PlanObject>(plan);
    const PlanInfo& chosen = object->plan().info();
    const PlanCounters& done = object->plan().counters();
    const hc_plan_info known{checked_size(required(info, "info"), "hc_plan_info"),
                             lasting(chosen.route()),
                             chosen.reason.c_str(),
                             chosen.blocks_host ? 1 : 0,
                             chosen.capturable ? 1 : 0,
                             done.exchanges,
                             done.messages_sent,
                             done.bytes_sent,
                             done.bytes_received};
    write_sized(known, info);
  });
}
