// How one direction of a link is cut into the parcels of link/parcel.hpp. Both ends find the same from the
// sizes of the link's copies. Nothing here touches a GPU.
#pragma once

#include <halocline/detail/transport/by_kernel/layout.hpp>

namespace halocline::detail {

// The copies lie one after another. An inbox has the flags and then two halves, and an outbox only the
// halves. Without any bytes it is a token: one parcel, with one empty task.
class ParcelLayout {
 public:
  struct Piece {
    Copy copy;
    std::int64_t start;  // of the whole copy, in a half
    std::int64_t parcel;
  };

  // Several parcels let the network start while the rest is packed, but each costs a put and a signal.
  explicit ParcelLayout(const Vector<Copy>& copies = {}) {
    constexpr std::int64_t least_parcel = 1 << 20;
    constexpr std::int64_t most_parcels = 4;
    constexpr std::int64_t least_task = 16 << 10;
    constexpr std::int64_t enough_tasks = 32;
    for (const Copy& copy : copies) bytes_ = round_up(bytes_, word) + copy.end;
    const std::int64_t wanted = std::clamp<std::int64_t>(bytes_ / least_parcel, 1, most_parcels);
    parcel_bytes_ = round_up(divide_up(bytes_ + 1, wanted), Inbox::line);
    const std::int64_t task_bytes = round_up(divide_up(bytes_ + 1, enough_tasks), least_task);
    std::int64_t start = 0;
    for (Copy copy : copies) {
      copy.from.prepare(copy.end);
      copy.to.prepare(copy.end);
      for (std::int64_t at = 0; at < copy.end; at = pieces_.back().copy.end) {
        const std::int64_t parcel = (start + at) / parcel_bytes_;
        Copy& piece = pieces_.push_back({copy, start, parcel}).copy;
        piece.begin = at;
        piece.end = std::min({copy.end, at + task_bytes, begin_of(parcel + 1) - start});
      }
      start += round_up(copy.end, word);
    }
    if (pieces_.empty()) pieces_.push_back({whole_copy(Region::at(nullptr), Region::at(nullptr), 0), 0, 0});
  }

  // In the order of their bytes. None spans two parcels.
  [[nodiscard]] const Vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::int64_t parcels() const { return pieces_.back().parcel + 1; }
  [[nodiscard]] std::int64_t begin_of(std::int64_t parcel) const { return parcel * parcel_bytes_; }
  [[nodiscard]] std::int64_t bytes_of(std::int64_t parcel) const {
    return std::min(parcel_bytes_, bytes_ - begin_of(parcel));
  }

  [[nodiscard]] std::int64_t half_bytes() const { return round_up(bytes_, Inbox::line); }
  [[nodiscard]] std::int64_t outbox_bytes() const { return 2 * half_bytes(); }
  [[nodiscard]] std::int64_t inbox_bytes() const { return data_at() + outbox_bytes(); }
  // In an inbox.
  [[nodiscard]] static std::int64_t flag_at(std::int64_t parcel) { return parcel * flag_stride; }
  [[nodiscard]] std::int64_t data_at() const { return round_up(flag_at(parcels()), Inbox::line); }

  // Adds a task for each piece. Their halves begin at `data`, and `flag_of` gives the flag of a parcel.
  void add_tasks(int link, std::byte* data, Delivery delivery, FunctionRef<void*(std::int64_t)> flag_of,
                 Vector<LinkTask>& tasks) const {
    for (const Piece& piece : pieces_) {
      tasks.push_back({piece.copy,
                       {data + piece.start, static_cast<std::uint32_t>(half_bytes() / Inbox::line), delivery},
                       {static_cast<std::uint32_t*>(flag_of(piece.parcel))},
                       {},
                       link});
    }
  }

  // The same for an inbox that this rank can address.
  void add_tasks(int link, std::byte* inbox, Vector<LinkTask>& tasks) const {
    const auto flag_of = [&](std::int64_t parcel) -> void* { return inbox + flag_at(parcel); };
    add_tasks(link, inbox + data_at(), Delivery::buffered, flag_of, tasks);
  }

 private:
  static constexpr std::int64_t word = 16;

  std::int64_t bytes_ = 0;
  std::int64_t parcel_bytes_ = 0;
  Vector<Piece> pieces_;
};

}  // namespace halocline::detail
