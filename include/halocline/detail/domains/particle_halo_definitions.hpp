// The calls of a ParticleHalo.
#pragma once

#include <halocline/detail/domains/balance.hpp>
#include <halocline/detail/domains/waiting_rebuild.hpp>

namespace halocline::detail {

inline std::uint64_t hash_reals(const std::vector<double>& values, std::uint64_t hash) {
  for (const double value : values) hash = hash_bytes(std::bit_cast<std::uint64_t>(value), hash);
  return hash;
}

// For ranks to compare. The hash has the digits that the text leaves out.
inline std::string text_of(const Cuts<3>& cuts, std::uint64_t hash = 0) {
  std::string text = "cuts";
  for (const std::vector<double>& of_axis : cuts) {
    text += cat(" (", join(of_axis), ")");
    hash = hash_reals(of_axis, hash);
  }
  return cat(text, ", hash ", hash);
}

inline Frame checked_frame(const SimulationBox<3>& box, const WideParticleOptions& options) {
  Frame frame{};
  if (frame.assign(box, options.reach + options.skin)) return frame;
  Vector<std::string> edges;
  for (int axis = 0; axis < options.axes; ++axis) edges.push_back(text_of(box.edges[axis], options.axes));
  misuse("the box with the edges ", join(edges), " from ", text_of(box.origin, options.axes),
         " has no volume, or a number that is not finite");
}

inline void check_options(const WideParticleOptions& options) {
  const auto expect = [](const char* name, double value, double most) {
    if (!is_below(value, huge_length) || value < 0 || value > most)
      misuse(name, " is ", value, ", but must be ",
             most < huge_length ? cat("from 0 to ", most) : "0 or more");
  };
  if (options.reach == ParticleOptions<3>().reach)
    misuse("the reach has not been given; it may be 0 where ghosts are not needed");
  expect("the reach", options.reach, huge_length);
  expect("the skin", options.skin, huge_length);
  expect("spare", options.spare, 100);
  expect("spare_particles", static_cast<double>(options.spare_particles), 1e9);
}

inline std::int64_t checked_owned(const Communicator& comm, const PerRank<std::size_t>& owned, int local) {
  expect_per_rank("a number of particles", owned.size(), comm.local_size());
  if (owned[local] > most_particles)
    misuse("rank ", comm.rank(local), " has ", owned[local], " particles, and the limit is 2^30");
  return static_cast<std::int64_t>(owned[local]);
}

class PlannedDomains final : public ParticleDomains {
 public:
  using Kind = Pass::Kind;

  PlannedDomains(const Communicator& comm, const PerRank<std::size_t>& owned,
                 const WideParticleOptions& options, const PlanOptions& plan)
      : shared_(std::make_shared<DomainJob>(comm, options, plan)), job_(*shared_) {
    const auto set_up = [&] {
      check_options(options);
      const Frame frame = checked_frame(options.box, options);
      job_.layout = {options, frame, comm.size()};
      for (int local = 0; local < comm.local_size(); ++local) {
        DomainRank& rank =
            *job_.ranks.push_back(shared<DomainRank>(job_.context(), local, options, job_.title));
        rank.stream = rank.ordering.get();
        rank.set_box(options.box, nullptr);
        rank.set_owned(checked_owned(comm, owned, local));
        rank.take_neighbours(job_.layout, options.shell, job_.policy().ample(0));
        rank.take_cuts(rank.stream, job_.layout);
      }
      return cat("reach ", options.reach, ", skin ", options.skin,
                 options.shell == Shell::half ? ", half" : ", full", " shell, periodic ",
                 text_of(options.periodic, options.axes), ", ranks ", text_of(options.ranks, options.axes),
                 ", spare ", options.spare, " and ", options.spare_particles, ", box ", frame.hash(), ", ",
                 text_of(options.cuts, hash_reals({options.reach, options.skin, options.spare}, 0)));
    };
    group_of(comm).agree_on("the options of a ParticleHalo", set_up, "making a ParticleHalo");
    job_.watch_ranks();
  }

  // The mail completes an exchange that has been started, and needs no array of the user's for that.
  ~PlannedDomains() override {
    const bool was_captured = job_.was_captured;
    for (const auto& rank : job_.ranks) rank->live->count = nullptr;
    if (job_.started != nullptr) std::exchange(job_.started, nullptr)->outdate(false);
    let_go(std::move(shared_), was_captured);
  }

  bool rebuild(const Streams& streams, ParticleArrays arrays, bool may_wait) override {
    const gpu::TraceRange range(job_.title.c_str());
    job_.enter(streams);
    bool has_changed = false;
    if (may_wait && !job_.is_in_graph()) {
      has_changed = WaitingRebuild::run(job_, streams, arrays);
    } else {
      queue_phases(streams, arrays);
    }
    awaits_rebuild_ = false;
    job_.leave();
    return has_changed;
  }

  void exchange(const Streams& streams, ParticleArrays arrays, const Request& request) override {
    const gpu::TraceRange range(job_.title.c_str());
    const bool sums = request.direction == Direction::reverse;
    const Uses uses = sums ? summed_uses : ghost_uses;
    job_.enter(streams);
    bind_in_room(arrays, uses);
    if (job_.rank(0).arrays.is_empty())
      misuse(job_.title, sums ? " has nothing to accumulate: list the arrays with summed()"
                              : " has nothing to exchange: list the arrays with positions() or ghosted()");
    if (awaits_rebuild_ && !job_.graphs_change_counts)
      misuse(job_.title, " needs a rebuild after set_owned()");
    Mail& mail = job_.address(sums ? Purpose::sums : Purpose::ghosts, uses, checked_op(request.op));
    for (const auto& rank : job_.ranks) {
      rank->pass.rebuilds = false;
      sums ? rank->run(Kind::pack_sums, rank->arriving_ghosts)
           : rank->run(Kind::pack_ghosts, rank->likely_entries);
    }
    if (request.split) note_started(arrays, uses);
    const bool early = !request.split && mail.is_by_kernel();
    mail.send(streams, request.split, early);
    request.split ? static_cast<void>(job_.started = &mail) : deliver(early);
    job_.leave();
  }

  void finish(const Streams& streams) override {
    const gpu::TraceRange range(job_.title.c_str());
    if (job_.started == nullptr)
      misuse("finish() was called on ", job_.title, ", which has not been started");
    job_.take_streams(streams);
    std::exchange(job_.started, nullptr)->finish(streams);
    for (const auto& [array, number, local, data] : started_) {
      if (array.array(number, local, streams.size()).data == data) continue;
      misuse(job_.title, ": array ", number,
             " has grown or been swapped between start and finish, so nothing is delivered");
    }
    deliver(false);
    job_.leave();
  }

  void check_moves(const Streams& streams, ParticleArrays arrays) override {
    expect_skin();
    job_.enter(streams);
    // After set_owned() no position is read, and the arrays need not have their room yet.
    bind_positions(arrays, position_uses, !awaits_rebuild_);
    PerRank<Span<const std::int32_t>> own;
    PerRank<Span<std::int32_t>> of_job;
    for (const auto& rank : job_.ranks) {
      rank->run(Kind::find_moves, rank->rooms.owned);
      own.push_back({&rank->pass.state->has_moved, 1});
      of_job.push_back({&rank->pass.state->counts.needs_rebuild, 1});
    }
    job_.any_move->run(streams, own, of_job);
    forget_counts();
    job_.leave();
  }

  bool needs_rebuild(const Streams& streams, ParticleArrays arrays) override {
    expect_skin();
    job_.take_streams(streams);
    job_.expect_no_graph("needs_rebuild()", "use check_moves(), whose answer stays on the device");
    if (!job_.has_rooms) return true;
    check_moves(streams, arrays);
    return job_.counts_of(job_.rank(0)).needs_rebuild != 0;
  }

  void set_box(const Streams& streams, const SimulationBox<3>& box,
               const PerRank<Array>* on_device) override {
    job_.enter(streams);
    if (on_device == nullptr) {
      job_.expect_no_graph("set_box() with a value", "give it a box in the device's memory");
      checked_frame(box, job_.options);
    } else {
      expect_per_rank("a box", on_device->size(), job_.comm.local_size());
    }
    for (int local = 0; local < streams.size(); ++local) {
      const Array* const array = on_device != nullptr ? &(*on_device)[local] : nullptr;
      if (array != nullptr) {
        if (array->bytes != array->type.size)
          misuse(job_.title, " needs one box, not ", array->bytes / array->type.size);
        check_memory(job_.context(), local, *array, "the box");
        Recording::note(static_cast<const void*>(array->data));
      }
      job_.rank(local).set_box(box, array != nullptr ? array->data : nullptr);
    }
    job_.leave();
  }

  void set_owned(const Streams& streams, const PerRank<std::size_t>& owned) override {
    job_.enter(streams);
    job_.expect_no_graph("set_owned()");
    for (int local = 0; local < streams.size(); ++local) {
      DomainRank& rank = job_.rank(local);
      rank.set_owned(checked_owned(job_.comm, owned, local));
      if (rank.has_outgrown_room()) rank.end_claims();
    }
    awaits_rebuild_ = true;
    job_.leave();
  }

  void set_cuts(const Streams& streams, const Cuts<3>& cuts) override {
    job_.enter(streams);
    job_.expect_no_graph("set_cuts()");
    take_cuts(cuts);
    job_.leave();
  }

  void balance(const Streams& streams, ParticleArrays arrays, const PerRank<double>& loads) override {
    job_.enter(streams);
    job_.expect_no_graph("balance()");
    take_cuts(balanced_cuts(job_, arrays, loads));
    job_.leave();
  }

  ParticleCounts counts(Stream stream, int local) override {
    DomainRank& rank = job_.rank(local);
    rank.stream = stream;
    rank.stream_id = rank.ordering.identify(stream);
    job_.is_capturing = !rank.stream_id;
    job_.expect_no_graph("counts()", "let its kernels read device_counts()");
    if (!rank.counts || job_.graphs_change_counts) rank.ordering.follow_last(stream, *rank.stream_id);
    return job_.counts_of(rank);
  }

  [[nodiscard]] const ParticleCounts* device_counts(int local) const override {
    return &job_.rank(local).pass.state->counts;
  }

  [[nodiscard]] LiveCount live_owned(int local) const override { return LiveCount(job_.rank(local).live); }

  [[nodiscard]] std::size_t room(int local) const override {
    return static_cast<std::size_t>(job_.rank(local).rooms.all);
  }

  [[nodiscard]] std::size_t room_wanted(int local) const override {
    return static_cast<std::size_t>(job_.rank(local).room_wanted);
  }

  [[nodiscard]] Cuts<3> cuts() const override {
    return {job_.layout.axis(0).cuts(), job_.layout.axis(1).cuts(), job_.layout.axis(2).cuts()};
  }

  [[nodiscard]] Domain<3> domain(int rank) const override {
    if (rank < 0 || rank >= job_.comm.size())
      misuse("there is no rank ", rank, ": the ranks are 0 to ", job_.comm.size() - 1);
    const std::array<int, 3> place = job_.layout.place_of(rank);
    Domain<3> domain;
    for (std::size_t a = 0; a < 3; ++a) {
      domain.lower[a] = job_.layout.axis(static_cast<int>(a)).lower_face(place[a]);
      domain.upper[a] = job_.layout.axis(static_cast<int>(a)).lower_face(place[a] + 1);
    }
    return domain;
  }

  [[nodiscard]] PlanInfo info() const override {
    const Mail* const mail = job_.mails.find_ready(Purpose::ghosts, job_.position_record);
    if (mail == nullptr) misuse(job_.title, " has no transport until rebuild() has succeeded");
    PlanInfo info = mail->info();
    info.name = job_.plan.name;
    info.buffer_bytes = 0;
    job_.mails.add_to(info);
    info.capturable = info.capturable && (!job_.any_move || job_.any_move->info().capturable);
    for (const auto& rank : job_.ranks) info.buffer_bytes += rank->buffer_bytes();
    return info;
  }

 private:
  // An array of a split exchange.
  struct Started {
    ParticleArray array;
    std::size_t number;
    int local;
    const std::byte* data;
  };

  void note_started(ParticleArrays arrays, Uses uses) {
    const int ranks = job_.comm.local_size();
    started_.clear();
    for (std::size_t number = 0; number < arrays.size(); ++number) {
      for (int local = 0; local < ranks && uses.has(arrays[number].use()); ++local)
        started_.push_back({arrays[number], number, local, arrays[number].array(number, local, ranks).data});
    }
  }

  void expect_skin() const {
    if (job_.options.skin == 0)
      misuse(job_.title, " has no skin, so any move needs a rebuild: give it one with {.skin = ...}");
  }

  void expect_rooms() const {
    if (!job_.has_rooms)
      misuse(job_.title,
             " needs a rebuild() outside a graph to succeed first, which makes room for the particles");
  }

  void bind_in_room(ParticleArrays arrays, Uses uses, bool needs_room = true) const {
    expect_rooms();
    for (const auto& rank : job_.ranks) {
      rank->arrays.bind(arrays, uses);
      rank->arrays.expect_length(needs_room ? rank->rooms.all : rank->pass.owned,
                                 needs_room ? "its room()" : "those that it owns");
      rank->arrays.for_each_address([](const void* data) { Recording::note(data); });
    }
  }

  // The positions of the last rebuild have been kept in its precision.
  void bind_positions(ParticleArrays arrays, Uses uses, bool needs_room = true) const {
    bind_in_room(arrays, uses, needs_room);
    for (const auto& rank : job_.ranks) {
      if (rank->arrays.find_coordinates(rank->pass.coordinates) != rank->pass.wrapping.is_double)
        misuse(job_.title, " was given positions of another precision than in its last rebuild()");
    }
  }

  void forget_counts() const {
    job_.graphs_change_counts = job_.graphs_change_counts || job_.is_capturing;
    for (const auto& rank : job_.ranks) rank->counts.reset();
  }

  void queue_phases(const Streams& streams, ParticleArrays arrays) const {
    job_.expect_all_arrays(arrays);
    bind_positions(arrays, all_uses);
    for (const auto& rank : job_.ranks) {
      if (rank->has_outgrown_room())
        misuse(job_.title, ": ",
               describe_problem({Problem::Kind::full_domain, 0, rank->pass.owned, rank->rooms.owned},
                                rank->number));
    }
    forget_counts();
    for (const auto& rank : job_.ranks) Recording::with_each_run([live = rank->live] { ++live->rebuilds; });
    job_.queue_phase(streams, migration_phase, false);
    job_.queue_commit();
    job_.queue_phase(streams, ghost_phase, false);
  }

  // The pass that follows the one which has packed.
  void deliver(bool early) const {
    for (const auto& rank : job_.ranks) {
      rank->pass.kind == Kind::pack_sums
          ? rank->run(Kind::add_sums, std::min(rank->likely_entries, rank->rooms.owned), early)
          : rank->run(Kind::unpack_ghosts, rank->arriving_ghosts, early);
    }
  }

  void take_cuts(const Cuts<3>& cuts) {
    DomainLayout layout = job_.layout;
    const auto cut = [&] {
      layout.set_cuts(cuts);
      return text_of(cuts);
    };
    group_of(job_.comm).agree_on("the domains", cut, "moving the cuts of a ParticleHalo");
    job_.layout = std::move(layout);
    for (const auto& rank : job_.ranks) job_.await(*rank);
    for (const auto& rank : job_.ranks) {
      rank->take_cuts(rank->stream, job_.layout);
      rank->call_for_rebuild();
    }
  }

  std::shared_ptr<DomainJob> shared_;  // with the graphs that have captured a call
  DomainJob& job_;
  Vector<Started> started_;
  bool awaits_rebuild_ = false;
};

HALOCLINE_DEFINE std::shared_ptr<ParticleDomains> ParticleDomains::make(const Communicator& comm,
                                                                        const PerRank<std::size_t>& owned,
                                                                        const WideParticleOptions& options,
                                                                        const PlanOptions& plan) {
  return shared<PlannedDomains>(comm, owned, options, plan);
}

}  // namespace halocline::detail
