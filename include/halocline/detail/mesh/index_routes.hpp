// Lists of array positions for other ranks, and what index halos and migration do with them alike.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/plan/parts.hpp>

namespace halocline::detail {

// An IndexList that plans can share.
struct SharedList {
  int rank = 0;
  Positions indices{};
  std::int64_t highest = -1;  // of those
  std::array<double, 3> shift{};
  DeviceList on_device{};  // in place of `indices`
  Positions twins{};       // see Part

  SharedList(int peer, DeviceList list) : rank(peer), on_device(std::move(list)) {}
  SharedList(int peer, Vector<std::int64_t> list, const std::array<double, 3>& by = {})
      : rank(peer),
        indices(shared<const Vector<std::int64_t>>(std::move(list))),
        highest(highest_index(*indices)),
        shift(by) {}
  [[nodiscard]] std::int64_t size() const { return indices ? std::ssize(*indices) : on_device.count; }
  [[nodiscard]] Part part(int array, std::int64_t element_size) const {
    Part part = indices ? indexed_part(rank, 0, array, element_size, indices, highest)
                        : indexed_part(rank, 0, array, element_size, on_device);
    part.twins = twins;
    return part;
  }
};

// Elements that come from one rank and lie side by side.
struct IncomingRun {
  int rank = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// For a shifted array whose elements have so many `numbers`. One number could be x, y or z.
inline void check_shifted_axis(std::size_t array, std::optional<int> axis, std::int64_t numbers) {
  if (axis && (*axis < 0 || *axis > 2))
    misuse("array ", array, " is shifted along axis ", *axis, ", not 0, 1 or 2");
  if (axis || numbers > 1) return;
  misuse("array ", array, " has one number for each element, so say the axis whose shift it gets, as in ",
         "Shifted<double, 1> or {.shifted = true, .axis = 1} for y");
}

// What one rank sends and receives in an exchange. No list is empty.
struct IndexRoutes {
  Vector<SharedList> sends{};
  Vector<SharedList> receives{};
  Vector<IncomingRun> arrivals{};
  std::int64_t size = 0;  // what an array that receives must hold
  std::int64_t received = 0;

  // If `shifted`, an element's first number gets the shift along `axis`, and the others those that follow.
  void add_parts(RankSpec& spec, int from_array, int to_array, bool shifted = false,
                 std::optional<int> axis = {}) const {
    const std::int64_t bytes = spec.arrays[from_array].type.size;
    for (const SharedList& list : sends) {
      Part& part = spec.sends.emplace_back(list.part(from_array, bytes));
      if (shifted) std::copy(list.shift.begin() + axis.value_or(0), list.shift.end(), part.shift.begin());
    }
    for (const SharedList& list : receives) spec.receives.push_back(list.part(to_array, bytes));
    for (const auto& [rank, first, count] : arrivals)
      spec.receives.push_back(contiguous_part(rank, 0, to_array, bytes, first, count));
  }
};

// Collective. Tells each rank what is coming, and places it from `size` on: by sender, then as listed.
inline void append_arrivals(const Communicator& comm, Vector<IndexRoutes>& routes) {
  Vector<SetupMessage> messages;
  for (int local = 0; local < comm.local_size(); ++local) {
    Map<int, Vector<std::int64_t>> counts;
    for (const SharedList& list : routes[local].sends) counts[list.rank].push_back(list.size());
    for (const auto& [rank, sizes] : counts)
      messages.push_back(SetupMessage{.from = comm.rank(local), .to = rank}).put_all(sizes);
  }
  for (SetupMessage& message : group_of(comm).exchange(std::move(messages))) {
    IndexRoutes& own = routes[message.to - comm.rank(0)];
    for (const std::int64_t count : message.take_all<std::int64_t>()) {
      own.arrivals.push_back({message.from, own.size, count});
      own.size += count;
      own.received += count;
    }
  }
}

// Set-up reads its input on the host, but a GPU code has made it on the GPU, on a stream unknown here.
template <class T>
Vector<T> fetch_input(Device device, Span<const T> values) {
  const std::int64_t count = checked_count("the size of a list", values.size());
  if (count == 0) return {};
  drain(device);
  return download(device, values.data(), count);
}

}  // namespace halocline::detail
