// Typed messages between ranks, planned once.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/core/view.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {

namespace detail {
class TransferGroup;
}  // namespace detail

/// The two ends of a message, as ranks of the Communicator. A process with one rank leaves its own end out.
struct Address {
  std::optional<int> from{};  ///< The sender.
  std::optional<int> to{};    ///< The receiver.
  /// Messages between two ranks meet by key, and those of one key in the order in which they are listed.
  std::uint64_t key = 0;
};

/// How a box travels in a message. The other end takes the cells in the order in which they were sent.
template <int N>
struct Orientation {
  /// The axes of the view, from the one that is walked slowest to the fastest. `{1, 0}` at one end transposes
  /// the box. At both ends it changes nothing, and is faster for column-major arrays.
  std::array<int, N> axes = detail::axes_in_order<N>();
  std::array<bool, N> reversed{};  ///< The axes of the view that are walked backwards.
  int sign = 1;                    ///< -1 negates floats or doubles. Only a send can have it.
};

namespace detail {

// One axis of a box in a view.
struct MessageAxis {
  Box<1> cells;
  Box<1> of_view;
  std::int64_t stride;
  bool reversed;
  int walked;  // the entry of Orientation::axes
};

}  // namespace detail

/// One send or receive of a Transfer. Made by send() and receive().
class Message {
 public:
  /// @cond
  Message(bool is_send, const detail::Array& array, const Address& address,
          detail::Vector<detail::MessageAxis> axes = {}, int sign = 1)
      : is_send_(is_send), array_(array), address_(address), axes_(std::move(axes)), sign_(sign) {
    if (array.bytes > 0 || !axes_.empty()) claims_.add_at(array.data);
  }

  template <detail::Contiguous Data>
  Message(bool is_send, Data& data, const Address& address)
      : is_send_(is_send),
        array_(detail::array_of(Span(data))),
        address_(address),
        claims_(detail::claims_on(data)) {}

  template <class T, int N>
  Message(bool is_send, const View<T, N>& view, const Box<N>& box, const Address& address,
          const Orientation<N>& orientation)
      : Message(is_send, detail::array_of(Span(view.data(), 0)), address) {
    sign_ = orientation.sign;
    if (!box.empty()) claims_.add_at(view.data());
    for (int axis = 0; axis < N; ++axis) {
      const auto a = static_cast<std::size_t>(axis);
      axes_.push_back({{box.begin[axis], box.end[axis]},
                       {view.box().begin[axis], view.box().end[axis]},
                       view.strides()[axis],
                       orientation.reversed[a],
                       orientation.axes[a]});
    }
  }
  /// @endcond

 private:
  friend class Transfer;
  bool is_send_;
  detail::Array array_;
  Address address_;
  detail::Vector<detail::MessageAxis> axes_;  // none for contiguous elements
  int sign_ = 1;
  detail::Claims claims_;
};

/// A message that sends all of `data` to `address`. It is a Span, a Buffer, or another container in the
/// sender's memory.
template <detail::Contiguous Data>
  requires Element<detail::ElementOf<const Data>>
Message send(const Data& data, const Address& address) {
  return {true, data, address};
}

/// Does not compile for `data` that is a temporary container, which would be gone before the exchange with
/// `address`.
template <class Data>
  requires detail::OwnsElements<Data>
Message send(const Data&& data, const Address& address) = delete;

/// A message that receives from `address` into all of `data`. That must have the type and the size of what is
/// sent, and cannot be a temporary container.
template <detail::Contiguous Data>
  requires(Element<detail::ElementOf<Data>> && !std::is_const_v<detail::ElementOf<Data>> &&
           detail::OutlivesCall<Data>)
Message receive(Data&& data, const Address& address) {
  return {false, data, address};
}

/// A message that sends the cells `box` of `view` to `address`, and walks them as `orientation` says.
template <Element T, int N>
Message send(const View<T, N>& view, const std::type_identity_t<Box<N>>& box, const Address& address,
             const std::type_identity_t<Orientation<N>>& orientation = {}) {
  return {true, view, box, address, orientation};
}

/// A message that receives from `address` into the cells `box` of `view`, and walks them as `orientation`
/// says. Apart from axes of one cell, the box must have the extents of the one that is sent, as each end
/// walks them. A box of up to three such axes also meets a Span of as many elements.
template <Element T, int N>
  requires(!std::is_const_v<T>)
Message receive(const View<T, N>& view, const std::type_identity_t<Box<N>>& box, const Address& address,
                const std::type_identity_t<Orientation<N>>& orientation = {}) {
  return {false, view, box, address, orientation};
}

/// Sends and receives that run together, on the memory that the messages name.
///
/// An exchange throws UsageError once a Buffer or Field there has been destroyed, resized, migrated or
/// swapped. For fields that take turns, make a Transfer for each, and swap those along with the fields.
class Transfer : public Plan {
 public:
  /// Collective. Plans the `messages`. A process with nothing to send or receive passes none.
  /// @throws SetupError if a message has no other end, if the two ends differ in type or size, or if what a
  ///   rank receives overlaps its other messages.
  Transfer(const Communicator& comm, const std::vector<Message>& messages, const PlanOptions& options = {})
      : Transfer(comm, messages, options, false) {}

  /// Moves the messages.
  /// @throws UsageError if a Buffer or Field of one has been destroyed, resized, migrated or swapped.
  void exchange(const Streams& streams) { run(streams, {}); }
  /// Begins an exchange and returns at once. Work queued before finish() runs beside it, and must neither
  /// write what is sent nor touch what is received.
  void start(const Streams& streams) { run(streams, {.split = true}); }

  /// Collective. Takes other `messages`, and keeps the buffers and connections. It waits for the GPU.
  /// @throws SetupError as the constructor does.
  void replan(const std::vector<Message>& messages) {
    remake([&] { return describe(comm(), messages); });
    claim(messages);
  }

 private:
  friend class detail::TransferGroup;

  Transfer(const Communicator& comm, const std::vector<Message>& messages, const PlanOptions& options,
           bool joins_roles)
      : Plan(comm, "transfer", options, [&] {
          if (options.reverse) detail::misuse("a Transfer has no reverse direction");
          detail::PlanSpec spec = describe(comm, messages);
          spec.joins_roles = joins_roles;
          return spec;
        }) {
    claim(messages);
  }

  static detail::PlanSpec describe(const Communicator& comm, const std::vector<Message>& messages);
  void claim(const std::vector<Message>& messages);
  void run(const Streams& streams, const detail::Request& request);

  detail::Holder holder_;
  detail::Vector<detail::Claims> claims_;      // by message
  std::optional<std::uint64_t> changes_seen_;  // when all claims last held
};

}  // namespace halocline
