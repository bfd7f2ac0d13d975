// The loop of each pass, for the CPU and for the kernels.
#pragma once

#include <halocline/detail/domains/migration_passes.hpp>
#include <halocline/detail/domains/state_passes.hpp>
#include <halocline/detail/tasks/kernel_slot.hpp>

namespace halocline::detail {

// Does the items first, first + step, ... and ends at the first problem, if `work` can return one.
template <auto work>
HALOCLINE_HOST_DEVICE Problem for_items(const Pass& pass, std::int64_t first, std::int64_t step,
                                        std::int64_t items, std::int64_t at_least = 0) {
  for (std::int64_t item = first; item < items || item < at_least; item += step) {
    if constexpr (std::is_void_v<decltype(work(pass, item))>) {
      work(pass, item);
    } else {
      if (const Problem problem = work(pass, item); problem.kind != Problem::Kind::none) return problem;
    }
  }
  return {};
}

// The headers of the links go to the last threads, which seldom have a particle as well.
template <auto work, int side>
HALOCLINE_HOST_DEVICE Problem pack_items(const Pass& pass, std::int64_t first, std::int64_t step,
                                         std::int64_t items) {
  for (std::int64_t link = step - 1 - first; link < pass.routes.links; link += step)
    Messages{pass, pass.outbox, side}.write_header(static_cast<int>(link));
  return for_items<work>(pass, first, step, items);
}

// In a rebuild the headers have been judged already.
template <auto work, int side>
HALOCLINE_HOST_DEVICE Problem deliver_items(const Pass& pass, std::int64_t first, std::int64_t step,
                                            std::int64_t items) {
  for (std::int64_t link = step - 1 - first; link < pass.routes.links && !pass.rebuilds; link += step) {
    const Problem problem = Messages{pass, pass.inbox, side}.check_header(static_cast<int>(link));
    if (problem.kind != Problem::Kind::none) return problem;
  }
  return for_items<work>(pass, first, step, items);
}

// The number of items follows from counts on the device, which the pass itself does not change.
template <Pass::Kind kind>
HALOCLINE_HOST_DEVICE Problem run_pass(const Pass& pass, std::int64_t first, std::int64_t step) {
  using Kind = Pass::Kind;
  [[maybe_unused]] const DomainState& state = *pass.state;
  [[maybe_unused]] const std::int64_t lists = pass.routes.lists;
  [[maybe_unused]] const std::int64_t links = pass.routes.links;
  if constexpr (kind == Kind::set_box) return for_items<take_box>(pass, first, step, 1);
  if constexpr (kind == Kind::set_owned) return for_items<take_owned>(pass, first, step, 1);
  if constexpr (kind == Kind::mark_owners)
    return for_items<mark_owner>(pass, first, step, marked_words(pass) * Marks::word);
  if constexpr (kind == Kind::mark_ghosts)
    return for_items<mark_ghost>(pass, first, step, marked_words(pass) * Marks::word);
  if constexpr (kind == Kind::count)
    return for_items<count_group>(pass, first, step, lists * marked_groups(pass));
  if constexpr (kind == Kind::scan) return for_items<scan_list>(pass, first, step, lists);
  if constexpr (kind == Kind::tally) return for_items<tally_list>(pass, first, step, lists + 1);
  if constexpr (kind == Kind::pack_leavers)
    return pack_items<pack_leaver, sent_side>(pass, first, step, state.counts.owned);
  if constexpr (kind == Kind::commit)
    return for_items<commit_move>(pass, first, step, state.arriving, state.leaving);
  if constexpr (kind == Kind::list_ghosts)
    return for_items<list_ghost>(pass, first, step, marked_words(pass) * Marks::word);
  if constexpr (kind == Kind::pack_ghosts)
    return pack_items<pack_ghost, sent_side>(pass, first, step, listed_entries(pass));
  if constexpr (kind == Kind::unpack_ghosts)
    return deliver_items<unpack_ghost, arriving_side>(pass, first, step, arrived_ghosts(pass));
  if constexpr (kind == Kind::judge) return for_items<judge_link>(pass, first, step, links + 1);
  if constexpr (kind == Kind::pack_sums)
    return pack_items<pack_sum, arriving_side>(pass, first, step, arrived_ghosts(pass));
  if constexpr (kind == Kind::add_sums)
    return deliver_items<add_sum, sent_side>(pass, first, step, state.is_built != 0 ? state.ghost_groups : 0);
  if constexpr (kind == Kind::find_moves)
    return for_items<find_move>(pass, first, step, state.is_built != 0 ? state.counts.owned : 0, 1);
  if constexpr (kind == Kind::sample)
    return for_items<take_sample>(pass, first, step, static_cast<std::int64_t>(pass.samples.size()));
}

inline constexpr std::size_t kinds_of_pass = static_cast<std::size_t>(Pass::Kind::sample) + 1;

template <std::size_t... kind>
Problem run_pass_on_host(const Pass& pass, std::int64_t first, std::int64_t step,
                         std::index_sequence<kind...> /*all*/) {
  constexpr Problem (*passes[])(const Pass&, std::int64_t,
                                std::int64_t) = {run_pass<static_cast<Pass::Kind>(kind)>...};
  return passes[static_cast<std::size_t>(pass.kind)](pass, first, step);
}

inline Problem run_pass_on_host(const Pass& pass, std::int64_t first = 0, std::int64_t step = 1) {
  return run_pass_on_host(pass, first, step, std::make_index_sequence<kinds_of_pass>());
}

inline constexpr int particle_threads = 256;

// It holds the address of a table with the kernel of each kind.
inline constinit KernelSlot particle_kernels_slot("particle kernels");

}  // namespace halocline::detail
