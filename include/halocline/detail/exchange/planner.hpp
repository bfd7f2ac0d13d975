// Sets a plan up: checks it across the ranks, chooses or tunes its transport, and connects it.
#pragma once

#include <halocline/detail/exchange/engine.hpp>
#include <halocline/detail/plan_file/writer.hpp>

namespace halocline::detail {

class Planner {
 public:
  // Collective. `describe` is the pattern's own work: it must not communicate, and may throw on any rank.
  static std::shared_ptr<Engine> make(const std::shared_ptr<Context>& context, std::string_view kind,
                                      const PlanOptions& options, const std::function<PlanSpec()>& describe) {
    auto engine = std::make_shared<Engine>(context);
    Planner planner(*engine);
    planner.take_options(kind, options);
    planner.plan(describe);
    return engine;
  }

  // Collective. If the checks fail, the plan stays as it was.
  static void remake(Engine& engine, const std::function<PlanSpec()>& describe) {
    Planner(engine).plan([&] {
      if (engine.in_flight_) engine.expect_idle();
      engine.drain_all();
      return describe();
    });
  }

 private:
  explicit Planner(Engine& engine)
      : engine_(engine), context_(*engine.context_), control_(context_.control) {}

  void take_options(std::string_view kind, PlanOptions options) {
    if (options.transport == Transport::automatic) options.transport = context_.settings.transport;
    options.tune = options.tune.value_or(context_.settings.tune) && options.transport == Transport::automatic;
    if (options.name.empty()) options.name = cat(kind, " ", engine_.watch_->number - 1);
    control_.require_same(
        "the plan to make",
        cat(kind, " {transport ", to_string(options.transport), *options.tune ? ", tune" : "",
            options.reverse ? ", reverse" : "", options.capturable ? ", capturable" : "", "}"));
    engine_.title_ = cat("plan '", options.name, "'");
    engine_.options_ = std::move(options);
  }

  void plan(const std::function<PlanSpec()>& describe) {
    const TraceRange range("halocline set-up");
    DeferredFrees::sweep();
    CheckedPlan plan;
    control_.collectively([&] {
      plan.spec = describe();
      check_arrays(context_, plan, engine_.options_.reverse, engine_.title_);
      for (int local = engine_.resources_.streams.size(); local < context_.local_size(); ++local) {
        engine_.resources_.streams.push_back(engine_.orderings_.emplace_back(context_.device(local)).own());
      }
    });
    plan.links = link_up(context_, plan.spec, engine_.title_);
    traffic_ = summarise_traffic(context_, plan.spec, plan.links);
    engine_.plan_ = std::move(plan);
    engine_.bases_ = engine_.plan_.bases;
    engine_.bindings_.clear();
    const std::string reason = choose();
    make_bindings();
    publish(reason);
    const std::string& folder = context_.settings.dump_plans;
    if (!folder.empty()) dump_plan(context_, folder, engine_.options_.name, engine_.spec());
  }

  void make_bindings() {
    engine_.bindings_.clear();
    for (const RankSpec& spec : engine_.spec().ranks)
      engine_.bindings_.emplace_back(spec, engine_.spec().collective);
  }

  // Returns why it failed, or nothing.
  std::string try_route(const Route& route) {
    std::string reason = obstacle(context_, traffic_, route, engine_.options_);
    if (!reason.empty()) return reason;
    try {
      engine_.watch_->describe(cat(engine_.title_, " (", route.name(), ")"));
      engine_.forward_.build(engine_.plan_, route);
      if (engine_.options_.reverse) engine_.reverse_.build(engine_.plan_, route);
      engine_.route_ = route;
    } catch (const SetupError& error) {
      reason = cat(route.name(), ": ", error.what());
    }
    return reason;
  }

  // Builds the plan on the best route, and says why that one.
  std::string choose() {
    const PlanOptions& options = engine_.options_;
    std::vector<Route> routes =
        candidates(context_, traffic_, engine_.spec().collective.has_value(), options.transport);
    const bool is_first = engine_.route_ == Route{};
    // Made again, a plan keeps its route while that can carry it: others may rely on what it said of itself.
    const bool fits = std::count(routes.begin(), routes.end(), engine_.route_) > 0;
    if (!is_first && fits && try_route(engine_.route_).empty()) return engine_.info_.reason;

    std::vector<std::string> notes;
    std::optional<Route> best;
    double best_seconds = 0;
    for (const Route& route : routes) {
      const bool tunes = *options.tune && is_first;
      // Where processes take turns on a GPU, NCCL would only waste the time of the tuning.
      if (best &&
          (!tunes || (route.wire == Transport::nccl && (!traffic_.gpu || !context_.time_sliced.empty()))))
        continue;
      std::string note = try_route(route);
      if (note.empty()) {
        const double seconds = tunes ? time_exchange() : 0;
        if (tunes) note = cat(route.name(), ": ", seconds * 1e6, " us");
        if (!best || seconds < best_seconds) std::tie(best, best_seconds) = std::pair(route, seconds);
      }
      if (!note.empty() && std::count(notes.begin(), notes.end(), note) == 0) notes.push_back(note);
    }
    const std::string details = join(notes, "; ");
    if (!best && options.transport == Transport::automatic)
      throw SetupError(cat(engine_.title_, ": no transport can run it. ", details));
    if (!best)
      throw SetupError(cat(engine_.title_, ": the transport ", to_string(options.transport),
                           " was asked for, but cannot run. ", details));
    if (*options.tune && is_first) {
      control_.agree(try_route(*best));
      return "the fastest when timed. " + details;
    }
    return cat(rule(*best), details.empty() ? "" : ". Passed over: ", details);
  }

  [[nodiscard]] std::string rule(const Route& route) const {
    if (engine_.options_.transport != Transport::automatic) return "asked for by name";
    if (!traffic_.gpu) return "the data is in host memory";
    if (route.peer) return traffic_.far ? "some neighbours share a node" : "all neighbours share a node";
    if (traffic_.cpu) return "a rank without a GPU takes part";
    return cat("the best that works here for messages of up to ", traffic_.largest, " bytes");
  }

  // The slowest rank's seconds for an exchange, in the best of a few batches.
  double time_exchange() {
    constexpr double batch_seconds = 0.005;
    constexpr int batches = 4;
    make_bindings();
    std::vector<Scratch> stand_ins;
    control_.collectively([&] {
      engine_.drain_all();
      for (std::size_t local = 0; local < engine_.bases_.size() && !engine_.spec().fixed; ++local) {
        for (std::size_t i = 0; i < engine_.bindings_[local].size(); ++i) {
          std::byte*& base = engine_.bases_[local].of[i];
          const auto bytes = static_cast<std::size_t>(engine_.bindings_[local].reach(i));
          if (base == nullptr)
            base = stand_ins.emplace_back().reserve(context_.device(static_cast<int>(local)), bytes);
        }
      }
    });
    const Call call{engine_.resources_.streams, engine_.bases_.data()};
    double best = 0;
    for (int batch = 0, count = 2; batch < batches; ++batch) {
      control_.barrier();
      const double begin = seconds_now();
      for (int i = 0; i < count; ++i) {
        engine_.forward_.start(call);
        engine_.forward_.finish(call);
      }
      for (int local = 0; local < context_.local_size(); ++local)
        control_.await(context_.device(local), call.streams[local]);
      const double seconds = control_.max(seconds_now() - begin) / count;
      best = batch == 0 ? seconds : std::min(best, seconds);
      count = static_cast<int>(std::clamp(batch_seconds / best, 2.0, 500.0));
    }
    engine_.bases_ = engine_.plan_.bases;
    return best;
  }

  void publish(const std::string& reason) {
    const Route& route = engine_.route_;
    const bool changed = engine_.info_.reason != reason || engine_.info_.transport != route.inside_nodes();
    engine_.info_ = {engine_.options_.name,
                     route.inside_nodes(),
                     route.between_nodes(),
                     reason,
                     route.blocks_host(),
                     !route.blocks_host() || context_.gpu_ranks() == 0,
                     engine_.forward_.buffer_bytes() + engine_.reverse_.buffer_bytes()};
    {
      const std::lock_guard lock(engine_.watch_->mutex);
      for (const std::vector<Link>& links : engine_.plan_.links) {
        for (const Link& link : links) engine_.watch_->hosts[link.peer.rank] = link.peer.host.text;
      }
    }
    if (changed && context_.settings.log && control_.process() == 0)
      log_line(cat(engine_.title_, " uses ", route.name(), ": ", reason));
  }

  Engine& engine_;
  Context& context_;
  Control& control_;
  TrafficSummary traffic_;
};

}  // namespace halocline::detail
