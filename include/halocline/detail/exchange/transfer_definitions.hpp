// The functions that transfer.hpp declares.
#pragma once

#include <halocline/detail/core/sorting.hpp>
#include <halocline/exchange/transfer.hpp>

namespace halocline {

HALOCLINE_DEFINE detail::PlanSpec Transfer::describe(const Communicator& comm,
                                                     const std::vector<Message>& messages) {
  detail::PlanSpec plan{.ranks = std::vector<detail::RankSpec>(static_cast<std::size_t>(comm.local_size())),
                        .fixed = true};
  for (const Message& message : messages) {
    const auto& [from, to, key] = message.address_;
    const std::optional<int>& own = message.is_send_ ? from : to;
    const std::optional<int>& peer = message.is_send_ ? to : from;
    const char* what = message.is_send_ ? "a send" : "a receive";
    if (!peer) detail::misuse(what, " needs ", message.is_send_ ? ".to" : ".from");
    if (!own && comm.local_size() > 1) {
      detail::misuse(what, " needs both .from and .to, since this process owns ", comm.local_size(),
                     " ranks");
    }
    const int local = own.value_or(comm.rank(0)) - comm.rank(0);
    if (local < 0 || local >= comm.local_size()) {
      detail::misuse("process ", comm.process(), " lists ", what, " of rank ", local + comm.rank(0),
                     ", but owns rank ", comm.rank(0), " to rank ", comm.rank(comm.local_size() - 1));
    }
    detail::RankSpec& spec = plan.ranks[static_cast<std::size_t>(local)];
    const detail::Array& array = message.array_;
    (message.is_send_ ? spec.sends : spec.receives)
        .push_back(detail::contiguous_part(*peer, key, static_cast<int>(spec.arrays.size()), array.type.size,
                                           0, array.bytes / array.type.size));
    spec.arrays.push_back(array);
  }
  refuse_overlap(messages);
  return plan;
}

// What is received must not lie on anything else of the same exchange, since the order is not defined.
HALOCLINE_DEFINE void Transfer::refuse_overlap(const std::vector<Message>& messages) {
  detail::SortedOrder by_address;
  for (const Message& message : messages)
    by_address.add(reinterpret_cast<std::intptr_t>(message.array_.data));
  const auto end = [](const Message* message) {
    return reinterpret_cast<std::intptr_t>(message->array_.data) + message->array_.bytes;
  };
  const Message* furthest = nullptr;
  for (const std::size_t i : by_address.positions()) {
    const Message* message = &messages[i];
    if (message->array_.bytes == 0) continue;
    if (furthest != nullptr && end(furthest) > reinterpret_cast<std::intptr_t>(message->array_.data) &&
        !(furthest->is_send_ && message->is_send_)) {
      detail::misuse("messages ", furthest - messages.data(), " and ", message - messages.data(),
                     " overlap in memory, and one of them is a receive");
    }
    if (furthest == nullptr || end(message) > end(furthest)) furthest = message;
  }
}

}  // namespace halocline
