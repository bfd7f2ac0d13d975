// The choice of transport: pure functions of the table and of a summary that is the same on all ranks.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/transport/table.hpp>
#include <halocline/plan/options.hpp>

namespace halocline::detail {

// The transports of a plan. Each link goes to the first that reaches its other end.
struct Route {
  Vector<const TransportEntry*> transports{};

  [[nodiscard]] const TransportEntry& inside_nodes() const { return *transports.front(); }
  [[nodiscard]] const TransportEntry& between_nodes() const { return *transports.back(); }

  // The position of the transport for a link, which is `near` if it joins two GPUs of one node.
  [[nodiscard]] std::size_t carrier(bool near) const {
    std::size_t position = 0;
    while (!near && transports[position]->reach == Reach::gpus_of_node) ++position;
    return position;
  }

  // The first transport whose `property` is `value`, or null.
  [[nodiscard]] const TransportEntry* first_with(bool TransportEntry::* property, bool value) const {
    for (const TransportEntry* entry : transports) {
      if (entry->*property == value) return entry;
    }
    return nullptr;
  }

  [[nodiscard]] bool blocks_host() const { return first_with(&TransportEntry::blocks_host, true) != nullptr; }
  [[nodiscard]] bool is_by_kernel() const { return first_with(&TransportEntry::packs, false) == nullptr; }

  [[nodiscard]] std::string name() const {
    std::string text;
    for (const TransportEntry* entry : transports) text += cat(text.empty() ? "" : " + ", entry->name);
    return text;
  }
  friend bool operator==(const Route&, const Route&) = default;
};

// The routes that fit `wanted`, best first. A transport that stays inside nodes is paired with each of the
// others where some link leaves them.
inline Vector<Route> candidates(const TransportTable& table, const TrafficSummary& traffic,
                                Transport wanted) {
  const bool named = wanted != Transport::automatic;
  Vector<Route> fitting;
  SortedOrder by_cost;
  for (const TransportEntry& first : table) {
    if (named && first.id != wanted) continue;
    const bool alone = first.reach != Reach::gpus_of_node || (traffic.gpu ? !traffic.far : named);
    if (alone) {
      fitting.push_back({{&first}});
      by_cost.add(first.cost(traffic));
    }
    if (alone || !(traffic.near || named)) continue;
    for (const TransportEntry& second : table) {
      if (second.reach == Reach::gpus_of_node) continue;
      fitting.push_back({{&first, &second}});
      by_cost.add(first.cost(traffic), second.cost(traffic));
    }
  }
  Vector<Route> routes;
  for (const std::size_t i : by_cost.positions()) routes.push_back(fitting[i]);
  return routes;
}

// Why a transport does not fit this plan, whatever the machine; empty if it does.
inline std::string why_unfit(const TransportEntry& entry, const TrafficSummary& traffic,
                             const PlanOptions& options) {
  const bool in_node = entry.reach == Reach::gpus_of_node;
  if (!traffic.gpu)
    return entry.reach == Reach::all ? "" : "it moves GPU memory, and these ranks run on the CPU";
  if (traffic.cpu && (entry.reach == Reach::gpus || (in_node && options.transport == entry.id)))
    return "a rank without a GPU takes part";
  if (in_node && traffic.far && !traffic.near) return "the ranks that exchange are not on one node";
  if (traffic.collective && traffic.far && entry.collectives_as_links && options.transport != entry.id)
    return "its collectives join all pairs of ranks, so between nodes it takes them only by name";
  if (options.capturable && !entry.capturable)
    return "it blocks the host, so it cannot be captured in a graph";
  return {};
}

// Whether no table can say which route is fastest. A small collective is left to the table all the same: the
// last bits of a sum depend on the transport, and a solver's dot products should be the same in every run.
inline bool needs_timing(const TrafficSummary& traffic) {
  constexpr std::int64_t small_collective = 4 << 10;
  if (!traffic.gpu || traffic.cpu || traffic.time_sliced) return false;
  return traffic.collective ? traffic.far && traffic.largest > small_collective
                            : traffic.far || traffic.maybe_slow;
}

// Whether `other` is timed against `first`, the table's choice.
inline bool is_rival(const Route& first, const Route& other, const TrafficSummary& traffic) {
  const bool keeps_inside =
      first.inside_nodes().reach == Reach::gpus_of_node && !traffic.maybe_slow && !traffic.runs_once;
  return (!keeps_inside || other.transports.front() == first.transports.front()) &&
         other.between_nodes().cost(traffic) < TransportEntry::last_resort;
}

// A large plan is timed with messages that are so many times shorter. They stay long enough for the bandwidth
// to decide.
inline std::int64_t shrinkage(const TrafficSummary& traffic) {
  constexpr std::int64_t enough_load = 8 << 20;
  constexpr std::int64_t long_message = 256 << 10;
  return std::max<std::int64_t>(
      1, std::min(divide_up(traffic.load, enough_load), traffic.largest / long_message));
}

// Plans of one class share their timings. Its bounds lie between the powers of two, which sizes often are.
inline std::string class_of(const TrafficSummary& traffic) {
  const auto bound = [&](std::int64_t bytes) {
    std::int64_t most = TrafficSummary::least_load;
    while (most < bytes / shrinkage(traffic)) most *= 2;
    return cat(most >> 10U, " KiB");
  };
  if (traffic.collective) return cat("up to ", bound(traffic.largest));
  return cat("up to ", bound(traffic.largest), " a link and ", bound(traffic.load), " a rank",
             traffic.near && traffic.far ? cat(" (", bound(traffic.far_load), " between nodes)") : "",
             traffic.strided ? ", strided" : "", traffic.runs_once ? ", set-up included" : "");
}

// A route's time as it counts in the choice. In a near tie, one that leaves the host free wins. So does one
// that a kernel can drive, since Halo::update is then a single launch, which matters where there is little
// data.
inline double weighted_time(const Route& route, const TrafficSummary& traffic, double seconds) {
  constexpr std::int64_t mebibyte = 1 << 20;
  if (route.blocks_host()) return seconds;
  return seconds * (route.is_by_kernel() && traffic.load < mebibyte ? 0.9 : 0.95);
}

// Why `route` was taken, when it was the first that could run.
inline std::string why_chosen(const Route& route, const TrafficSummary& traffic, const PlanOptions& options) {
  if (options.transport != Transport::automatic) return "asked for by name";
  if (!traffic.gpu) return "the data is in host memory";
  if (route.inside_nodes().reach == Reach::gpus_of_node)
    return traffic.far ? "some neighbours share a node" : "all neighbours share a node";
  if (traffic.cpu) return "a rank without a GPU takes part";
  return cat("the best that works here for messages of up to ", traffic.largest, " bytes",
             traffic.time_sliced ? " while processes take turns on a GPU" : "");
}

}  // namespace halocline::detail
