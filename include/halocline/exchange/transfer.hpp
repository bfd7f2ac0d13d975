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

/// A temporary container would be gone before the exchange.
template <class Data>
  requires detail::OwnsElements<Data>
Message send(const Data&& data, const Address& address) = delete;

/// Receives into all of `data`, which must have the type and the size of what is sent, and cannot be a
/// temporary container.
template <detail::Contiguous Data>
  requires(Element<detail::ElementOf<Data>> && !std::is_const_v<detail::ElementOf<Data>> &&
           detail::OutlivesCall<Data>)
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
          return describe(comm, messages);
        }) {}

  /// Moves the messages, after the work queued on `streams` and before the work queued next.
  void exchange(const Streams& streams) { execute(streams, {}); }
  /// Begins an exchange and returns at once. Work queued before finish() runs beside it, and must neither
  /// write what is sent nor touch what is received.
  void start(const Streams& streams) { execute(streams, {.split = true}); }

  /// Collective. Takes other messages, and keeps the buffers and connections. Waits for the GPU; graphs
  /// captured earlier must not be launched again.
  void replan(const std::vector<Message>& messages) {
    remake([&] { return describe(comm(), messages); });
  }

 private:
  static detail::PlanSpec describe(const Communicator& comm, const std::vector<Message>& messages);
  static void refuse_overlap(const std::vector<Message>& messages);
};

}  // namespace halocline

#if HALOCLINE_DEFINITIONS
#include <halocline/detail/exchange/transfer_definitions.hpp>
#endif
