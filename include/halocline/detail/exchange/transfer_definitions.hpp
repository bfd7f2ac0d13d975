// The functions that transfer.hpp declares.
#pragma once

#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/exchange/box_parts.hpp>
#include <halocline/exchange/transfer.hpp>

namespace halocline {
namespace detail {

// `array` comes with the address of the view, and is narrowed to the memory that the box spans.
inline void add_box_message(const std::vector<MessageAxis>& axes, Part like, Array& array,
                            std::vector<Part>& parts) {
  std::vector<int> order;
  for (const MessageAxis& axis : axes) order.push_back(axis.walked);
  expect_permutation(order);
  const auto is_empty = [](const MessageAxis& axis) { return axis.cells.empty(); };
  if (std::any_of(axes.begin(), axes.end(), is_empty)) return parts.push_back(like);
  StridedBox box;
  std::vector<std::int64_t> extents;
  std::int64_t lowest = 0;
  std::int64_t span = 1;
  for (const int number : order) {
    const auto& [cells, of_view, stride, reversed, walked] = axes[static_cast<std::size_t>(number)];
    if (intersect(cells, of_view) != cells) {
      misuse("on axis ", number, " its box goes from ", cells.begin[0], " to ", cells.end[0],
             ", but its view from ", of_view.begin[0], " to ", of_view.end[0]);
    }
    const std::int64_t length = checked_product(cells.size() - 1, stride);
    const std::int64_t begin = checked_product(cells.begin[0] - of_view.begin[0], stride);
    box.first += begin + (reversed ? length : 0);
    box.axes.insert(box.axes.begin(), {cells.size(), reversed ? -stride : stride});
    lowest += begin + std::min<std::int64_t>(length, 0);
    span += std::abs(length);
    if (cells.size() > 1) extents.push_back(cells.size());
  }
  if (array.data != nullptr) array.data += lowest * array.type.size;
  array.bytes = checked_product(span, array.type.size);
  box.first -= lowest;
  like.shape = FixedText(extents.empty() ? "1" : join(extents, " x "));
  add_box_parts(like, array.type.size, box, parts);
}

// What is received must not lie on anything else of the same exchange, since the order is not defined.
// `numbers` has the message of each array, by local rank.
inline void refuse_overlap(const PlanSpec& plan, const std::vector<std::vector<std::size_t>>& numbers) {
  struct Run {
    std::int64_t begin;
    std::int64_t end;
    std::size_t message;
    bool is_send;
  };
  std::vector<Run> runs;
  SortedOrder by_address;
  for (std::size_t local = 0; local < plan.ranks.size(); ++local) {
    const RankSpec& spec = plan.ranks[local];
    for (const bool is_send : {true, false}) {
      for (const Part& part : is_send ? spec.sends : spec.receives) {
        const Region& region = part.region;
        const std::int64_t length = part.run_bytes();
        for (std::int64_t at = 0; at < part.bytes; at += length) {
          const std::int64_t begin =
              Region::at(spec.array(part).data).offset + region.offset + region.locate(at);
          runs.push_back(
              {begin, begin + length, numbers[local][static_cast<std::size_t>(region.array)], is_send});
          by_address.add(begin);
        }
      }
    }
  }
  const Run* furthest = nullptr;
  for (const std::size_t i : by_address.positions()) {
    const Run& run = runs[i];
    if (furthest != nullptr && furthest->end > run.begin && !(furthest->is_send && run.is_send))
      misuse("messages ", furthest->message, " and ", run.message,
             " overlap in memory, and one of them is a receive");
    if (furthest == nullptr || run.end > furthest->end) furthest = &run;
  }
}

// The local rank that has a message.
inline std::size_t local_end(const Communicator& comm, const Address& address, bool is_send) {
  const std::optional<int>& own = is_send ? address.from : address.to;
  const char* what = is_send ? "a send" : "a receive";
  if (!(is_send ? address.to : address.from)) misuse(what, " needs ", is_send ? ".to" : ".from");
  if (!own && comm.local_size() > 1)
    misuse(what, " needs both .from and .to, since this process owns ", comm.local_size(), " ranks");
  const int local = own.value_or(comm.rank(0)) - comm.rank(0);
  if (local < 0 || local >= comm.local_size()) {
    misuse("process ", comm.process(), " lists ", what, " of rank ", local + comm.rank(0), ", but owns rank ",
           comm.rank(0), " to rank ", comm.rank(comm.local_size() - 1));
  }
  return static_cast<std::size_t>(local);
}

}  // namespace detail

HALOCLINE_DEFINE detail::PlanSpec Transfer::describe(const Communicator& comm,
                                                     const std::vector<Message>& messages) {
  const auto ranks = static_cast<std::size_t>(comm.local_size());
  detail::PlanSpec plan{
      .ranks = std::vector<detail::RankSpec>(ranks), .fixed = true, .array_name = "message"};
  std::vector<std::vector<std::size_t>> numbers(ranks);
  for (std::size_t number = 0; number < messages.size(); ++number) {
    const Message& message = messages[number];
    const Address& address = message.address_;
    const std::size_t local = detail::local_end(comm, address, message.is_send_);
    detail::RankSpec& spec = plan.ranks[local];
    std::vector<detail::Part>& parts = message.is_send_ ? spec.sends : spec.receives;
    detail::Array array = message.array_;
    detail::Part part = detail::contiguous_part(message.is_send_ ? *address.to : *address.from, address.key,
                                                static_cast<int>(spec.arrays.size()), array.type.size, 0,
                                                array.bytes / array.type.size);
    try {
      if (message.sign_ != 1 && (message.sign_ != -1 || !message.is_send_))
        detail::misuse("it has the sign ", message.sign_, ", but that must be 1, or -1 for a send");
      part.negated = message.sign_ < 0 ? detail::Part::all_numbers : 0;
      message.axes_.empty() ? parts.push_back(part)
                            : detail::add_box_message(message.axes_, part, array, parts);
    } catch (const UsageError& error) {
      detail::misuse("message ", number, " of rank ", comm.rank(static_cast<int>(local)), ": ", error.what());
    }
    spec.arrays.push_back(array);
    numbers[local].push_back(number);
  }
  detail::refuse_overlap(plan, numbers);
  return plan;
}

}  // namespace halocline
