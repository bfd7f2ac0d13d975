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

  /// Collective. The channel carries no atoms until the first replan().
  PmeChannel(const Communicator& comm, const RoleLayout& layout, const PmeChannelOptions& options = {})
      : link_(detail::PmeLink::make(comm, layout, options, detail::element_type<Header>(), untyped({}))) {}

  /// Collective, with next() on the other side. After a repartition each PP rank gives its atoms, whose
  /// memory the channel keeps as a Transfer does; a PME rank of the same process gives none. Sends the counts
  /// and the charges, and waits for the GPU.
  ///
  /// With a `live` count the channel follows the rebuilds of a ParticleHalo, and needs the next replan() only
  /// when a rebuild returns true. The arrays then have at least the count's room, and the forces are
  /// overwritten that far. The count and the charges travel with the coordinates of each step. On the PME
  /// rank, zero coordinates with zero charges fill each slice up to its room.
  void replan(const Streams& streams, const PerRank<Atoms>& atoms, const PerRank<LiveCount>& live = {}) {
    detail::Vector<detail::PmeArrays> arrays;
    for (const Atoms& own : atoms) arrays.push_back(untyped(own));
    link().replan(streams, arrays, live);
  }

  /// Begins a step, by sending `header` over the host. It does not involve the GPU.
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

  /// Moves the coordinates, after the work queued on `streams` and before the work queued next.
  void exchange_coordinates(const Streams& streams) { link().exchange(Quantity::coordinates, streams); }
  /// Begins that and returns at once.
  void start_coordinates(const Streams& streams) { link().start(Quantity::coordinates, streams); }
  /// Lets work on `streams`, which may be others than at the start, see slices()[index] while the rest are
  /// still on their way. Needs PmeChannelOptions::pipelined. Where the transport blocks the host, go by
  /// rising index.
  void finish_slice(std::size_t index, const Streams& streams) { link().finish_slice(index, streams); }
  /// Ends start_coordinates() for the slices that finish_slice() has not had.
  void finish_coordinates(const Streams& streams) { link().finish(Quantity::coordinates, streams); }

  /// Moves the forces, after the work queued on `streams` and before the work queued next.
  void exchange_forces(const Streams& streams) { link().exchange(Quantity::forces, streams); }
  /// Begins that and returns at once.
  void start_forces(const Streams& streams) { link().start(Quantity::forces, streams); }
  /// Ends start_forces().
  void finish_forces(const Streams& streams) { link().finish(Quantity::forces, streams); }

  /// On the steps that need it, as told by the header, a process passes the sum over its PME ranks. That goes
  /// to one PP process, and the others get zero, so the sum of what is returned counts each once. Blocks the
  /// host.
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
