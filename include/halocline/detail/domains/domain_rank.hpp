// One rank of a ParticleHalo: its memory on the device, and the launches of its passes.
#pragma once

#include <halocline/detail/core/tables.hpp>
#include <halocline/detail/domains/bound_arrays.hpp>
#include <halocline/detail/domains/problems.hpp>
#include <halocline/detail/domains/rooms.hpp>
#include <halocline/detail/domains/run_pass.hpp>
#include <halocline/detail/link/waiting_blocks.hpp>
#include <halocline/detail/plan/ordering.hpp>
#include <halocline/detail/tasks/executor.hpp>

namespace halocline::detail {

class DomainRank : Immovable {
 public:
  using Kind = Pass::Kind;

  DomainRank(const Context& context, int local, const WideParticleOptions& options, const std::string& title)
      : device(context.device(local)),
        number(context.rank(local)),
        ordering(device),
        arrays(context, local, options.axes, title),
        problems(shared<ReportedProblems>(device, number)),
        title_(title) {
    pass.state = reinterpret_cast<DomainState*>(state_.reserve(device, sizeof(DomainState)));
    pass.report = &problems->report();
    live->count = &pass.state->counts.owned;
    pass.axes = options.axes;
    pass.reach = options.reach;
    pass.skin = options.skin;
    std::copy(options.periodic.begin(), options.periodic.end(), pass.wrapping.periodic);
    end_claims();
    if (!device.is_gpu()) return;
    kernels_ = static_cast<const void* const*>(particle_kernels_slot.get());
    if (kernels_ == nullptr)
      misuse(
          "the kernels of ParticleHalo are not in this program: include <halocline/particles.hpp> in one .cu "
          "file, ",
          "or link the CMake target halocline::compiled");
    const DeviceGuard guard(device);
    bool hopper = false;
    for (std::size_t kind = 0; kind < kinds_of_pass; ++kind) hopper = load_kernel(kernels_[kind]);
    const int multiprocessors = gpu::multiprocessors(device.ordinal());
    most_blocks_ = blocks_for_each_multiprocessor * multiprocessors;
    // An early block holds its place while the kernel before it waits for another rank.
    if (hopper)
      most_early_blocks_ = most_waiting_blocks(multiprocessors, context.topology.sharing().ranks_per_gpu);
  }

  // --- Set-up. It waits for the stream, which must follow all earlier work of the pattern.

  // Graphs and channels that have the address of the counts also rely on the rooms, and from now on refuse to
  // run.
  void end_claims() {
    const std::uintptr_t state = state_.allocation()->address();
    holder_.hold({{state, state + sizeof(DomainState)}}, true);
    ++live->growths;
  }

  // All links begin with the room for no particle.
  void take_neighbours(const DomainLayout& layout, Shell shell, std::int64_t least_room) {
    neighbours = {layout, number, shell};
    for (Vector<Rooms::OfLink>& links : rooms.links) {
      links.assign(neighbours.ranks().size(), {least_room, least_room});
      links.front() = {};
    }
  }

  // With the same neighbours the tables keep their addresses, so graphs follow.
  void take_cuts(Stream wait_for, const DomainLayout& layout) {
    Tables tables;
    for (int a = 0; a < 3; ++a) {
      AxisTables& axis = pass.axis[a];
      axis.domains = layout.axis(a).domains();
      tables.add(layout.axis(a).cuts(), axis.cuts);
      tables.add(neighbours.row_for(a), axis.row_for);
      tables.add(neighbours.faces(layout, a), axis.faces);
      tables.add(Vector<double>{layout.axis(a).clearance(layout.layers(a))}, axis.clearance);
    }
    tables.upload(device, wait_for, axis_tables_);
  }

  // Makes the memory for `rooms`. The lists of the last rebuild are lost.
  void take_rooms(Stream wait_for) {
    std::int64_t rows = 0;
    std::int64_t lists = 0;
    for (const Phase phase : {migration_phase, ghost_phase}) {
      upload_routes(wait_for, phase);
      rows = std::max<std::int64_t>(rows, routes_[phase].first_row[3]);
      lists = std::max<std::int64_t>(lists, routes_[phase].lists);
    }
    const bool has_images = neighbours.lists(ghost_phase).first_list[1] > 0;
    arriving_ghosts = rooms.of_links(ghost_phase, arriving_side);
    pass.room = rooms.all;
    pass.owned_room = rooms.owned;
    live->room = static_cast<std::size_t>(rooms.owned);
    pass.most_entries = (has_images ? rooms.all : 0) + rooms.of_links(ghost_phase, sent_side);
    likely_entries = pass.most_entries;
    if (pass.most_entries > INT32_MAX)
      misuse(title_, ": rank ", number, " would give out room for ", pass.most_entries,
             " ghosts, and the limit is 2^31");
    const std::int64_t groups = pass.marks.groups =
        round_up(divide_up(rooms.owned, std::int64_t{Marks::word} * Marks::group), Marks::group);
    reserve(bits_, rows * groups * Marks::group, pass.marks.bits);
    reserve(before_word_, lists * groups * Marks::group, pass.marks.before_word);
    reserve(before_group_, lists * groups, pass.marks.before_group);
    reserve(entries_, pass.most_entries, pass.entries);
    reserve(groups_, pass.most_entries, pass.groups);
    reserve(holes_, rooms.of_links(migration_phase, sent_side), pass.holes);
    const std::int64_t position_bytes = pass.axes * (pass.wrapping.is_double ? 8 : 4);
    reserve(old_positions_, pass.skin > 0 ? rooms.owned * position_bytes : 0, pass.old_positions);
  }

  [[nodiscard]] std::size_t buffer_bytes() const {
    std::size_t bytes = 0;
    for (const Scratch* each :
         {&bits_, &before_word_, &before_group_, &entries_, &groups_, &holes_, &old_positions_})
      bytes += each->capacity();
    return bytes;
  }

  // Makes the next check of the moves ask for a rebuild. It waits for the stream.
  void call_for_rebuild() const {
    const std::int32_t yes = 1;
    copy_bytes(device, stream, &yes, &pass.state->has_moved, sizeof yes);
    synchronize(device, stream);
  }

  // --- Passes. They take what they work on from `pass`.

  void set_box(const SimulationBox<3>& box, const void* on_device) {
    pass.box = box;
    pass.box_on_device = on_device;
    run(Kind::set_box);
  }

  void set_owned(std::int64_t owned) {
    pass.owned = owned;
    counts = {.owned = owned};
    run(Kind::set_owned);
  }

  // By set_owned(), since the last rebuild that waited.
  [[nodiscard]] bool has_outgrown_room() const { return pass.owned > rooms.owned; }

  // The fractions of so many of the bound positions. It waits for the stream.
  Vector<Point> sample(std::int64_t count) {
    Scratch memory;
    Point* samples = nullptr;
    reserve(memory, count, samples);
    pass.samples = {samples, static_cast<std::size_t>(count)};
    const bool was_double = std::exchange(pass.wrapping.is_double, arrays.find_coordinates(pass.coordinates));
    run(Kind::sample, count);
    pass.wrapping.is_double = was_double;
    synchronize(device, stream);
    return download(device, samples, count);
  }

  void enter_phase(Phase phase) {
    pass.migrates = phase == migration_phase;
    pass.routes = routes_[phase];
  }

  // After a rebuild that has waited. Blocks with nothing to do would hold up those of other kernels.
  void take_report() {
    const DomainReport& report = *pass.report;
    counts = report.counts;
    std::int64_t entries = report.counts.ghosts;
    for (int link = 1; link < pass.routes.links; ++link)
      entries += report.links[link].of_side[sent_side] - report.links[link].of_side[arriving_side];
    // An empty rank may yet fill up inside a graph.
    likely_entries = std::max(entries + entries / 16, pass.most_entries / 4);
  }

  // All that comes before the exchange of a phase of a rebuild.
  void list_and_pack() {
    run(pass.migrates ? Kind::mark_owners : Kind::mark_ghosts, rooms.owned);
    run(Kind::count, pass.routes.lists * pass.marks.groups);
    run(Kind::scan, pass.routes.lists);
    run(Kind::tally, pass.routes.lists + 1);
    run(pass.migrates ? Kind::pack_leavers : Kind::list_ghosts, rooms.owned);
    if (!pass.migrates) run(Kind::pack_ghosts, likely_entries);
  }

  // Only the device knows the number of items, so `items` is a guess at it, for the size of the launch. A
  // small launch starts `early` anyway.
  void run(Kind kind, std::int64_t items = 1, bool early = false) {
    pass.kind = kind;
    if (device.is_gpu()) {
      const std::int64_t blocks =
          std::clamp<std::int64_t>(divide_up(items, particle_threads), 1, most_blocks_);
      const DeviceGuard guard(device);
      launch(kernels_[static_cast<std::size_t>(kind)],
             {.blocks = blocks,
              .threads = particle_threads,
              .early = most_early_blocks_ > 0 && (early || blocks <= most_early_blocks_)},
             stream, pass);
    } else if (const Problem problem = run_pass_on_host(pass); problem.kind != Problem::Kind::none) {
      misuse(title_, ": ", describe_problem(problem, number));
    }
  }

  const Device device;
  const int number;
  Ordering ordering;
  BoundArrays arrays;
  const std::shared_ptr<ReportedProblems> problems;
  const std::shared_ptr<LiveState> live = shared<LiveState>();
  Neighbours neighbours;
  Rooms rooms;
  Pass pass{};
  Stream stream;                           // of the present call
  std::optional<gpu::StreamId> stream_id;  // none while that is being captured
  std::optional<ParticleCounts> counts;    // where the host knows them
  std::int64_t room_wanted = 0;
  std::int64_t refused_limit = -1;   // what the arrays could hold, if the last rebuild has lacked room
  std::int64_t arriving_ghosts = 0;  // at most
  std::int64_t likely_entries = 0;

 private:
  static constexpr std::int64_t blocks_for_each_multiprocessor = 8;

  template <class T>
  void reserve(Scratch& memory, std::int64_t count, T*& place) const {
    place = reinterpret_cast<T*>(memory.reserve(device, static_cast<std::size_t>(count) * sizeof(T)));
  }

  void upload_routes(Stream wait_for, Phase phase) {
    const Neighbours::Lists& lists = neighbours.lists(phase);
    Routes& routes = routes_[phase] = lists.routes;
    Vector<ParticleLink> links;
    ParticleLink next{};
    for (int link = 0; link < routes.links; ++link) {
      next.rank = neighbours.ranks()[link];
      links.push_back(next);
      next.first_list = lists.first_list[link + 1];
      for (const std::size_t side : {0U, 1U}) next.room_before[side] += rooms.links[phase][link][side];
    }
    links.push_back(next);
    Tables tables;
    tables.add(lists.list, routes.list);
    tables.add(links, routes.link);
    tables.add(lists.list_at, routes.list_at);
    tables.add(Vector<std::int64_t>(lists.list.size()), routes.totals);
    tables.add(Vector<std::int64_t>(lists.list.size() + 1), routes.begins);
    tables.add(Vector<std::int64_t>(links.size()), routes.arrivals);
    tables.upload(device, wait_for, route_tables_[phase]);
  }

  const std::string& title_;
  const void* const* kernels_ = nullptr;
  std::int64_t most_blocks_ = 1;
  std::int64_t most_early_blocks_ = 0;
  Routes routes_[2]{};
  Scratch state_;
  Holder holder_;
  Scratch axis_tables_;
  Scratch route_tables_[2];
  Scratch bits_;
  Scratch before_word_;
  Scratch before_group_;
  Scratch entries_;
  Scratch groups_;
  Scratch holes_;
  Scratch old_positions_;
};

using DomainRanks = Vector<std::shared_ptr<DomainRank>>;

}  // namespace halocline::detail
