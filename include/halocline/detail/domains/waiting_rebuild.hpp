// The rebuild that waits for its counts. It repeats a phase until all fits, which is safe since a phase
// changes no owned particle before its commit. So the particles and their order do not depend on the room.
#pragma once

#include <halocline/detail/domains/domain_job.hpp>

namespace halocline::detail {

class WaitingRebuild {
 public:
  // Collective. Returns whether rooms or addresses have changed on any rank.
  static bool run(DomainJob& job, const Streams& streams, ParticleArrays arrays) {
    WaitingRebuild rebuild(job, streams, arrays);
    rebuild.prepare();
    do {
      rebuild.repeat_until_it_fits(migration_phase);
      job.queue_commit();
      for (const auto& rank : job.ranks) rank->counts = {.owned = rank->pass.report->counts.owned};
    } while (rebuild.findings_[astray] != 0);
    rebuild.repeat_until_it_fits(ghost_phase);
    for (const auto& rank : job.ranks) {
      rank->take_report();
      rank->arrays.remember();
      rank->refused_limit = -1;
    }
    rebuild.connect_for_steps();
    return rebuild.has_changed_;
  }

 private:
  // What some rank has found in a phase.
  enum Finding {
    error,
    short_arrays,
    longer_arrays,
    astray,
    new_arrays,
    full_arrays,
    full_links,
    other_layers,
    findings
  };

  WaitingRebuild(DomainJob& job, const Streams& streams, ParticleArrays arrays)
      : job_(job), streams_(streams), arrays_(arrays), policy_(job.policy()), migrated_(job.ranks.size()) {}

  void prepare() {
    const bool had_rooms = std::exchange(job_.has_rooms, false);
    const auto work = [&] {
      for (const auto& rank : job_.ranks) prepare(*rank, had_rooms);
      return job_.rank(0).arrays.text();
    };
    job_.context().group.agree_on("the arrays of the particles", work, "in ParticleHalo::rebuild");
    job_.listed_arrays = arrays_.size();
  }

  // Gives the particles that are there their room. Other ranks hear of that after the first phase.
  void prepare(DomainRank& rank, bool had_rooms) {
    const std::int64_t owned = job_.counts_of(rank).owned;
    job_.expect_all_arrays(arrays_);
    rank.arrays.bind(arrays_, all_uses);
    rank.arrays.expect_length(owned, "those that it owns", true);
    const bool is_double = rank.arrays.find_coordinates(rank.pass.coordinates);
    const bool was_double = std::exchange(rank.pass.wrapping.is_double, is_double);
    rank.pass.owned = 0;
    rank.counts = {.owned = owned};
    ++rank.live->rebuilds;
    Rooms rooms = rank.rooms;
    rooms.all =
        std::min(rooms.all < owned || rooms.all == 0 ? policy_.ample(owned) : rooms.all, rank.arrays.limit());
    rooms.owned =
        std::min(rooms.owned < owned || rooms.owned == 0 ? policy_.ample(owned) : rooms.owned, rooms.all);
    if (had_rooms && rooms == rank.rooms && was_double == is_double &&
        !rank.arrays.are_shorter_than(rooms.all))
      return;
    has_new_arrays_ = true;
    job_.await(rank);
    take(rank, std::move(rooms));
  }

  void take(DomainRank& rank, Rooms rooms) const {
    rank.end_claims();
    rank.rooms = std::move(rooms);
    rank.arrays.bind(arrays_, all_uses, rank.stream, rank.rooms.all);
    rank.arrays.find_coordinates(rank.pass.coordinates);
    rank.take_rooms(rank.stream);
  }

  void repeat_until_it_fits(Phase phase) {
    while (true) {
      job_.queue_phase(streams_, phase, true);
      compare_findings(phase);
      const bool must_repeat = findings_[full_arrays] + findings_[full_links] + findings_[other_layers] > 0;
      has_changed_ = has_changed_ || must_repeat || findings_[new_arrays] != 0;
      for (const auto& rank : job_.ranks) {
        if (findings_[new_arrays] != 0) rank->end_claims();
      }
      if (!must_repeat) return;
      job_.context().group.collectively([&] { make_room(phase); });
    }
  }

  // The one collective call of a phase.
  void compare_findings(Phase phase) {
    std::string text;
    std::string lack;
    findings_ = {};
    findings_[new_arrays] = std::exchange(has_new_arrays_, false) ? 1 : 0;
    for (std::size_t local = 0; local < job_.ranks.size(); ++local) {
      DomainRank& rank = *job_.ranks[local];
      job_.await(rank);
      const DomainReport& report = *rank.pass.report;
      if (phase == migration_phase && job_.position_record != 0)
        migrated_[local] = {report.links, report.links + rank.pass.routes.links};
      const Rooms rooms = rooms_for(local, phase, false);
      const std::int64_t needed = report.counts.owned + report.counts.ghosts;
      rank.room_wanted = std::max(rank.rooms.all, policy_.ample(needed));
      if (text.empty()) text = find_error(rank, needed);
      if (lack.empty() && needed > rank.arrays.limit())
        lack = cat(needs(rank, needed), ", but was given an array for ", rank.arrays.limit(),
                   " that cannot grow: give Buffers, or arrays of room_wanted()");
      findings_[longer_arrays] |= rank.arrays.limit() > rank.refused_limit ? 1 : 0;
      findings_[astray] |= report.problem.kind == Problem::Kind::astray ? 1 : 0;
      findings_[full_arrays] |= rooms.all != rank.rooms.all || rooms.owned != rank.rooms.owned ? 1 : 0;
      findings_[full_links] |= rooms.links != rank.rooms.links ? 1 : 0;
      findings_[other_layers] |= job_.layout.layers_fit(report.shell) ? 0 : 1;
    }
    findings_[error] = text.empty() ? 0 : 1;
    findings_[short_arrays] = lack.empty() ? 0 : 1;
    ProcessGroup& group = job_.context().group;
    findings_ = group.max(findings_);
    if (findings_[error] != 0) group.agree(text.empty() ? text : cat(job_.title, ": ", text));
    if (findings_[short_arrays] == 0) return;
    for (const auto& rank : job_.ranks) rank->refused_limit = rank->arrays.limit();
    lack = cat(job_.title, ": ", group.first(lack));
    // Otherwise a loop that means to make the arrays longer would never end.
    if (findings_[longer_arrays] == 0)
      throw SetupError(lack +
                       ". No rank has made its arrays longer since the last try: a Span counts numbers, and "
                       "room_wanted() counts particles");
    throw RoomError(lack);
  }

  static std::string needs(const DomainRank& rank, std::int64_t needed) {
    return cat("rank ", rank.number, " needs room for ", needed, " particles");
  }

  // What more room cannot mend.
  static std::string find_error(const DomainRank& rank, std::int64_t needed) {
    const Problem& problem = rank.pass.report->problem;
    if (problem.kind != Problem::Kind::none && problem.kind < Problem::Kind::thin_domains)
      return describe_problem(problem, rank.number);
    return needed <= most_particles ? "" : needs(rank, needed) + ", and the limit is 2^30";
  }

  // Only the ghosts' phase knows all counts, and so only that lets a room shrink. Where links are connected
  // anew anyway, they are all made `fresh`, which puts off the next time.
  [[nodiscard]] Rooms rooms_for(std::size_t local, Phase phase, bool fresh) const {
    const DomainRank& rank = *job_.ranks[local];
    const DomainReport& report = *rank.pass.report;
    const auto fit = [&](std::int64_t room, std::int64_t count) {
      return phase == migration_phase ? policy_.at_least(room, count) : policy_.fitted(room, count);
    };
    Rooms rooms = rank.rooms;
    rooms.all = std::min(fit(rooms.all, report.counts.owned + report.counts.ghosts), rank.arrays.limit());
    rooms.owned = std::min(fit(rooms.owned, report.counts.owned), rooms.all);
    for (std::size_t link = 1; link < rooms.links[phase].size(); ++link) {
      const std::int64_t (&counts)[2] = report.links[link].of_side;
      for (const std::size_t side : {0U, 1U}) {
        std::int64_t& room = rooms.links[phase][link][side];
        room = fit(fresh ? -1 : room, counts[side]);
        if (phase == migration_phase) continue;
        // Particles that will cross a face are among the ghosts there now, so a share of those is the first
        // guess.
        const auto guess =
            static_cast<std::int64_t>(policy_.spare * static_cast<double>(std::max(counts[0], counts[1])));
        const std::int64_t seen = link < migrated_[local].size() ? migrated_[local][link].of_side[side] : 0;
        std::int64_t& for_leavers = rooms.links[migration_phase][link][side];
        for_leavers = policy_.fitted(fresh ? -1 : for_leavers, std::max(guess, seen), 4);
      }
    }
    return rooms;
  }

  void make_room(Phase phase) {
    const bool has_new_layers = findings_[other_layers] != 0;
    const bool has_new_links = findings_[full_links] != 0;
    if (has_new_layers) {
      DomainLayout layout = job_.layout;
      layout.fit_layers(job_.rank(0).pass.report->shell);
      job_.layout = std::move(layout);
    }
    for (const Phase each : {migration_phase, ghost_phase}) {
      if (has_new_layers || (has_new_links && each <= phase))
        job_.mails.outdate(each, job_.position_record != 0);
    }
    // The two ends of each link must agree on its room, also if an allocation then fails.
    for (std::size_t local = 0; local < job_.ranks.size(); ++local) {
      DomainRank& rank = *job_.ranks[local];
      rank.rooms = rooms_for(local, phase, has_new_links && phase == ghost_phase);
      if (has_new_layers) rank.take_neighbours(job_.layout, job_.options.shell, policy_.ample(0));
    }
    for (const auto& rank : job_.ranks) {
      rank->take_cuts(rank->stream, job_.layout);
      take(*rank, rank->rooms);
    }
  }

  // The calls between rebuilds can then be captured at once.
  void connect_for_steps() {
    job_.mails.for_each_key([&](Purpose purpose, int record) { job_.connect(purpose, record); });
    job_.rank(0).arrays.describe(summed_uses, 0, records_);
    if (records_.count > 0) job_.connect(Purpose::sums, records_.bytes);
    job_.rank(0).arrays.describe(position_uses, 0, records_);
    job_.connect(Purpose::ghosts, records_.bytes);
    if (job_.options.skin > 0 && !job_.any_move) {
      PlanOptions options = job_.plan;
      options.name += ": moves";
      if (options.transport == Transport::peer && !job_.context().one_node)
        options.transport = Transport::automatic;
      job_.any_move.emplace(job_.comm, 1, Op::max, options);
    }
    job_.position_record = records_.bytes;
    job_.has_rooms = true;
  }

  DomainJob& job_;
  const Streams& streams_;
  ParticleArrays arrays_;
  RoomPolicy policy_;
  Vector<Vector<LinkCounts>> migrated_;  // by local rank. The first rebuild's says nothing of the later ones
  Records records_{};
  std::array<std::int64_t, findings> findings_{};
  bool has_new_arrays_ = false;
  bool has_changed_ = false;
};

}  // namespace halocline::detail
