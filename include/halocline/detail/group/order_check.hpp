// Notices ranks that ran their exchanges in different orders, on transports that match messages by order
// alone.
//
// Such a transport would hand one plan's data to another, and checking each message would cost a round trip.
// So both ends of a message add the same two hashes to a running XOR: one of its place in the sequence
// between the two ranks, and one of that and of its plan and direction. Over all ranks the first cancels once
// both ends have counted every message. If the second then does not, some message has met the wrong partner.
#pragma once

#include <halocline/detail/core/process_state.hpp>

#include <array>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

struct OrderSums {
  static constexpr const char* complaint =
      "the ranks ran their plans, or exchange and accumulate, in different orders on a transport that "
      "matches messages by order, so some data went to the wrong place";

  std::uint64_t places = 0;
  std::uint64_t plans = 0;

  // `place` is the same at both ends of a message, and differs from that of every other.
  void count(std::uint64_t place, std::uint64_t plan) {
    place = mix_bits(place);
    places ^= place;
    plans ^= mix_bits(place + plan);
  }

  // Of the XOR over all ranks.
  [[nodiscard]] bool show_mismatch() const { return places == 0 && plans != 0; }
};

// The sums of one communicator, which also go into those of the process.
class OrderCheck {
 public:
  void add(const OrderSums& more) {
    sums_.places ^= more.places;
    sums_.plans ^= more.plans;
    auto& all = process_wide<OfProcess>();
    all.places.fetch_xor(more.places, std::memory_order_relaxed);
    all.plans.fetch_xor(more.plans, std::memory_order_relaxed);
  }

  [[nodiscard]] OrderSums sums() const { return sums_; }
  static OrderSums sums_of_process() {
    return {process_wide<OfProcess>().places, process_wide<OfProcess>().plans};
  }

  bool in_use = false;  // set on all ranks alike

 private:
  struct OfProcess {
    std::atomic<std::uint64_t> places{0};
    std::atomic<std::uint64_t> plans{0};
  };
  OrderSums sums_;
};

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
