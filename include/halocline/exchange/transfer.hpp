// Typed messages between ranks, planned once.
#pragma once

#include <halocline/exchange/plan.hpp>

namespace halocline {

/// The two ends of a message, as ranks of the Communicator. A process with one rank leaves its own end out.
struct Address {
  std::optional<int> from{};  ///< The sender.
  std::optional<int> to{};    ///< The receiver.
  /// Messages between two ranks meet by key, and those of one key in the order in which they are listed.
  std::uint64_t key = 0;
};

/// One send or receive of a Transfer. Made by send() and receive().
class Message {
 public:
  /// @cond
  Message(bool is_send, const detail::Array& array, const Address& address)
      : is_send_(is_send), array_(array), address_(address) {}
  /// @endcond

 private:
  friend class Transfer;
  bool is_send_;
  detail::Array array_;
  Address address_;
};

/// Sends all of `data`: a Span, a Buffer, or another container in the sender's memory.
template <detail::Contiguous Data>
  requires Element<detail::ElementOf<const Data>>
Message send(const Data& data, const Address& address) {
  return {true, detail::array_of(Span(data)), address};
}

/// Receives into all of `data`, which must have the type and the size of what is sent.
template <detail::Contiguous Data>
  requires(Element<detail::ElementOf<Data>> && !std::is_const_v<detail::ElementOf<Data>>)
Message receive(Data&& data, const Address& address) {
  return {false, detail::array_of(Span(data)), address};
}

/// Sends and receives that run together. The memory must stay where it is for as long as they are run.
class Transfer : public Plan {
 public:
  /// Collective; a process with nothing to send or receive passes no messages.
  Transfer(const Communicator& comm, const std::vector<Message>& messages, const PlanOptions& options = {})
      : Plan(comm, "transfer", options, [&] {
          if (options.reverse) detail::misuse("a Transfer has no reverse direction");
          return describe(*detail::context_of(comm), messages);
        }) {}

  /// Moves the messages, after the work queued on `streams` and before the work queued next.
  void exchange(const Streams& streams) { engine().run(streams, {}); }
  /// Begins an exchange and returns at once. Work queued before finish() runs beside it, and must neither
  /// write what is sent nor touch what is received.
  void start(const Streams& streams) { engine().run(streams, {.split = true}); }

  /// Collective. Takes other messages, and keeps the buffers and connections. Waits for the GPU; graphs
  /// captured earlier must not be launched again.
  void replan(const std::vector<Message>& messages) {
    remake([&] { return describe(*engine().context(), messages); });
  }

 private:
  static detail::PlanSpec describe(const detail::Context& context, const std::vector<Message>& messages) {
    detail::PlanSpec plan{
        .ranks = std::vector<detail::RankSpec>(static_cast<std::size_t>(context.local_size())),
        .fixed = true};
    for (const Message& message : messages) {
      const auto& [from, to, key] = message.address_;
      const std::optional<int>& own = message.is_send_ ? from : to;
      const std::optional<int>& peer = message.is_send_ ? to : from;
      const char* what = message.is_send_ ? "a send" : "a receive";
      if (!peer) detail::misuse(what, " needs ", message.is_send_ ? ".to" : ".from");
      if (!own && context.local_size() > 1) {
        detail::misuse(what, " needs both .from and .to, since this process owns ", context.local_size(),
                       " ranks");
      }
      const int local = own.value_or(context.rank(0)) - context.rank(0);
      if (local < 0 || local >= context.local_size()) {
        detail::misuse("process ", context.control.process(), " lists ", what, " of rank ",
                       local + context.rank(0), ", but owns rank ", context.rank(0), " to rank ",
                       context.rank(context.local_size() - 1));
      }
      detail::RankSpec& spec = plan.ranks[static_cast<std::size_t>(local)];
      const detail::Array& array = message.array_;
      (message.is_send_ ? spec.sends : spec.receives)
          .push_back(detail::contiguous_part(*peer, key, static_cast<int>(spec.arrays.size()),
                                             array.type.size, 0, array.bytes / array.type.size));
      spec.arrays.push_back(array);
    }
    refuse_overlap(messages);
    return plan;
  }

  // What is received must not lie on anything else of the same exchange, since the order is not defined.
  static void refuse_overlap(const std::vector<Message>& messages) {
    std::multimap<const std::byte*, const Message*> by_address;
    for (const Message& message : messages) {
      if (message.array_.bytes > 0) by_address.emplace(message.array_.data, &message);
    }
    const auto end = [](const Message* message) {
      return reinterpret_cast<std::intptr_t>(message->array_.data) + message->array_.bytes;
    };
    const Message* furthest = nullptr;
    for (const auto& [address, message] : by_address) {
      if (furthest != nullptr && end(furthest) > reinterpret_cast<std::intptr_t>(address) &&
          !(furthest->is_send_ && message->is_send_)) {
        detail::misuse("messages ", furthest - messages.data(), " and ", message - messages.data(),
                       " overlap in memory, and one of them is a receive");
      }
      if (furthest == nullptr || end(message) > end(furthest)) furthest = message;
    }
  }
};

}  // namespace halocline
