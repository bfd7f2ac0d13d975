// Particles in a box: their owners, their ghosts, and the exchanges between those.
#pragma once

#include <halocline/particles/live_count.hpp>
#include <halocline/particles/particle_array.hpp>
#include <halocline/particles/particle_options.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {
namespace detail {

// A plane lies in a box of height 1, which is not periodic and has one domain.
struct WideParticleOptions : ParticleOptions<3> {
  int axes = 3;
};

template <int N>
HALOCLINE_HOST_DEVICE SimulationBox<3> widen(const SimulationBox<N>& box) {
  SimulationBox<3> wide;
  wide.edges[2][2] = 1;
  for (int axis = 0; axis < N; ++axis) {
    wide.origin[axis] = box.origin[axis];
    for (int k = 0; k < N; ++k) wide.edges[axis][k] = box.edges[axis][k];
  }
  return wide;
}

template <int N, class T, std::size_t size>
std::array<T, N> with_axes(const std::array<T, size>& values, const T& others = {}) {
  std::array<T, N> result;
  for (std::size_t axis = 0; axis < N; ++axis) result[axis] = axis < size ? values[axis] : others;
  return result;
}

template <int N>
WideParticleOptions widen(const ParticleOptions<N>& options) {
  return {
      {widen(options.box), with_axes<3>(options.periodic), options.reach, options.skin, options.shell,
       with_axes<3>(options.ranks, 1), with_axes<3>(options.cuts), options.spare, options.spare_particles},
      N};
}

// A ParticleHalo without its number of axes.
class ParticleDomains : Immovable {
 public:
  virtual ~ParticleDomains() = default;

  // Collective.
  static std::shared_ptr<ParticleDomains> make(const Communicator& comm, const PerRank<std::size_t>& owned,
                                               const WideParticleOptions& options, const PlanOptions& plan);

  virtual bool rebuild(const Streams& streams, ParticleArrays arrays, bool may_wait) = 0;
  virtual void exchange(const Streams& streams, ParticleArrays arrays, const Request& request) = 0;
  virtual void finish(const Streams& streams) = 0;
  virtual void check_moves(const Streams& streams, ParticleArrays arrays) = 0;
  virtual bool needs_rebuild(const Streams& streams, ParticleArrays arrays) = 0;
  // `on_device` is null, or has a box of the pattern's own number of axes for each rank.
  virtual void set_box(const Streams& streams, const SimulationBox<3>& box,
                       const PerRank<Array>* on_device) = 0;
  virtual void set_owned(const Streams& streams, const PerRank<std::size_t>& owned) = 0;
  virtual void set_cuts(const Streams& streams, const Cuts<3>& cuts) = 0;
  virtual void balance(const Streams& streams, ParticleArrays arrays, const PerRank<double>& loads) = 0;
  virtual ParticleCounts counts(Stream stream, int local) = 0;
  [[nodiscard]] virtual const ParticleCounts* device_counts(int local) const = 0;
  [[nodiscard]] virtual LiveCount live_owned(int local) const = 0;
  [[nodiscard]] virtual std::size_t room(int local) const = 0;
  [[nodiscard]] virtual std::size_t room_wanted(int local) const = 0;
  [[nodiscard]] virtual Cuts<3> cuts() const = 0;
  [[nodiscard]] virtual Domain<3> domain(int rank) const = 0;
  [[nodiscard]] virtual PlanInfo info() const = 0;
};

}  // namespace detail

/// Gives each rank the particles of one domain of a box, and copies of those around it, its *ghosts*. All of
/// the work is done on the ranks' devices. It needs `#include <halocline/particles.hpp>`.
///
/// Every process makes the same calls in the same order, with lists of the same types. The calls that take
/// streams are in stream order. Between two rebuilds, each particle must keep its place in the arrays.
/// A ParticleHalo can be moved but not copied.
template <int N>
class ParticleHalo {
 public:
  /// Collective. Divides the box. No particle moves until rebuild().
  /// @param owned How many particles this rank begins with, at the start of its arrays. They may lie
  ///   anywhere.
  /// @throws SetupError if the options are wrong, or differ between ranks.
  ParticleHalo(const Communicator& comm, const PerRank<std::size_t>& owned, const ParticleOptions<N>& options,
               const PlanOptions& plan = {})
      : domains_(detail::ParticleDomains::make(comm, owned, detail::widen(options), plan)) {}

  /// Takes over `other`.
  ParticleHalo(ParticleHalo&& other) noexcept = default;
  /// Takes over `other`.
  ParticleHalo& operator=(ParticleHalo&& other) noexcept = default;

  /// Collective. Moves each particle to the rank whose domain it lies in, wraps it into the box, and chooses
  /// and fills the ghosts. It waits twice for the GPU and makes three small all-reduces, to learn whether all
  /// fits, and makes arrays and messages grow where they need room. Inside a graph it does what
  /// queue_rebuild() does.
  /// @param arrays All arrays that belong to the particles, up to 32, in the same order on all ranks. The
  ///   list may get longer from one rebuild to the next, but not shorter.
  /// @return True on all ranks if an address or room() has changed on any. Take both anew then, and capture
  ///   graphs again.
  /// @throws RoomError if an array of a fixed size is too short. No particle is lost by that, though some may
  ///   have changed their rank. Give the arrays room for room_wanted() particles, keep all that they hold,
  ///   and call again.
  /// @throws SetupError if a position is not finite, or if the arrays are wrong or differ between ranks.
  bool rebuild(const Streams& streams, ParticleArrays arrays) {
    return domains().rebuild(streams, arrays, true);
  }

  /// A rebuild that neither waits for the GPU nor involves other ranks than the neighbours. It follows a
  /// rebuild() with the same `arrays`, and works in the room that this has left. Whatever rebuild() would
  /// have to grow or refuse, and a particle that has jumped over a domain, stops the stream and ends the job,
  /// with a report that names the rank and the cause.
  /// @throws UsageError with that report, on the CPU.
  void queue_rebuild(const Streams& streams, ParticleArrays arrays) {
    domains().rebuild(streams, arrays, false);
  }

  /// Brings the ghosts up to date. The first call with values of a new size is collective, since it connects
  /// the ranks for that size, and cannot be captured. rebuild() prepares two sizes: that of its positions,
  /// and that of its positions with all its ghosted arrays.
  /// @param arrays Those that are positions() or ghosted() are exchanged. They need not have been in the
  ///   rebuild.
  /// @throws UsageError if an array is shorter than room() or does not state its components, if none is to be
  ///   exchanged, or if a rebuild must come first.
  void exchange(const Streams& streams, ParticleArrays arrays) { domains().exchange(streams, arrays, {}); }

  /// Begins the exchange of `arrays` and returns at once. Work queued before finish() runs beside it, and
  /// must not touch the ghosts. The arrays must neither grow nor be swapped until then.
  void start(const Streams& streams, ParticleArrays arrays) {
    domains().exchange(streams, arrays, {.split = true});
  }

  /// The reverse of exchange(), for those of `arrays` that are summed(). It combines each ghost into the
  /// particle that it mirrors, and leaves the ghosts as they are. The order is fixed, so a sum has the same
  /// bits in every run and on every transport.
  /// @throws UsageError as exchange() does.
  void accumulate(const Streams& streams, Op op, ParticleArrays arrays) {
    domains().exchange(streams, arrays, {detail::Direction::reverse, op});
  }

  /// Begins to accumulate `arrays` and returns at once. Work queued before finish() must not write to the
  /// ghosts. It may go on adding to the owned particles.
  void start_accumulate(const Streams& streams, Op op, ParticleArrays arrays) {
    domains().exchange(streams, arrays, {detail::Direction::reverse, op, true});
  }

  /// Ends what start() or start_accumulate() began: work queued on `streams` afterwards sees the result.
  /// @throws UsageError if nothing has been started, or if an array has grown or been swapped since.
  void finish(const Streams& streams) { domains().finish(streams); }

  /// Collective. Does the test of needs_rebuild() on the positions in `arrays`, but does not wait. It leaves
  /// the answer in ParticleCounts::needs_rebuild on all ranks' devices.
  /// @throws UsageError if there is no skin.
  void check_moves(const Streams& streams, ParticleArrays arrays) { domains().check_moves(streams, arrays); }

  /// Collective. Whether a particle of any rank has moved, or the box has shrunk, so far that a pair within
  /// reach may be missing. It reads the positions in `arrays`, and waits for the answer. That is also true
  /// before the first rebuild.
  /// @throws UsageError if there is no skin, and inside a graph.
  [[nodiscard]] bool needs_rebuild(const Streams& streams, ParticleArrays arrays) {
    return domains().needs_rebuild(streams, arrays);
  }

  /// Gives later calls another `box`, which is the same on all ranks. The domains keep their fractions, and
  /// the ghosts stay valid. Scaling the positions is left to you.
  /// @throws UsageError if the box has no volume, and inside a graph.
  void set_box(const Streams& streams, const SimulationBox<N>& box) {
    domains().set_box(streams, detail::widen(box), nullptr);
  }

  /// Gives later calls the one `box` that lies in the memory of each rank's device, such as a barostat's
  /// kernel has written. This form can be captured.
  void set_box(const Streams& streams, const PerRank<Span<const SimulationBox<N>>>& box) {
    PerRank<detail::Array> on_device;
    for (const auto& of_rank : box) on_device.push_back(detail::array_of(of_rank));
    domains().set_box(streams, {}, &on_device);
  }

  /// Says that the first `owned` elements of the arrays are now the particles, after you have added or
  /// removed some. A rebuild must follow on all ranks, but only those whose number has changed need to call
  /// this.
  void set_owned(const Streams& streams, const PerRank<std::size_t>& owned) {
    domains().set_owned(streams, owned);
  }

  /// Collective. Moves the `cuts`, whose number on each axis stays the same. An axis without any is cut
  /// evenly. It waits for the GPU. The next rebuild moves the particles, and needs_rebuild() asks for it.
  /// @throws SetupError if the cuts are wrong, or differ between ranks.
  void set_cuts(const Streams& streams, const Cuts<N>& cuts) {
    domains().set_cuts(streams, detail::with_axes<3>(cuts));
  }

  /// Collective. Sets the cuts of each axis so that its layers of domains have equal loads. A rank's `load`
  /// is any measure of its work, such as its seconds, and by default its number of particles. It is shared
  /// out among a sample of the positions in `arrays`.
  void balance(const Streams& streams, ParticleArrays arrays, const PerRank<double>& load = {}) {
    domains().balance(streams, arrays, load);
  }

  /// The counts of a rank after the work queued on `stream`. It waits for the stream if work there may have
  /// changed them.
  /// @throws UsageError inside a graph, which would keep the numbers of one rebuild.
  [[nodiscard]] ParticleCounts counts(Stream stream, int local = only_rank) {
    return domains().counts(stream, local);
  }

  /// The counts in the memory of a rank's device, for kernels. The address never changes.
  [[nodiscard]] const ParticleCounts* device_counts(int local = only_rank) const {
    return domains().device_counts(local);
  }

  /// The number of owned particles, for a PmeChannel to follow.
  [[nodiscard]] LiveCount live_owned(int local = only_rank) const { return domains().live_owned(local); }

  /// The particles that each array can hold after a rebuild. Owned particles and ghosts are never more.
  [[nodiscard]] std::size_t room(int local = only_rank) const { return domains().room(local); }

  /// After a rebuild has refused arrays of a fixed size: the particles that they should hold in the next try.
  [[nodiscard]] std::size_t room_wanted(int local = only_rank) const { return domains().room_wanted(local); }

  /// The present cuts.
  [[nodiscard]] Cuts<N> cuts() const { return detail::with_axes<N>(domains().cuts()); }

  /// The domain of any `rank` of the job. Ranks count through the domains with the last axis changing
  /// fastest.
  /// @throws UsageError if there is no such rank.
  [[nodiscard]] Domain<N> domain(int rank) const {
    const Domain<3> wide = domains().domain(rank);
    return {detail::with_axes<N>(wide.lower), detail::with_axes<N>(wide.upper)};
  }

  /// The transport of the exchange of positions. The memory, and whether it can be captured, are of all calls
  /// so far.
  [[nodiscard]] PlanInfo info() const { return domains().info(); }

 private:
  [[nodiscard]] detail::ParticleDomains& domains() const {
    if (!domains_) detail::misuse("this ParticleHalo has been moved from");
    return *domains_;
  }

  std::shared_ptr<detail::ParticleDomains> domains_;
};

}  // namespace halocline
