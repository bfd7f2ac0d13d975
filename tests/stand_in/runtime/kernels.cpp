// The only file that knows the library's private types. It takes the same arguments as the real kernels, and
// checks each access against the allocation in which the array begins.
#include "kernels.hpp"

#include "memory.hpp"
#include "process.hpp"

#include <halocline/detail/domains/run_pass.hpp>
#include <halocline/detail/fft/symmetry.hpp>
#include <halocline/detail/pme/padding.hpp>
#include <halocline/detail/tasks/boxes.hpp>
#include <halocline/detail/tasks/host_copy.hpp>
#include <halocline/detail/tasks/sorting_pass.hpp>
#include <halocline/detail/transport/by_kernel/arguments.hpp>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>
#include <span>

namespace stand_in {
namespace {

namespace lib = halocline::detail;
using Bytes = std::vector<std::byte>;

// Memory as one launch sees it.
struct Kernel {
  const char* name;
  int gpu;
  lib::Bases bases;

  template <class T>
  std::remove_volatile_t<T>* array(T* address, std::int64_t count = 1) const {
    if (count == 0) return nullptr;
    const void* first = const_cast<const std::remove_volatile_t<T>*>(address);
    std::byte* content = reachable_block(gpu, first, name).content_of(first, count * sizeof(T), name);
    return reinterpret_cast<std::remove_volatile_t<T>*>(content);
  }

  // A word that another process or thread may touch at the same time.
  template <class T>
  auto word(T* address) const {
    return std::atomic_ref(*const_cast<std::remove_cv_t<T>*>(array(address)));
  }

  // Calls visit(content, position in the piece, length) for each run of one side of `copy`.
  template <class Visit>
  void for_each_run(const lib::Copy& copy, lib::Region region, Visit visit) const {
    if (copy.begin == copy.end) return;
    const auto run = region.dims == 0 ? copy.end : static_cast<std::int64_t>(region.run.value);
    if (region.positions != nullptr) region.positions = array(region.positions, (copy.end + run - 1) / run);
    const std::byte* base = bases.address(region.array, region.offset);
    const Block& block = reachable_block(gpu, base + region.locate(copy.begin), name);
    for (std::int64_t at = copy.begin, length = 0; at < copy.end; at += length) {
      length = std::min(copy.end - at, run - at % run);
      visit(block.content_of(base + region.locate(at), length, name), at - copy.begin, length);
    }
  }

  Bytes read(const lib::Copy& copy) const {
    Bytes data(copy.end - copy.begin);
    for_each_run(copy, copy.from, [&](const std::byte* from, std::int64_t at, std::int64_t length) {
      std::memcpy(&data[at], from, length);
    });
    if (copy.changes == lib::Scalar::none) return data;
    // A copy of the data onto itself applies the shift or the sign.
    lib::Copy shift = copy;
    shift.from = shift.to = lib::Region::contiguous(0, -copy.begin);
    lib::run_on_host(shift, {{data.data()}});
    return data;
  }

  void write(const lib::Copy& copy, const Bytes& data) const {
    for_each_run(copy, copy.to, [&](std::byte* to, std::int64_t at, std::int64_t length) {
      std::memcpy(to, &data[at], length);
    });
  }

  void run(const lib::Copy* copies, std::int64_t count) const {
    const lib::Copy* all = array(copies, count);
    for (std::int64_t i = 0; i < count; ++i) write(all[i], read(all[i]));
  }

  // The content of `base`, of which `length` bytes at each of the offsets are used.
  std::byte* scattered(const std::byte* base, const std::vector<std::int64_t>& offsets,
                       std::int64_t length) const {
    const auto [least, most] = std::minmax_element(offsets.begin(), offsets.end());
    return const_cast<std::byte*>(array(base + *least, *most - *least + length)) - *least;
  }

  void run(lib::Combine task, halocline::Op op) const {
    if (task.items == 0) return;
    std::byte* base = bases.address(task.array, task.offset);
    if (task.groups == nullptr) {
      const std::int64_t bytes = task.items * lib::size_of(task.scalar);
      base = array(base, bytes);
      task.received = array(task.received, (task.layers - 1) * task.layer_stride + bytes);
    } else {
      const std::int64_t bytes = task.components * lib::size_of(task.scalar);
      task.groups = array(task.groups, task.items);
      std::vector<std::int64_t> in_array;
      std::vector<std::int64_t> in_buffer;
      for (const lib::ArrivalGroup& group : std::span(task.groups, task.items)) {
        in_array.push_back(group.element);
        for (int k = 0; k < group.count; ++k)
          in_buffer.push_back(group.sources[k] * lib::ArrivalGroup::unit(lib::size_of(task.scalar)));
      }
      task.received = scattered(task.received, in_buffer, bytes);
      base = scattered(base, in_array, bytes);
    }
    task.array = 0;
    task.offset = 0;
    lib::combine(task, {{base}}, op, 0, 1);
  }

  // Gives `end` the address of its content.
  void reach(const lib::BoxLaunch& launch, const lib::BoxTask& task, lib::BoxEnd& end) const {
    std::vector<std::int64_t> extremes(2);
    for (int axis = 0; axis < lib::box_axes; ++axis)
      extremes[end.strides[axis] < 0 ? 0 : 1] += std::int64_t{end.strides[axis]} * (task.counts[axis] - 1);
    end.offset = lib::Region::at(scattered(launch.address(end, bases), extremes, task.run)).offset;
    end.array = lib::fixed_address;
  }

  // The warps run backwards, which the CPU's tasks do not.
  void run(const lib::BoxLaunch& launch, bool sums) const {
    const lib::BoxShare* const shares = array(launch.shares, launch.share_count);
    for (std::uint32_t number = launch.share_count; number-- > 0;) {
      lib::BoxTask task = *array(launch.tasks + shares[number].task);
      const lib::BoxEnd* const first = array(launch.sources + task.first_source, task.sources);
      std::vector sources(first, first + task.sources);
      reach(launch, task, task.to);
      for (lib::BoxEnd& source : sources) reach(launch, task, source);
      task.first_source = 0;
      const lib::BoxLaunch alone{&task, sources.data(), nullptr, 1, launch.share_bytes, nullptr, launch.op};
      for (std::uint32_t thread = 0; thread < lib::share_threads; ++thread)
        (sums ? lib::sum_share : lib::copy_share)(alone, bases, {0, shares[number].begin}, thread);
    }
  }

  // The threads take turns in an order that leaves the buckets unsorted.
  void run(lib::ChainingPass pass) const {
    constexpr int threads = 3;
    const lib::ArrivalRun* const first = array(pass.runs, pass.run_count);
    std::vector runs(first, first + pass.run_count);
    for (lib::ArrivalRun& each : runs)
      each.region.positions = array(each.region.positions, each.region.positions != nullptr ? 1 : 0);
    pass.runs = runs.data();
    pass.groups = array(pass.groups, pass.items);
    pass.arrivals = array(pass.arrivals, pass.items);
    pass.gives_up = array(pass.gives_up);
    pass.group_counts = array(pass.group_counts, runs.back().array + 1);
    for (std::int32_t** each : {&pass.buckets, &pass.next_in_bucket}) *each = array(*each, pass.items);
    for (int thread = 0; thread < threads; ++thread) lib::run_chaining_pass(pass, thread, threads);
  }

  // The length of most arrays is not among the arguments, so only their start is checked. The items run
  // backwards, which the CPU's do not.
  void run(lib::SortingPass pass) const {
    pass.destinations = array(pass.destinations, pass.particles);
    pass.buckets = array(pass.buckets, pass.ranks + 1);
    for (std::int64_t** each : {&pass.counters, &pass.groups, &pass.list})
      *each = array(*each, *each != nullptr ? 1 : 0);
    for (std::int64_t item = pass.items - 1; item >= 0; --item) lib::run_sorting_pass(pass, item, pass.items);
  }
};

// The protocol of the exchange kernel. Where the real kernel would spin, this returns and is called again.
class Exchange {
 public:
  Exchange(const Kernel& kernel, const lib::ExchangeArguments& arguments, int blocks)
      : kernel_(kernel), arguments_(arguments), blocks_(blocks) {}

  bool operator()() {
    if (started_ == 0) start();
    const lib::LinkTask* tasks = kernel_.array(arguments_.tasks, arguments_.end);
    std::set<int> awaited;
    std::vector<int> still_left;
    for (const int t : left_) {
      const bool sends = t < arguments_.outgoing_end;
      // As in a block of the real kernel, nothing is received before all has been sent.
      if (!sends && !still_left.empty() && still_left.front() < arguments_.outgoing_end) {
        still_left.push_back(t);
      } else if (!(sends ? send(tasks[t]) : receive(tasks[t], t >= arguments_.unpack_begin))) {
        still_left.push_back(t);
        awaited.insert(tasks[t].link);
      }
    }
    left_ = std::move(still_left);
    if (!left_.empty() && keeps_waiting(awaited)) return false;
    show_waits({});
    std::fill_n(kernel_.array(arguments_.epochs, arguments_.most_linked_blocks),
                arguments_.most_linked_blocks, epoch_);
    return true;
  }

 private:
  static bool has_come(std::uint32_t word, std::uint32_t target) {
    return static_cast<std::int32_t>(word - target) >= 0;
  }

  void start() {
    started_ = seconds_now();
    epoch_ = kernel_.word(arguments_.epochs) + 1;
    for (int i = 0; i < arguments_.links.senders; ++i) {
      kernel_.word(kernel_.array(arguments_.links.announcements + i)->word) = 2 * epoch_ + arguments_.direct;
    }
    kernel_.run(arguments_.local_copies, blocks_ - arguments_.linked_blocks);
    left_.resize(arguments_.end);
    std::iota(left_.begin(), left_.end(), 0);
  }

  std::byte* inbox_of(const lib::LinkTask& task) const {
    return task.inbox.even + std::size_t{epoch_ % 2} * task.inbox.odd_lines * lib::Inbox::line;
  }

  // Each half of a packet is 4 bytes of data under the epoch.
  static std::int64_t halves_of(const lib::LinkTask& task) {
    return (task.copy.end - task.copy.begin + lib::packet_payload - 1) / lib::packet_payload * 2;
  }
  std::uint64_t* packets_of(const lib::LinkTask& task) const {
    std::byte* first = inbox_of(task) + task.copy.begin * lib::packet_growth;
    return kernel_.array(reinterpret_cast<std::uint64_t*>(first), halves_of(task));
  }

  bool send(lib::LinkTask task) const {
    const std::uint32_t announcement =
        task.announcement.word != nullptr ? kernel_.word(task.announcement.word).load() : 2 * epoch_;
    if (!has_come(announcement, 2 * (task.inbox.delivery < lib::Delivery::buffered ? epoch_ : epoch_ - 1)))
      return false;
    Bytes data = kernel_.read(task.copy);
    if (task.inbox.delivery == lib::Delivery::packets) {
      data.resize(4 * halves_of(task));
      std::uint64_t* halves = packets_of(task);
      for (std::int64_t i = 0; i < halves_of(task); ++i) {
        std::uint32_t payload = 0;
        std::memcpy(&payload, &data[4 * i], 4);
        std::atomic_ref(halves[i]).store(std::uint64_t{epoch_} << 32U | payload, std::memory_order_relaxed);
      }
      return true;
    }
    const bool direct = task.inbox.delivery == lib::Delivery::direct ||
                        (task.inbox.delivery == lib::Delivery::direct_if_announced && announcement % 2 == 1);
    if (!direct) task.copy.to = lib::Region::at(inbox_of(task));
    kernel_.write(task.copy, data);
    kernel_.word(task.flag.word) = epoch_;
    return true;
  }

  bool receive(lib::LinkTask task, bool unpacks) const {
    if (task.inbox.delivery != lib::Delivery::packets) {
      if (!has_come(kernel_.word(task.flag.word), epoch_)) return false;
      task.copy.from = lib::Region::at(inbox_of(task));
      if (unpacks) kernel_.write(task.copy, kernel_.read(task.copy));
      return true;
    }
    Bytes data(4 * halves_of(task));
    std::uint64_t* halves = packets_of(task);
    for (std::int64_t i = 0; i < halves_of(task); ++i) {
      const std::uint64_t half = std::atomic_ref(halves[i]);
      if (half >> 32U != epoch_) return false;
      const auto payload = static_cast<std::uint32_t>(half);
      std::memcpy(&data[4 * i], &payload, 4);
    }
    kernel_.write(task.copy, data);
    return true;
  }

  // A long wait is shown to the watchdog, which can cancel it.
  bool keeps_waiting(const std::set<int>& links) {
    constexpr double long_wait = 0.1;
    const double waited = seconds_now() - started_;
    if (waited > long_wait) {
      if (1e9 * waited > static_cast<double>(lib::longest_wait_ns)) {
        fault("exchange_kernel traps after waiting for ", waited, " s");
      }
      show_waits(links);
      if (kernel_.word(arguments_.links.alarm.on_host) != 0)
        kernel_.word(arguments_.links.alarm.cancelled) = 1;
    }
    return kernel_.word(arguments_.links.alarm.cancelled) == 0;
  }

  void show_waits(const std::set<int>& links) {
    for (const int link : links)
      kernel_.word(arguments_.links.alarm.on_host + 1 + link) = epoch_ | 0x80000000U;
    for (const int link : shown_) {
      if (!links.contains(link)) kernel_.word(arguments_.links.alarm.on_host + 1 + link) = 0;
    }
    shown_ = links;
  }

  Kernel kernel_;
  lib::ExchangeArguments arguments_;
  int blocks_;
  double started_ = 0;
  std::uint32_t epoch_ = 0;
  std::vector<int> left_;  // the tasks that are not done
  std::set<int> shown_;    // the links whose alarm word is set
};

// A pass of a ParticleHalo. The threads run backwards, which the CPU's items do not.
class ParticlePass {
 public:
  ParticlePass(const Kernel& kernel, const lib::Pass& pass, std::int64_t threads)
      : kernel_(kernel), pass_(pass), threads_(threads) {}

  bool operator()() {
    lib::DomainReport& report = *kernel_.array(pass_.report);
    if (threads_ > 0) reach_memory();
    for (std::int64_t thread = std::exchange(threads_, 0) - 1, step = thread + 1; thread >= 0; --thread) {
      const lib::Problem problem = lib::run_pass_on_host(pass_, thread, step);
      if (problem.kind == lib::Problem::Kind::none) continue;
      report.fault = {lib::Problem::Kind::none, problem.peer, problem.number, problem.room};
      std::atomic_ref(report.fault.kind) = problem.kind;
      is_stopped_ = true;
    }
    return !is_stopped_ || std::atomic_ref(report.cancelled) != 0;
  }

 private:
  // A pass also has addresses that it does not use, and that may be stale. So one that the GPU cannot reach
  // stays as it is, and the host faults if it is touched.
  template <class... T>
  void reach(T*&... addresses) const {
    const auto reach_one = [&]<class U>(U*& address) {
      const Block* const block = block_at(address);
      if (block != nullptr && block->gpu == kernel_.gpu)
        address = reinterpret_cast<U*>(block->content_of(address, 1, kernel_.name));
    };
    (reach_one(addresses), ...);
  }

  void reach_memory() {
    lib::Pass& pass = pass_;
    lib::Routes& routes = pass.routes;
    lib::Point* samples = pass.samples.data();
    reach(pass.state, pass.entries, pass.groups, pass.holes, pass.old_positions, pass.outbox, pass.inbox,
          pass.box_on_device);
    reach(routes.list, routes.link, routes.list_at, routes.totals, routes.begins, routes.arrivals);
    reach(pass.marks.bits, pass.marks.before_word, pass.marks.before_group, samples);
    pass.samples = {samples, pass.samples.size()};
    for (lib::AxisTables& axis : pass.axis) reach(axis.cuts, axis.row_for, axis.faces, axis.clearance);
    for (std::byte*& data : pass.coordinates.data) reach(data);
    for (lib::PassArray& array : pass.records.arrays) reach(array.data);
  }

  Kernel kernel_;
  lib::Pass pass_;
  std::int64_t threads_;  // that have not run
  bool is_stopped_ = false;
};

template <class T>
T argument(void** arguments, int position) {
  return *static_cast<const T*>(arguments[position]);
}

}  // namespace

Step kernel_step(const std::string& name, int gpu, dim3 grid, void** arguments) {
  Kernel kernel{nullptr, gpu, {}};
  // The mangled name of a template goes on with its arguments.
  const auto is = [&](const char* plain, const char* next = "E") {
    kernel.name = plain;
    return name.find("9halocline6detail") != std::string::npos &&
           name.find(text(std::strlen(plain), plain, next)) != std::string::npos;
  };
  if (is("store_kernel")) {
    return [kernel, word = argument<std::uint32_t*>(arguments, 0),
            value = argument<std::uint32_t>(arguments, 1)] {
      kernel.word(word) = value;
      return true;
    };
  }
  if (is("sort_key_kernel")) {
    return [kernel, task = argument<lib::SortKeyTask>(arguments, 0)] {
      lib::SortKeyTask on_host = task;
      on_host.from = kernel.array(task.from, task.count * lib::size_of(task.scalar));
      on_host.to = kernel.array(task.to, task.count * lib::size_of(task.scalar));
      lib::convert_sort_keys(on_host, 0, 1);
      return true;
    };
  }
  if (is("sorting_kernel")) {
    return [kernel, pass = argument<lib::SortingPass>(arguments, 0)] {
      kernel.run(pass);
      return true;
    };
  }
  if (is("chaining_kernel")) {
    return [kernel, pass = argument<lib::ChainingPass>(arguments, 0)] {
      kernel.run(pass);
      return true;
    };
  }
  if (is("particle_kernel", "I"))
    return ParticlePass(kernel, argument<lib::Pass>(arguments, 0),
                        std::int64_t{grid.x} * lib::particle_threads);
  if (is("padding_kernel")) {
    return [kernel, grid, rows = argument<const lib::Padding*>(arguments, 0)] {
      for (lib::Padding row : std::span(kernel.array(rows, grid.y), grid.y)) {
        row.count = kernel.array(row.count);
        row.data = kernel.array(row.data, row.room_bytes);
        lib::clear_padding(row, 0, 1);
      }
      return true;
    };
  }
  if (is("symmetry_kernel")) {
    return [kernel, task = argument<lib::Symmetry>(arguments, 0)] {
      lib::Symmetry on_host = task;
      const std::int64_t mode_bytes = task.is_double ? 16 : 8;
      on_host.data = kernel.array(task.data, task.planes * task.rows * task.modes_in_row() * mode_bytes);
      lib::restore_symmetry(on_host, 0, 1);
      return true;
    };
  }
  if (is("copy_kernel")) {
    kernel.bases = argument<lib::Bases>(arguments, 1);
    return [kernel, grid, copies = argument<const lib::Copy*>(arguments, 0)] {
      kernel.run(copies, grid.x);
      return true;
    };
  }
  if (const bool sums = is("box_kernel", "ILb1"); sums || is("box_kernel", "ILb0")) {
    kernel.bases = argument<lib::Bases>(arguments, 1);
    return [kernel, sums, launch = argument<lib::BoxLaunch>(arguments, 0)] {
      kernel.run(launch, sums);
      return true;
    };
  }
  if (is("combine_kernel")) {
    kernel.bases = argument<lib::Bases>(arguments, 1);
    return [kernel, grid, tasks = argument<const lib::Combine*>(arguments, 0),
            op = argument<halocline::Op>(arguments, 2)] {
      for (unsigned row = 0; row < grid.y; ++row) kernel.run(kernel.array(tasks, grid.y)[row], op);
      return true;
    };
  }
  if (is("exchange_kernel", "ILb0")) {
    kernel.bases = argument<lib::Bases>(arguments, 1);
    return slowed("kernel",
                  Exchange(kernel, argument<lib::ExchangeArguments>(arguments, 0), static_cast<int>(grid.x)));
  }
  return {};
}

}  // namespace stand_in
