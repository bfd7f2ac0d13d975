// Sets a plan up: checks it across the ranks, chooses or tunes its transport, and connects it.
#pragma once

#include <halocline/detail/core/deferred_frees.hpp>
#include <halocline/detail/plan/tuning.hpp>
#include <halocline/detail/plan_file/writer.hpp>

namespace halocline::detail {

// Collective, and the first step of every plan. Fills in the communicator's defaults.
inline PlanOptions agree_on_options(Context& context, std::string_view kind, PlanOptions options) {
  if (options.transport == Transport::automatic) options.transport = context.settings.transport;
  options.tune = options.tune.value_or(context.settings.tune) && options.transport == Transport::automatic;
  context.group.require_same(
      "the plan to make",
      cat(kind, " {transport ", to_string(options.transport), *options.tune ? ", tune" : "",
          options.reverse ? ", reverse" : "", options.capturable ? ", capturable" : "", "}"),
      cat("making a plan (", kind, ")"));
  return options;
}

// What the links of this process add to the TrafficSummary.
inline std::array<std::int64_t, 6> own_traffic(const Context& context, const CheckedPlan& plan) {
  std::array<std::int64_t, 6> most{};
  auto& [gpu, cpu, near, far, largest, maybe_slow] = most;
  for (int local = 0; local < context.local_size(); ++local) {
    for (const Link& link : plan.links[local]) {
      (context.device(local).is_gpu() ? gpu : cpu) = 1;
      if (link.peer.rank == context.rank(local)) continue;
      const bool in_node = is_near(context, local, link.peer);
      (in_node ? near : far) = 1;
      if (in_node && !context.topology.has_fast_link(context.rank(local), link.peer.rank)) maybe_slow = 1;
      std::int64_t bytes = 0;
      for (const Part& part : link.sends.parts) bytes += part.bytes;
      largest = std::max(largest, bytes);
    }
  }
  return most;
}

// Collective.
inline TrafficSummary summarise_traffic(const Context& context, const CheckedPlan& plan) {
  auto [gpu, cpu, near, far, largest, maybe_slow] = context.group.max(own_traffic(context, plan));
  const std::optional<Collective>& collective = plan.spec.collective;
  if (gpu + cpu == 0) {
    gpu = context.gpu_ranks() > 0;
    if (collective && collective->bytes > 0) {
      cpu = context.gpu_ranks() < context.group.ranks();
      far = context.group.ranks() > 1;
      largest = collective->bytes;
    }
  }
  return {gpu != 0,
          cpu != 0,
          near != 0,
          far != 0,
          largest,
          collective.has_value(),
          !context.time_sliced.empty(),
          maybe_slow != 0};
}

class Planner {
 public:
  // Collective. `describe` is the pattern's own work: it must not communicate, and may throw on any rank. If
  // it or the checks fail, `plan` stays as it was.
  static void prepare(PreparedPlan& plan, FunctionRef<PlanSpec()> describe) {
    const gpu::TraceRange range("halocline set-up");
    DeferredFrees::sweep();
    Context& context = *plan.context;
    CheckedPlan checked;
    Map<int, bool> neighbours;
    const auto check = [&] {
      checked = check_arrays(context, describe(), plan.options.reverse, plan.title);
      if (plan.options.transport != Transport::automatic) find_transport(plan.options.transport);
      for (int local = plan.streams.size(); local < context.local_size(); ++local)
        plan.streams.push_back(plan.orderings.emplace_back(context.device(local)).get());
      if (checked.spec.has_staging || checked.spec.is_short_lived) context.keep_pages();
      return doubts(plan, checked.spec, neighbours);
    };
    const bool is_sure =
        context.group.add_up(check, cat("planning plan number ", plan.watch->number - 1)) == 0;
    Planner planner(plan);
    if (is_sure && planner.build_among(neighbours, checked)) return;
    context.group.compare_calls();
    checked.links = link_up(context, checked.spec, plan.title);
    plan.traffic = summarise_traffic(context, checked);
    plan.usable = false;
    plan.checked = std::move(checked);
    plan.watch->collective = plan.checked.spec.collective.has_value();
    planner.publish(planner.choose());
    if (context.group.processes() > 1 && plan.calls_can_be_confused()) context.group.open_ledger();
    const std::string& folder = context.settings.dump_plans;
    if (!folder.empty()) dump_plan(context, folder, plan.options.name, plan.checked.spec);
    plan.usable = true;
  }

 private:
  explicit Planner(PreparedPlan& plan) : plan_(plan), context_(*plan.context), traffic_(plan.traffic) {}

  // Their sum over the job is 0 if the plan is being made again, and the checks between ranks would all pass.
  static std::uint64_t doubts(const PreparedPlan& plan, const PlanSpec& spec,
                              Map<int, bool>& neighbours) try {
    const Context& context = *plan.context;
    if (!plan.usable || !context.settings.dump_plans.empty()) return 1;
    return context.group.unsettled_calls() + balance_of_parts(context, spec, Direction::forward, neighbours) +
           (spec.has_own_reverse ? balance_of_parts(context, spec, Direction::reverse, neighbours) : 0);
  } catch (const UsageError&) {
    return 1;
  }

  // Collective. Builds the plan on the route that it has, unless that has not been checked for such links.
  bool build_among(Map<int, bool>& neighbours, CheckedPlan& checked) {
    if (CallLedger* const ledger = context_.group.ledger()) ledger->tidy_up();
    // Those of the last set-up must have let go of this rank's memory before it is freed.
    for (const Vector<Link>& links : plan_.checked.links) {
      for (const Link& link : links) neighbours[context_.group.process_of(link.peer.rank)] = true;
    }
    Vector<int> processes;
    for (const auto& entry : neighbours) processes.push_back(entry.key);
    plan_.usable = false;
    const auto build = [&] {
      checked.links = link_up(context_, checked.spec, plan_.title);
      const auto [gpu, cpu, near, far, largest, maybe_slow] = own_traffic(context_, checked);
      if ((gpu != 0 && !traffic_.gpu) || (cpu != 0 && !traffic_.cpu) || (near != 0 && !traffic_.near) ||
          (far != 0 && !traffic_.far))
        throw Retreat{};
      build_on(plan_.route, checked);
    };
    if (!context_.group.among_neighbours(std::move(processes), build)) return false;
    plan_.checked = std::move(checked);
    publish(std::string(plan_.info.reason));
    return plan_.usable = true;
  }

  void build_on(const Route& route, const CheckedPlan& checked) {
    plan_.forward.build(checked, route);
    if (plan_.options.reverse) plan_.reverse.build(checked, route, &plan_.forward);
  }

  // Collective. Why `route` cannot run, after the name of the transport at fault; empty if it can.
  std::string obstacle(const Route& route) {
    for (const TransportEntry* entry : route.transports) {
      const bool disabled = context_.settings.is_disabled(entry->id);
      std::string reason = disabled && !traffic_.gpu ? "" : why_unfit(*entry, traffic_, plan_.options);
      if (reason.empty() && !disabled && entry->id != plan_.options.transport)
        reason = context_.backends->of(*entry).why_not_unasked();
      const bool inside_nodes = traffic_.near && entry == &route.inside_nodes();
      if (reason.empty() && (traffic_.gpu || disabled || entry->thread_level != 0))
        reason = context_.backends->why_not(*entry, inside_nodes);
      if (!reason.empty()) return cat(entry->name, ": ", reason);
    }
    return {};
  }

  // Returns why it failed, or nothing.
  std::string try_route(const Route& route) {
    std::string reason = obstacle(route);
    if (!reason.empty()) return reason;
    try {
      plan_.watch->describe(cat(plan_.title, " (", route.name(), ")"));
      build_on(route, plan_.checked);
      plan_.route = route;
    } catch (const SetupError& error) {
      reason = cat(route.name(), ": ", error.what());
    }
    return reason;
  }

  // Collective. Times the first route that can run and its rivals, unless the communicator has done that for
  // such traffic before. Returns the times as a sentence, or nothing if there was no rival.
  std::string put_fastest_first(Vector<Route>& routes, FunctionRef<void(const std::string&)> add_note) {
    Vector<Route> rivals;
    for (const Route& route : routes) {
      if (!rivals.empty() && !is_rival(rivals.front(), route, traffic_)) continue;
      const std::string reason = obstacle(route);
      if (reason.empty()) rivals.push_back(route);
      add_note(reason);
    }
    if (rivals.size() < 2) return {};
    const std::int64_t bytes = size_class(traffic_, ScratchPlan::largest);
    std::optional<ScratchPlan> model;
    Vector<std::string> times;
    double least = INFINITY;
    for (const Route& route : rivals) {
      const std::string key =
          cat(route.name(), " ", bytes, traffic_.near ? " near" : "", traffic_.far ? " far" : "");
      try {
        plan_.watch->describe(cat("the timing of ", plan_.title, " (", route.name(), ")"));
        if (context_.timings.find(key) == nullptr) {
          if (!model) model.emplace(context_, plan_.checked, plan_.title);
          context_.timings[key] = model->time_on(route, plan_);
        }
      } catch (const SetupError& error) {
        add_note(cat(route.name(), ": ", error.what()));
        continue;
      }
      const double seconds = context_.timings[key];
      times.push_back(cat(route.name(), " ", in_microseconds(seconds)));
      const double weighted = weighted_time(route, traffic_, seconds);
      if (weighted >= least) continue;
      least = weighted;
      routes.erase(route);
      routes.insert(routes.begin(), route);
    }
    return times.empty() ? "" : cat(". Timed for links of up to ", bytes, " bytes: ", join(times));
  }

  // Builds the plan on the best route, and says why that one.
  std::string choose() {
    const PlanOptions& options = plan_.options;
    Vector<Route> routes = candidates(transport_table(), traffic_, options.transport);
    const bool is_first = plan_.route == Route{};
    // Made again, a plan keeps its route while that can carry it: others may rely on what it said of itself.
    const bool fits = routes.contains(plan_.route);
    if (!is_first && fits && try_route(plan_.route).empty()) return plan_.info.reason;

    const bool tunes = *options.tune && is_first;
    Vector<std::string> notes;
    const auto add_note = [&](const std::string& note) {
      if (!note.empty() && !notes.contains(note)) notes.push_back(note);
    };
    const std::string timings = !tunes && needs_timing(traffic_) ? put_fastest_first(routes, add_note) : "";
    std::optional<Route> best;
    double best_seconds = 0;
    for (const Route& route : routes) {
      if (best && (!tunes || route.between_nodes().cost(traffic_) >= TransportEntry::last_resort)) continue;
      std::string note = try_route(route);
      if (note.empty()) {
        const double seconds = tunes ? time_exchange(plan_) : 0;
        if (tunes) note = cat(route.name(), ": ", in_microseconds(seconds));
        if (!best || seconds < best_seconds) std::tie(best, best_seconds) = std::pair(route, seconds);
      }
      add_note(note);
    }
    const std::string details = join(notes, "; ");
    if (!best && options.transport == Transport::automatic)
      throw SetupError(cat(plan_.title, ": no transport can run it. ", details));
    if (!best)
      throw SetupError(cat(plan_.title, ": the transport ", find_transport(options.transport).name,
                           " was asked for, but cannot run. ", details));
    if (tunes) {
      context_.group.agree(try_route(*best));
      return "the fastest when timed. " + details;
    }
    return cat(why_chosen(*best, traffic_, options), timings,
               details.empty() ? "" : ". Passed over: ", details);
  }

  void publish(const std::string& reason) {
    const Route& route = plan_.route;
    const bool changed = plan_.info.reason != reason || plan_.info.transport != route.inside_nodes().id;
    plan_.info = {.name = plan_.options.name,
                  .transport = route.inside_nodes().id,
                  .between_nodes = route.between_nodes().id,
                  .reason = reason,
                  .blocks_host = route.first_with(&TransportEntry::blocks_host, true) != nullptr,
                  .capturable = route.first_with(&TransportEntry::capturable, false) == nullptr ||
                                context_.gpu_ranks() == 0,
                  .buffer_bytes = plan_.forward.buffer_bytes() + plan_.reverse.buffer_bytes()};
    {
      const std::lock_guard lock(plan_.watch->mutex);
      for (const Vector<Link>& links : plan_.checked.links) {
        for (const Link& link : links) plan_.watch->hosts[link.peer.rank] = link.peer.host.text;
      }
    }
    if (changed && context_.settings.log && context_.group.process() == 0)
      log_line(cat(plan_.title, " uses ", route.name(), ": ", reason));
  }

  PreparedPlan& plan_;
  Context& context_;
  const TrafficSummary& traffic_;
};

}  // namespace halocline::detail
