// Sorts a rank's particles by destination on its device. Only counts reach the host.
#pragma once

#include <halocline/detail/mesh/index_routes.hpp>
#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/tasks/sorting_pass.hpp>

#include <numeric>

namespace halocline::detail {

class DestinationSorter {
 public:
  DestinationSorter(Device device, int rank, int ranks) : device_(device), rank_(rank), ranks_(ranks) {}

  // A list for each rank that gets particles, this one first. Lists of earlier calls stay valid.
  Vector<SharedList> sort(Span<const int> destinations) {
    pass_ = {};
    pass_.particles = checked_count("the size of a list", destinations.size());
    if (pass_.particles == 0) return {};
    pass_.destinations = bring(destinations);
    pass_.rank = rank_;
    pass_.ranks = ranks_;
    const Vector<int> peers = find_peers();
    return list(peers, count(static_cast<std::int64_t>(peers.size())));
  }

 private:
  using Kind = SortingPass::Kind;
  static constexpr std::int64_t shortest_chunk = 64;

  // They may lie in any memory, and a GPU code has made them on a stream unknown here.
  const int* bring(Span<const int> destinations) {
    if (!device_.is_gpu()) return destinations.data();
    drain(device_);
    const std::size_t bytes = destinations.size() * sizeof(int);
    copy_bytes(device_, {}, destinations.data(), destinations_.reserve(device_, bytes), bytes);
    return reinterpret_cast<const int*>(destinations_.data());
  }

  // The destination of each bucket.
  Vector<int> find_peers() {
    pass_.chunk_size = shortest_chunk;
    pass_.buckets = zeroed<int>(buckets_, ranks_ + 1);
    run(Kind::mark, chunks());
    Vector<int> buckets = download(device_, pass_.buckets, ranks_ + 1);
    if (buckets.back() != 0) refuse();
    Vector<int> peers{rank_};
    for (int to = 0; to < ranks_; ++to) {
      int& bucket = buckets[to];
      if (bucket == 0) continue;
      bucket = static_cast<int>(peers.size());
      peers.push_back(to);
    }
    buckets_.upload(device_, {}, buckets);
    return peers;
  }

  void refuse() const {
    const Vector<int> all = download(device_, pass_.destinations, pass_.particles);
    const auto wrong = find_if(all, [&](int to) { return to != discarded && (to < 0 || to >= ranks_); });
    misuse("particle ", wrong - all.begin(), " of rank ", rank_, " is to go to rank ", *wrong,
           ", but the ranks are 0 to ", ranks_ - 1);
  }

  // Where each group begins in the list, and then where the last one ends.
  Vector<std::int64_t> count(std::int64_t buckets) {
    // With many buckets, longer chunks keep the counters fewer than the particles.
    pass_.chunk_size = std::max(shortest_chunk, 4 * buckets);
    pass_.row_size = round_up(chunks(), SortingPass::group_size);
    const std::int64_t groups = buckets * pass_.row_size / SortingPass::group_size;
    pass_.counters = zeroed<std::int64_t>(counters_, buckets * pass_.row_size);
    pass_.groups = zeroed<std::int64_t>(groups_, groups + 1);
    run(Kind::count, chunks());
    run(Kind::scan, groups);
    Vector<std::int64_t> begins = download(device_, pass_.groups, groups + 1);
    std::exclusive_scan(begins.begin(), begins.end(), begins.begin(), std::int64_t{0});
    return begins;
  }

  Vector<SharedList> list(const Vector<int>& peers, const Vector<std::int64_t>& begins) {
    pass_.list = free_list(begins.back());
    upload_groups(begins);
    run(Kind::scatter, chunks());
    Vector<SharedList> lists;
    Vector<std::int64_t> ends;
    const auto groups_in_row = static_cast<std::size_t>(pass_.row_size / SortingPass::group_size);
    for (std::size_t bucket = 0; bucket < peers.size(); ++bucket) {
      const std::int64_t begin = begins[bucket * groups_in_row];
      const std::int64_t end = begins[(bucket + 1) * groups_in_row];
      if (begin == end) continue;
      lists.emplace_back(peers[bucket], DeviceList{list_.allocation(), pass_.list + begin, end - begin});
      ends.append({begin, end - 1});
    }
    upload_groups(ends);
    run(Kind::look_up, std::ssize(ends));
    ends = download(device_, pass_.groups, std::ssize(ends));
    for (std::size_t i = 0; i < lists.size(); ++i) {
      lists[i].on_device.first = ends[2 * i];
      lists[i].on_device.last = ends[2 * i + 1];
    }
    return lists;
  }

  // A plan keeps its old list until it has been made again, so two take turns.
  std::int64_t* free_list(std::int64_t entries) {
    if (list_.allocation().use_count() > 1) std::swap(list_, other_list_);
    if (list_.allocation().use_count() > 1) list_ = {};
    const std::size_t bytes = static_cast<std::size_t>(entries) * sizeof(std::int64_t);
    if (list_.capacity() == 0) list_.reserve(device_, other_list_.capacity());
    return reinterpret_cast<std::int64_t*>(list_.reserve(device_, bytes));
  }

  void upload_groups(const Vector<std::int64_t>& values) {
    synchronize(device_, {});
    groups_.upload(device_, {}, values);
    pass_.groups = reinterpret_cast<std::int64_t*>(groups_.data());
  }

  template <class T>
  T* zeroed(Scratch& memory, std::int64_t count) const {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
    zero_bytes(device_, {}, memory.reserve(device_, bytes), bytes);
    return reinterpret_cast<T*>(memory.data());
  }

  [[nodiscard]] std::int64_t chunks() const { return divide_up(pass_.particles, pass_.chunk_size); }

  void run(Kind kind, std::int64_t items) {
    constexpr unsigned threads = 128;
    pass_.kind = kind;
    pass_.items = items;
    if (!device_.is_gpu() || items == 0) return run_sorting_pass(pass_, 0, 1);
    const DeviceGuard guard(device_);
    load_kernel(sorting_kernel_slot);
    launch(sorting_kernel_slot.get(), {.blocks = divide_up(items, threads), .threads = threads}, {}, pass_);
  }

  Device device_;
  int rank_;
  int ranks_;
  SortingPass pass_{};
  Scratch destinations_;
  Scratch buckets_;
  Scratch counters_;
  Scratch groups_;
  Scratch list_;
  Scratch other_list_;
};

}  // namespace halocline::detail
