// The exchange between particle ranks and the ranks that compute their long-range forces, as in GROMACS.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/patterns/pme_control.hpp>
#include <halocline/patterns/pme_lanes.hpp>

namespace halocline {

/// Choices for a PmeChannel. All ranks must make the same ones.
struct PmeChannelOptions {
  /// For the plans that carry coordinates, charges and forces.
  PlanOptions plan{};
  /// Gives each sender's coordinates a plan of their own, for finish_slice(). Without it they come in one
  /// launch.
  bool pipelined = false;
};

/// Where the atoms of one PP rank lie in the arrays of its PME rank.
struct PmeSlice {
  int rank = 0;           ///< The PP rank.
  std::size_t first = 0;  ///< Its first atom.
  std::size_t count = 0;  ///< May be 0.
};

/// Carries a `Header` and coordinates from PP ranks to their PME rank in each step, and forces back.
///
/// Processes with a PP rank lead: all of them call replan(), announce() and stop(), in one order and with
/// equal headers. A process with only PME ranks follows, by calling next(). All processes then make the calls
/// for coordinates, forces and results, whichever end they hold. Those for coordinates and forces are in
/// stream order, and can be captured in a Graph where info() says so.
template <Element Header, Element Vector = std::array<float, 3>, Element Charge = float>
class PmeChannel {
 public:
  /// One rank's arrays, of one length and in its device's memory.
  struct Atoms {
    Span<const Vector> coordinates{};  ///< Read on a PP rank, and filled on a PME rank.
    Span<const Charge> charges{};      ///< Likewise, by replan().
    Span<Vector> forces{};             ///< Read on a PME rank, and overwritten on a PP rank.
  };

  /// Collective. The channel carries no atoms until the first replan().
  PmeChannel(const Communicator& comm, const RoleLayout& layout, const PmeChannelOptions& options = {})
      : comm_(comm),
        layout_(layout),
        control_(comm, layout, detail::element_type<Header>(), name_of(options)),
        coordinates_(named(options, "coordinates"), options.pipelined ? largest_block(layout) : 1),
        charges_(named(options, "charges"), 1),
        forces_(named(options, "forces"), 1),
        pipelined_(options.pipelined) {
    detail::context_of(comm)->control.require_same("the PME channel",
                                                   options.pipelined ? "a pipelined one" : "a plain one");
    for (int local = 0; local < comm.local_size(); ++local) ends_.emplace_back(comm.device(local));
  }

  /// Collective, with next() on the other side. After a repartition each PP rank gives its atoms, whose
  /// memory must then stay where it is; a PME rank of the same process gives none. Sends the counts and the
  /// charges. Waits for the GPU; graphs captured earlier must not be launched again.
  void replan(const Streams& streams, const PerRank<Atoms>& atoms) {
    control_.tell(Command::replan, "replan()");
    repartition(streams, atoms);
  }

  /// Begins a step, by sending `header` over the host. It does not involve the GPU.
  void announce(const Header& header) {
    expect_atoms();
    control_.tell(Command::step, "announce()", &header);
  }

  /// Ends the loop of every process that calls next().
  void stop() { control_.tell(Command::stop, "stop()"); }

  /// Waits for the next step and returns its header, or nothing after stop(). It takes part in any replan()
  /// on the way, so atoms() and slices() may have changed.
  [[nodiscard]] std::optional<Header> next(const Streams& streams) {
    Header header{};
    for (Command command{}; (command = control_.listen(&header)) != Command::stop;) {
      if (command == Command::step) return header;
      repartition(streams, std::vector<Atoms>(ends_.size()));
    }
    return std::nullopt;
  }

  /// What a PP rank gave; on a PME rank, the channel's own arrays with the atoms of all its PP ranks.
  [[nodiscard]] const Atoms& atoms(int local = only_rank) const { return end(local).atoms; }
  /// One for each PP rank that this rank serves, in the order of their ranks and without gaps.
  [[nodiscard]] const std::vector<PmeSlice>& slices(int local = only_rank) const { return end(local).slices; }
  /// How often replan() has run, for a PME rank to tell that its atoms have changed.
  [[nodiscard]] std::uint64_t replans() const { return replans_; }
  /// What the plan for the forces, which has all the links, chose.
  [[nodiscard]] const PlanInfo& info() const {
    expect_atoms();
    return forces_.info();
  }
  /// What carries the atoms inside a node.
  [[nodiscard]] Transport transport() const { return info().transport; }

  /// Moves the coordinates, after the work queued on `streams` and before the work queued next.
  void exchange_coordinates(const Streams& streams) { ready(coordinates_).exchange(streams); }
  /// Begins that and returns at once.
  void start_coordinates(const Streams& streams) { ready(coordinates_).start(streams); }
  /// Lets work on `streams`, which may be others than at the start, see slices()[index] while the rest are
  /// still on their way. Needs PmeChannelOptions::pipelined. Where the transport blocks the host, go by
  /// rising index.
  void finish_slice(std::size_t index, const Streams& streams) {
    if (!pipelined_) detail::misuse("finish_slice() needs a channel made with {.pipelined = true}");
    coordinates_.finish_one(index, streams);
  }
  /// Ends start_coordinates() for the slices that finish_slice() has not had.
  void finish_coordinates(const Streams& streams) { coordinates_.finish(streams); }

  /// Moves the forces, after the work queued on `streams` and before the work queued next.
  void exchange_forces(const Streams& streams) { ready(forces_).exchange(streams); }
  /// Begins that and returns at once.
  void start_forces(const Streams& streams) { ready(forces_).start(streams); }
  /// Ends start_forces().
  void finish_forces(const Streams& streams) { forces_.finish(streams); }

  /// On the steps that need it, as told by the header, a process passes the sum over its PME ranks. That goes
  /// to one PP process, and the others get zero, so the sum of what is returned counts each once. Blocks the
  /// host.
  PmeResult exchange_result(const PmeResult& own = {}) { return control_.exchange(own); }

 private:
  using Command = detail::PmeControl::Command;

  struct End {
    explicit End(Device device) : coordinates(device), charges(device), forces(device) {}
    Atoms atoms;
    std::vector<PmeSlice> slices;
    Buffer<Vector> coordinates;
    Buffer<Charge> charges;
    Buffer<Vector> forces;
  };

  struct Messages {
    std::vector<std::vector<Message>> coordinates;
    std::vector<Message> charges{};
    std::vector<Message> forces{};
  };

  static std::string name_of(const PmeChannelOptions& options) {
    return options.plan.name.empty() ? "PME" : options.plan.name;
  }
  static PlanOptions named(const PmeChannelOptions& options, const char* cargo) {
    PlanOptions plan = options.plan;
    plan.name = detail::cat(name_of(options), " ", cargo);
    return plan;
  }
  static std::size_t largest_block(const RoleLayout& layout) {
    return static_cast<std::size_t>(detail::divide_up(layout.count(Role::pp), layout.count(Role::pme)));
  }

  [[nodiscard]] const End& end(int local) const { return ends_[detail::local_index(local, ends_.size())]; }
  void expect_atoms() const {
    if (!planned_) detail::misuse("the PME channel has no atoms: replan() must succeed first");
  }
  detail::Lanes& ready(detail::Lanes& lanes) const {
    expect_atoms();
    return lanes;
  }

  void repartition(const Streams& streams, const PerRank<Atoms>& atoms) {
    std::vector<detail::Parcel> counts;
    comm_.collectively([&] { counts = count_atoms(streams, atoms); });
    planned_ = false;
    counts = detail::context_of(comm_)->control.exchange(std::move(counts));
    Messages messages{std::vector<std::vector<Message>>(coordinates_.size())};
    comm_.collectively([&] {
      for (int local = 0; local < comm_.local_size(); ++local) {
        End& own = ends_[static_cast<std::size_t>(local)];
        if (layout_.role(comm_.rank(local)) == Role::pp) {
          own.atoms = atoms[local];
          list_for_client(comm_.rank(local), own.atoms, messages);
        } else {
          make_room(comm_.rank(local), streams[local], counts, own);
          list_for_server(comm_.rank(local), own, messages);
        }
      }
    });
    charges_.plan(comm_, {messages.charges});
    coordinates_.plan(comm_, messages.coordinates);
    forces_.plan(comm_, {messages.forces});
    charges_.exchange(streams);
    planned_ = true;
    ++replans_;
  }

  [[nodiscard]] std::vector<detail::Parcel> count_atoms(const Streams& streams,
                                                        const PerRank<Atoms>& atoms) const {
    detail::expect_per_rank("a stream", streams.size(), comm_.local_size());
    detail::expect_per_rank("a set of atoms", atoms.size(), comm_.local_size());
    coordinates_.expect_idle();
    forces_.expect_idle();
    std::vector<detail::Parcel> counts;
    for (int local = 0; local < comm_.local_size(); ++local) {
      const int rank = comm_.rank(local);
      const auto& [coordinates, charges, forces] = atoms[local];
      if (charges.size() != coordinates.size() || forces.size() != coordinates.size()) {
        detail::misuse("rank ", rank, " has ", coordinates.size(), " coordinates, ", charges.size(),
                       " charges and ", forces.size(), " forces");
      }
      if (layout_.role(rank) == Role::pp) {
        counts.emplace_back(detail::Parcel{.from = rank, .to = layout_.server(rank)}).put(coordinates.size());
      } else if (coordinates.size() > 0) {
        detail::misuse("rank ", rank, " is a PME rank, and cannot have atoms of its own");
      }
    }
    return counts;
  }

  static void make_room(int rank, Stream stream, std::vector<detail::Parcel>& counts, End& own) {
    own.slices.clear();
    own.atoms = {};
    std::size_t total = 0;
    for (detail::Parcel& count : counts) {
      if (count.to == rank)
        total += own.slices.emplace_back(PmeSlice{count.from, total, count.take<std::size_t>()}).count;
    }
    own.coordinates.resize(stream, total);
    own.charges.resize(stream, total);
    own.forces.resize(stream, total);
    own.atoms = {own.coordinates, own.charges, own.forces};
  }

  void list_for_client(int rank, const Atoms& atoms, Messages& messages) const {
    const int server = layout_.server(rank);
    const int position =
        pipelined_ ? layout_.index(rank) - layout_.index(layout_.clients(server).front()) : 0;
    messages.coordinates[static_cast<std::size_t>(position)].push_back(
        send(atoms.coordinates, {.from = rank, .to = server}));
    messages.charges.push_back(send(atoms.charges, {.from = rank, .to = server}));
    messages.forces.push_back(receive(atoms.forces, {.from = server, .to = rank}));
  }

  void list_for_server(int rank, End& own, Messages& messages) const {
    for (std::size_t position = 0; position < own.slices.size(); ++position) {
      const auto [client, first, count] = own.slices[position];
      const Address in{.from = client, .to = rank};
      messages.coordinates[pipelined_ ? position : 0].push_back(
          receive(own.coordinates.span().subspan(first, count), in));
      messages.charges.push_back(receive(own.charges.span().subspan(first, count), in));
      messages.forces.push_back(send(own.forces.span().subspan(first, count), {.from = rank, .to = client}));
    }
  }

  Communicator comm_;
  RoleLayout layout_;
  detail::PmeControl control_;
  std::vector<End> ends_;  // before the plans, which use them until they are destroyed
  detail::Lanes coordinates_;
  detail::Lanes charges_;
  detail::Lanes forces_;
  bool pipelined_;
  bool planned_ = false;
  std::uint64_t replans_ = 0;
};

}  // namespace halocline
