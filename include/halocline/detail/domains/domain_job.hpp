// What all calls of a ParticleHalo share, and how each is kept in order with the last, whatever its stream.
#pragma once

#include <halocline/detail/domains/mail.hpp>
#include <halocline/plan/all_reduce.hpp>

namespace halocline::detail {

class DomainJob : public std::enable_shared_from_this<DomainJob>, Immovable {
 public:
  DomainJob(Communicator of, WideParticleOptions given, PlanOptions for_plans)
      : comm(std::move(of)), options(std::move(given)), plan(std::move(for_plans)) {
    if (plan.name.empty()) plan.name = "particles";
    plan.reverse = false;
    title = cat("plan '", plan.name, "'");
  }

  [[nodiscard]] Context& context() const { return *context_of(comm); }
  [[nodiscard]] RoomPolicy policy() const { return {options.spare, options.spare_particles}; }
  [[nodiscard]] DomainRank& rank(int local) const { return *ranks[local_index(local, ranks.size())]; }

  // A problem that stops a GPU is reported also where the watchdog has been told to leave waits alone.
  void watch_ranks() {
    if (!context().first_gpu().is_gpu()) return;
    const auto group = shared<WatchGroup>();
    group->timeout = no_timeout;
    group->who = context().group.watch().group->name();
    watched_.emplace(group, 0, title);
    for (const auto& each : ranks) (*watched_)->add(each->problems);
  }

  // --- A call that queues work lies between enter() and leave().

  void enter(const Streams& streams) {
    expect_idle();
    take_streams(streams);
    for (const auto& each : ranks) {
      if (each->stream_id) each->ordering.follow_last(each->stream, *each->stream_id);
      if (!each->stream_id) keep_with_graph(each->device, each->stream, shared_from_this());
      Recording::note(static_cast<const void*>(each->pass.state));
    }
    was_captured = was_captured || is_capturing;
    Recording* const recording = Recording::current();
    if (recording == nullptr) return;
    if (!is_capturing) return Recording::expect_no_capture(title);
    CapturedCalls<DomainJob>::in(*recording, *this).add({}, streams, *recording);
  }

  // All that the end of a split exchange needs, since that follows its start anyway.
  void take_streams(const Streams& streams) {
    throw_if_failed();
    expect_per_rank("a stream", streams.size(), comm.local_size());
    is_capturing = false;
    for (int local = 0; local < streams.size(); ++local) {
      DomainRank& each = rank(local);
      each.stream = streams[local];
      each.stream_id = each.ordering.identify(each.stream);
      is_capturing = is_capturing || !each.stream_id;
    }
  }

  void leave() const {
    for (const auto& each : ranks) {
      if (each->stream_id) each->ordering.set_last(each->stream, *each->stream_id);
    }
  }

  // On the CPU too, so that a program that is right there is right on a GPU.
  [[nodiscard]] bool is_in_graph() const { return is_capturing || Recording::current() != nullptr; }

  void expect_no_graph(const char* call, const char* instead = "call it beside launch()") const {
    if (is_in_graph()) misuse(call, " of ", title, " cannot be part of a graph: ", instead);
  }

  void expect_all_arrays(ParticleArrays arrays) const {
    if (arrays.size() >= listed_arrays) return;
    misuse(title, " was given ", arrays.size(), " arrays for a rebuild, and ", listed_arrays,
           " for the last: one that is left out ",
           "would lose the order of the particles. To do without it for good, make a new ParticleHalo");
  }

  void await(const DomainRank& each) const {
    context().group.await(each.device, each.stream);
    throw_if_failed();
  }

  // After the work on the rank's stream.
  ParticleCounts counts_of(DomainRank& each) const {
    if (each.counts && !graphs_change_counts) return *each.counts;
    ParticleCounts& counts = each.pass.report->counts;
    copy_bytes(each.device, each.stream, &each.pass.state->counts, &counts, sizeof counts);
    await(each);
    return each.counts.emplace(counts);
  }

  // Collective unless it has been connected for the present rooms.
  Mail& connect(Purpose purpose, int record) {
    return mails.get(comm, ranks, purpose, record, plan, is_capturing);
  }

  // Describes the bound arrays of these `uses` to the next passes, and gives those the mail for them.
  Mail& address(Purpose purpose, Uses uses, Op op = Op::sum) {
    for (const auto& each : ranks) {
      each->enter_phase(phase_of(purpose));
      each->pass.op = op;
      each->arrays.describe(uses, hash_bytes(std::array{static_cast<int>(purpose), static_cast<int>(op)}, 1),
                            each->pass.records);
    }
    const Records& first = rank(0).pass.records;
    for (const auto& each : ranks) {
      if (each->pass.records.signature != first.signature)
        misuse(title, " was given other arrays for rank ", each->number);
    }
    Mail& mail = connect(purpose, first.bytes);
    mail.lend_boxes(ranks);
    return mail;
  }

  // A phase of a rebuild, but for the migration's commit.
  void queue_phase(const Streams& streams, Phase phase, bool host_waits) {
    Mail& mail = phase == migration_phase ? address(Purpose::migration, all_uses)
                                          : address(Purpose::ghosts, ghost_uses);
    for (const auto& each : ranks) {
      each->pass.rebuilds = true;
      each->pass.host_waits = host_waits;
      each->list_and_pack();
    }
    mail.send(streams);
    for (const auto& each : ranks) {
      each->run(Pass::Kind::judge, each->pass.routes.links + 1);
      if (phase == ghost_phase) each->run(Pass::Kind::unpack_ghosts, each->arriving_ghosts);
    }
  }

  void queue_commit() const {
    for (const auto& each : ranks)
      each->run(Pass::Kind::commit, each->rooms.of_links(migration_phase, arriving_side));
  }

  // --- For CapturedCalls. The plans of the mail check and count their own calls.

  Ordering& ordering(int local) const { return rank(local).ordering; }
  [[nodiscard]] static std::uint64_t set_ups() { return 0; }
  void expect_launchable(std::uint64_t /*set_up*/) const { expect_idle(); }
  void count_launch(const Request& /*request*/) const {}
  void end_launch(Stream /*stream*/, gpu::StreamId /*id*/) const {}

  const Communicator comm;
  const WideParticleOptions options;
  PlanOptions plan;
  std::string title;
  DomainLayout layout;
  DomainRanks ranks;
  Mails mails;
  std::optional<AllReduce<std::int32_t>> any_move;
  Mail* started = nullptr;  // between start and finish

  bool is_capturing = false;  // the present call
  bool was_captured = false;
  bool graphs_change_counts = false;
  bool has_rooms = false;         // the last rebuild that waited has succeeded
  std::size_t listed_arrays = 0;  // in the last rebuild that waited
  int position_record = 0;        // of the last rebuild that has succeeded; 0 before the first

 private:
  void expect_idle() const {
    if (started != nullptr) misuse(title, " has been started and not finished: call finish() first");
  }

  std::optional<Watched> watched_;
};

}  // namespace halocline::detail
