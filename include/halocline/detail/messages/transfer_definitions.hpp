// The functions that transfer.hpp declares.
#pragma once

#include <halocline/detail/core/process_state.hpp>
#include <halocline/detail/plan/box_parts.hpp>
#include <halocline/detail/plan/overlap.hpp>
#include <halocline/plan/transfer.hpp>

namespace halocline {
namespace detail {

// `array` comes with the address of the view, and is narrowed to the memory that the box spans.
inline void add_box_message(const Vector<MessageAxis>& axes, Part like, Array& array, Vector<Part>& parts) {
  Vector<int> order;
  for (const MessageAxis& axis : axes) order.push_back(axis.walked);
  expect_permutation(order);
  const auto is_empty = [](const MessageAxis& axis) { return axis.cells.empty(); };
  if (any_of(axes, is_empty)) {
    parts.push_back(like);
    return;
  }
  StridedBox box;
  Vector<std::int64_t> extents;
  std::int64_t lowest = 0;
  std::int64_t span = 1;
  for (const int number : order) {
    const auto& [cells, of_view, stride, reversed, walked] = axes[number];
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

// Nothing for an empty message. Its box has been checked.
inline std::optional<Footprint> footprint_of(const Array& array, const Vector<MessageAxis>& axes) {
  Vector<Axis> lattice;
  std::int64_t first = 0;
  if (axes.empty()) lattice.push_back({array.bytes / array.type.size, 1});
  for (const MessageAxis& axis : axes) {
    lattice.push_back({axis.cells.size(), axis.stride});
    first += axis.cells.empty() ? 0 : (axis.cells.begin[0] - axis.of_view.begin[0]) * axis.stride;
  }
  const auto is_empty = [](const Axis& axis) { return axis.count == 0; };
  if (array.data == nullptr || any_of(lattice, is_empty)) return std::nullopt;
  return Footprint(array.data + first * array.type.size, array.type.size, lattice);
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
      .ranks = detail::Vector<detail::RankSpec>(ranks), .fixed = true, .array_name = "message"};
  detail::Vector<detail::Access> accesses;
  for (std::size_t number = 0; number < messages.size(); ++number) {
    const Message& message = messages[number];
    const Address& address = message.address_;
    const std::size_t local = detail::local_end(comm, address, message.is_send_);
    detail::RankSpec& spec = plan.ranks[local];
    detail::Vector<detail::Part>& parts = message.is_send_ ? spec.sends : spec.receives;
    detail::Array array = message.array_;
    detail::Part part = detail::contiguous_part(message.is_send_ ? *address.to : *address.from, address.key,
                                                static_cast<int>(spec.arrays.size()), array.type.size, 0,
                                                array.bytes / array.type.size);
    try {
      if (const char* problem = message.claims_.broken())
        detail::misuse("its Buffer or Field ", problem, " since the message was made");
      if (message.sign_ != 1 && (message.sign_ != -1 || !message.is_send_))
        detail::misuse("it has the sign ", message.sign_, ", but that must be 1, or -1 for a send");
      part.negated = message.sign_ < 0 ? detail::Part::all_numbers : 0;
      if (message.axes_.empty()) {
        parts.push_back(part);
      } else {
        detail::add_box_message(message.axes_, part, array, parts);
      }
    } catch (const UsageError& error) {
      detail::misuse("message ", number, " of rank ", comm.rank(static_cast<int>(local)), ": ", error.what());
    }
    spec.arrays.push_back(array);
    if (const auto bytes = detail::footprint_of(message.array_, message.axes_))
      accesses.push_back({*bytes, number, !message.is_send_});
  }
  // The order within an exchange is not defined.
  if (const auto clash = detail::find_clash(accesses)) {
    detail::misuse("messages ", clash->first, " and ", clash->second,
                   " overlap in memory, and one of them is a receive");
  }
  return plan;
}

HALOCLINE_DEFINE void Transfer::claim(const std::vector<Message>& messages) {
  const auto holders = detail::shared<detail::Vector<std::uint64_t>>();
  claims_.clear();
  changes_seen_.reset();
  for (const Message& message : messages) claims_.emplace_back(message.claims_).list_holders(*holders);
  holder_.hold({}, false, holders);
}

HALOCLINE_DEFINE void Transfer::run(const Streams& streams, const detail::Request& request) {
  const std::uint64_t changes = detail::process_state.tenure_changes.load(std::memory_order_relaxed);
  for (std::size_t number = 0; changes != changes_seen_ && number < claims_.size(); ++number) {
    if (const char* problem = claims_[number].broken(&holder_)) {
      detail::misuse(
          "the Buffer or Field of message ", number, " of plan '", info().name, "' ", problem,
          ": give replan() its messages anew, or make a Transfer for each array and swap those too");
    }
  }
  changes_seen_ = changes;
  execute(streams, request);
}

}  // namespace halocline
