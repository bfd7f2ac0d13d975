// The exchange between particle ranks and the ranks that compute their long-range forces, as in GROMACS.
#pragma once

#include <halocline/comm/roles.hpp>
#include <halocline/particles/pme_types.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {
namespace detail {

// A PmeChannel without its element types.
class PmeLink : Immovable {
 public:
  enum class Quantity { coordinates, forces };

  virtual ~PmeLink() = default;

  // Collective. `kinds` has only types.
  static std::unique_ptr<PmeLink> make(const Communicator& comm, const RoleLayout& layout,
                                       const PmeChannelOptions& options, const ElementType& header,
                                       const PmeArrays& kinds);

  virtual void replan(const Streams& streams, const Vector<PmeArrays>& atoms,
                      const PerRank<LiveCount>& live) = 0;
  virtual void announce(const void* header) = 0;
  virtual void stop() = 0;
  virtual bool next(const Streams& streams, void* header) = 0;

  [[nodiscard]] virtual const PmeArrays& atoms(int local) const = 0;
  [[nodiscard]] virtual const std::vector<PmeSlice>& slices(int local) const = 0;
  [[nodiscard]] virtual Span<const std::int64_t> device_counts(int local) const = 0;
  [[nodiscard]] virtual const PlanInfo& info() const = 0;

  virtual void exchange(Quantity quantity, const Streams& streams) = 0;
  virtual void start(Quantity quantity, const Streams& streams) = 0;
  virtual void finish(Quantity quantity, const Streams& streams) = 0;
  virtual void finish_slice(std::size_t index, const Streams& streams) = 0;
  virtual PmeResult exchange_result(const PmeResult& own) = 0;
};

}  // namespace detail

/// Carries a `Header` and coordinates from PP ranks to their PME rank in each step, and forces back.
///
/// Processes with a PP rank lead: all of them call replan(), announce() and stop(), in one order and with
/// equal headers. A process with only PME ranks follows, by calling next(). All processes then make the calls
/// for coordinates, forces and results, whichever end they hold. Those for coordinates and forces are in
/// stream order, and can be captured in a Graph where info() says so. A channel can be moved but not copied.
template <Element Header, Element Vector = std::array<float, 3>, Element Charge = float>
class PmeChannel {
 public:
  /// One rank's arrays, of one length and in its device's memory.
  struct Atoms {
    Span<const Vector> coordinates{};  ///< Read on a PP rank, and filled on a PME rank.
    Span<const Charge> charges{};      ///< Likewise; see replan().
    Span<Vector> forces{};             ///< Read on a PME rank, and overwritten on a PP rank.
  };

  /// Collective. Joins each PP rank of `layout` to its PME rank. The channel carries no atoms until the first
  /// replan().
  /// @throws SetupError if the layout does not fit the communicator, or the ranks differ in their arguments.
  PmeChannel(const Communicator& comm, const RoleLayout& layout, const PmeChannelOptions& options = {})
      : link_(detail::PmeLink::make(comm, layout, options, detail::element_type<Header>(), untyped({}))) {}

  /// Collective, with next() on the other side. Gives the channel the atoms after a repartition. It sends the
  /// counts and the charges, and waits for the GPU.
  /// @param atoms The arrays of a PP rank, whose memory the channel keeps as a Transfer does. A PME rank of
  ///   the same process gives none.
  /// @param live With this count the channel follows the rebuilds of a ParticleHalo, and needs the next
  ///   replan() only when a rebuild returns true. The arrays then have at least the count's room, and the
  ///   forces are overwritten that far. The count and the charges travel with the coordinates of each step.
  ///   On the PME rank, zero coordinates with zero charges fill each slice up to its room.
  /// @throws SetupError on both sides if the arrays are wrong. The PME side may then call next() again, and
  ///   the PP side replan() or stop().
  void replan(const Streams& streams, const PerRank<Atoms>& atoms, const PerRank<LiveCount>& live = {}) {
    detail::Vector<detail::PmeArrays> arrays;
    for (const Atoms& own : atoms) arrays.push_back(untyped(own));
    link().replan(streams, arrays, live);
  }

  /// Begins a step. The last PP rank of each block sends `header` over the host, which does not involve the
  /// GPU.
  void announce(const Header& header) { link().announce(&header); }

  /// Ends the loop of every process that calls next().
  void stop() { link().stop(); }

  /// Waits for the next step and returns its header, or nothing after stop(). It takes part in any replan()
  /// on the way, so atoms() and slices() may have changed.
  [[nodiscard]] std::optional<Header> next(const Streams& streams) {
    Header header{};
    return link().next(streams, &header) ? std::optional(header) : std::nullopt;
  }

  /// What a PP rank gave; on a PME rank, the channel's own arrays with the atoms of all its PP ranks.
  [[nodiscard]] Atoms atoms(int local = only_rank) const {
    const detail::PmeArrays& own = link().atoms(local);
    return {typed<Vector>(own.coordinates), typed<Charge>(own.charges), typed<Vector>(own.forces)};
  }
  /// One for each PP rank that this rank serves, in the order of their ranks and without gaps.
  [[nodiscard]] const std::vector<PmeSlice>& slices(int local = only_rank) const {
    return link().slices(local);
  }
  /// For kernels, in the rank's device's memory: how many atoms each slice has got with the last coordinates.
  [[nodiscard]] Span<const std::int64_t> device_counts(int local = only_rank) const {
    return link().device_counts(local);
  }
  /// What the plan for the forces, which has all the links, chose.
  [[nodiscard]] const PlanInfo& info() const { return link().info(); }

  /// Moves the coordinates to the PME ranks. The atoms must keep their places until the forces are back.
  /// @throws UsageError if a Buffer of the last replan() has grown, migrated or been swapped.
  void exchange_coordinates(const Streams& streams) { link().exchange(Quantity::coordinates, streams); }
  /// Begins exchange_coordinates() and returns at once.
  void start_coordinates(const Streams& streams) { link().start(Quantity::coordinates, streams); }
  /// Lets work on `streams`, which may be others than at the start, see the slice number `index` while the
  /// rest are still on their way. It needs PmeChannelOptions::pipelined. On `nccl`, `mpi` and `staged` the
  /// slices arrive in order, so go by rising index.
  void finish_slice(std::size_t index, const Streams& streams) { link().finish_slice(index, streams); }
  /// Ends start_coordinates() for the slices that finish_slice() has not had.
  void finish_coordinates(const Streams& streams) { link().finish(Quantity::coordinates, streams); }

  /// Moves the forces to the PP ranks, whose arrays it overwrites.
  /// @throws UsageError as exchange_coordinates() does.
  void exchange_forces(const Streams& streams) { link().exchange(Quantity::forces, streams); }
  /// Begins exchange_forces() and returns at once.
  void start_forces(const Streams& streams) { link().start(Quantity::forces, streams); }
  /// Ends start_forces().
  void finish_forces(const Streams& streams) { link().finish(Quantity::forces, streams); }

  /// Brings the energy and the virial to the PP side. Both sides call it in the same steps, as a flag in the
  /// header can arrange. It blocks the host.
  /// @param own The sum over the PME ranks of this process.
  /// @return That result in one PP process of the block, and zero in the others, so that a sum over all
  ///   counts it once.
  PmeResult exchange_result(const PmeResult& own = {}) { return link().exchange_result(own); }

 private:
  using Quantity = detail::PmeLink::Quantity;

  static detail::PmeArrays untyped(const Atoms& atoms) {
    return {detail::array_of(atoms.coordinates), detail::array_of(atoms.charges),
            detail::array_of(atoms.forces)};
  }
  template <class T>
  static Span<T> typed(const detail::Array& array) {
    return {reinterpret_cast<T*>(array.data), static_cast<std::size_t>(array.bytes) / sizeof(T)};
  }

  [[nodiscard]] detail::PmeLink& link() const {
    if (!link_) detail::misuse("this channel has been moved from");
    return *link_;
  }

  std::unique_ptr<detail::PmeLink> link_;
};

}  // namespace halocline
