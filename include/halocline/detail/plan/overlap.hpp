// Whether strided arrays share a byte, without a visit to each element.
#pragma once

#include <halocline/detail/core/sorting.hpp>
#include <halocline/detail/plan/parts.hpp>

#include <numeric>

namespace halocline::detail {

// Runs of bytes on a lattice.
class Footprint {
 public:
  // `first` is the element whose indices are all 0. Strides count elements, and no count is 0.
  Footprint(const void* first, std::int64_t element_size, const Vector<Axis>& axes)
      : begin_(Region::at(first).offset), run_(element_size) {
    SortedOrder by_stride;
    for (const Axis& axis : axes) by_stride.add(std::abs(axis.stride));
    for (const std::size_t i : by_stride.positions()) {
      const auto [count, stride] = axes[i];
      if (stride < 0) begin_ += (count - 1) * stride * element_size;
      if (count > 1 && stride == 0) repeats_ = true;
      if (count > 1 && stride != 0) axes_.push_back({count, std::abs(stride) * element_size});
    }
  }

  [[nodiscard]] std::int64_t begin() const { return begin_; }
  [[nodiscard]] std::int64_t end() const { return begin_ + span(axes_.size()); }

  // NOLINTBEGIN(misc-no-recursion): each level halves an axis
  [[nodiscard]] bool overlaps(const Footprint& other) const {
    if (begin() >= other.end() || other.begin() >= end() || is_interleaved_with(other)) return false;
    if (axes_.empty() && other.axes_.empty()) return true;
    if (other.slowest_stride() > slowest_stride()) return other.overlaps(*this);
    return half(false).overlaps(other) || half(true).overlaps(other);
  }

  [[nodiscard]] bool overlaps_itself() const {
    if (repeats_ || axes_.empty()) return repeats_;
    // The second half is a shifted copy of the first, or of less.
    return half(false).overlaps(half(true)) || half(false).overlaps_itself();
  }
  // NOLINTEND(misc-no-recursion)

 private:
  // From the first byte to the last, over the `axes` fastest axes.
  [[nodiscard]] std::int64_t span(std::size_t axes) const {
    std::int64_t bytes = run_;
    for (std::size_t i = 0; i < axes; ++i) bytes += (axes_[i].count - 1) * axes_[i].stride;
    return bytes;
  }

  // The greatest distance of which the strides of all other axes are multiples.
  [[nodiscard]] std::int64_t period(std::size_t axes) const {
    std::int64_t bytes = 0;
    for (std::size_t i = axes; i < axes_.size(); ++i) bytes = std::gcd(bytes, axes_[i].stride);
    return bytes;
  }

  [[nodiscard]] std::int64_t slowest_stride() const { return axes_.empty() ? 0 : axes_.back().stride; }

  // Whether both repeat with some period, within which they lie apart, as two columns of one array do.
  [[nodiscard]] bool is_interleaved_with(const Footprint& other) const {
    for (std::size_t ours = 0; ours <= axes_.size(); ++ours) {
      for (std::size_t theirs = 0; theirs <= other.axes_.size(); ++theirs) {
        const std::int64_t common = std::gcd(period(ours), other.period(theirs));
        if (common == 0) continue;
        const std::int64_t distance = ((other.begin_ - begin_) % common + common) % common;
        if (distance >= span(ours) && distance + other.span(theirs) <= common) return true;
      }
    }
    return false;
  }

  [[nodiscard]] Footprint half(bool second) const {
    Footprint part = *this;
    Axis& slowest = part.axes_.back();
    const std::int64_t in_first = divide_up(slowest.count, 2);
    if (second) part.begin_ += in_first * slowest.stride;
    slowest.count = second ? slowest.count - in_first : in_first;
    if (slowest.count == 1) part.axes_.pop_back();
    return part;
  }

  std::int64_t begin_;
  std::int64_t run_;
  Vector<Axis> axes_;     // by rising stride, in bytes
  bool repeats_ = false;  // an axis of stride 0
};

struct Access {
  Footprint bytes;
  std::size_t number;  // the caller's
  bool writes;
};

// The numbers of two accesses that share a byte which one of them writes. They are equal if one writes a byte
// twice.
inline std::optional<std::pair<std::size_t, std::size_t>> find_clash(const Vector<Access>& accesses) {
  SortedOrder by_address;
  for (const Access& access : accesses) by_address.add(access.bytes.begin());
  Vector<const Access*> open[2];  // the readers and the writers that reach as far as the next
  for (const std::size_t i : by_address.positions()) {
    const Access& next = accesses[i];
    if (next.writes && next.bytes.overlaps_itself()) return std::pair(next.number, next.number);
    for (int writers = next.writes ? 0 : 1; writers < 2; ++writers) {
      open[writers].erase_if([&](const Access* each) { return each->bytes.end() <= next.bytes.begin(); });
      for (const Access* each : open[writers]) {
        if (each->bytes.overlaps(next.bytes)) return std::minmax(each->number, next.number);
      }
    }
    open[next.writes ? 1 : 0].push_back(&next);
  }
  return std::nullopt;
}

}  // namespace halocline::detail
