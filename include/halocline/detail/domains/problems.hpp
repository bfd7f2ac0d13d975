// Puts a Problem into words, and hands one that has stopped a GPU to the watchdog.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/domains/pass.hpp>
#include <halocline/detail/watchdog/watch.hpp>

namespace halocline::detail {

inline std::string describe_problem(const Problem& problem, int rank) {
  using Kind = Problem::Kind;
  const auto& [kind, peer, number, room] = problem;
  const auto lacks = [&](int who, const std::string& where) {
    return cat(
        "rank ", who, " needs room for ", number, " particles ", where, ", and has room for ", room,
        ": only a rebuild() outside a graph makes more, and .spare or .spare_particles keeps more in hand");
  };
  switch (kind) {
    case Kind::other_call:
      return cat("rank ", peer, " has made another call than rank ", rank,
                 ", or with other arrays, another Op or another box");
    case Kind::bad_box:
      return cat("the box of rank ", rank, " has no volume, or a number that is not finite");
    case Kind::not_built:
      return cat("rank ", rank, " has no ghosts to exchange: a rebuild must come first");
    case Kind::not_finite:
      return cat("particle ", number, " of rank ", rank,
                 " has a position that is not finite, or lies absurdly far from the box");
    case Kind::thin_domains:
      return cat("the domains along axis ", number, " have become so thin that rank ", rank,
                 " may need more neighbours: only a rebuild() outside a graph finds those");
    case Kind::full_outbox:
      return lacks(rank, cat("in its message to rank ", peer));
    case Kind::full_inbox:
      return lacks(peer, cat("in its message to rank ", rank));
    case Kind::full_arrays:
      return lacks(rank, "in its arrays");
    case Kind::full_domain:
      return lacks(rank, "of its own");
    case Kind::astray:
      return cat("particle ", number, " of rank ", rank,
                 " has jumped over a domain: only a rebuild() outside a graph can follow it");
    case Kind::none:
      break;
  }
  return {};
}

class ReportedProblems final : public ProgressSource {
 public:
  ReportedProblems(Device device, int rank)
      : rank_(rank), memory_(Allocation::make(device, sizeof(DomainReport), Pinning::yes)) {}

  [[nodiscard]] DomainReport& report() const { return *reinterpret_cast<DomainReport*>(memory_->data()); }

  std::optional<Stall> poll() override {
    if (std::atomic_ref(report().fault.kind).load(std::memory_order_acquire) == Problem::Kind::none)
      return std::nullopt;
    return Stall{.token = 1, .error = describe_problem(report().fault, rank_)};
  }

  void cancel() override { std::atomic_ref(report().cancelled).store(1); }

 private:
  int rank_;
  std::shared_ptr<Allocation> memory_;
};

}  // namespace halocline::detail
