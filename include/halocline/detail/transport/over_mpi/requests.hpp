// The MPI requests of one exchange, and the watched wait for them.
#pragma once

#include <halocline/detail/transport/channel.hpp>

namespace halocline::detail {

// Cuts messages into chunks of `chunk_of(bytes)`. Both ends cut alike, since they agree on the sizes.
inline Vector<ChannelMessage> cut_into_chunks(const Vector<ChannelMessage>& messages,
                                              std::int64_t (*chunk_of)(std::int64_t)) {
  Vector<ChannelMessage> chunks;
  for (const ChannelMessage& message : messages) {
    const std::int64_t size = chunk_of(message.bytes);
    for (std::int64_t done = 0; done < message.bytes; done += size) {
      ChannelMessage& chunk = chunks.emplace_back(message);
      chunk.offset += done;
      chunk.bytes = std::min(size, message.bytes - done);
    }
  }
  return chunks;
}

class MpiRequests : Immovable {
 public:
  explicit MpiRequests(const PlanResources& plan) : plan_(plan) {}

  ~MpiRequests() { forget(); }

  // Persistent requests are faster for small messages in GPU memory, and no faster in host memory.
  void assign(Vector<ChannelMessage> chunks, bool persistent = false) {
    forget();
    chunks_ = std::move(chunks);
    persistent_ = persistent;
    requests_.assign(chunks_.size(), MPI_REQUEST_NULL);
    states_.assign(chunks_.size(), {});
    completed_.resize(chunks_.size());
  }

  [[nodiscard]] const Vector<ChannelMessage>& chunks() const { return chunks_; }

  void post(std::size_t i, std::byte* data) {
    const ChannelMessage& chunk = chunks_[i];
    const ProcessGroup& group = plan_.context.group;
    MPI_Request& request = requests_[i];
    if (sink_ && !chunk.is_send) data = sink_->data() + sink_offsets_[i];
    if (request != MPI_REQUEST_NULL && states_[i].data != data) HALOCLINE_MPI(MPI_Request_free(&request));
    if (request == MPI_REQUEST_NULL) {
      const int bytes = static_cast<int>(chunk.bytes);
      const int process = group.process_of(chunk.peer.rank);
      const auto send = persistent_ ? MPI_Send_init : MPI_Isend;
      const auto receive = persistent_ ? MPI_Recv_init : MPI_Irecv;
      if (chunk.is_send)
        HALOCLINE_MPI(send(data, bytes, MPI_BYTE, process, plan_.tag, group.mpi(), &request));
      if (!chunk.is_send)
        HALOCLINE_MPI(receive(data, bytes, MPI_BYTE, process, plan_.tag, group.mpi(), &request));
    }
    if (persistent_) HALOCLINE_MPI(MPI_Start(&request));
    states_[i] = {data, true};
  }

  // Sends all receives, also those that are posted, to memory of our own: the caller's may have been freed.
  void discard_receives() {
    std::int64_t bytes = 0;
    for (const ChannelMessage& chunk : chunks_)
      sink_offsets_.push_back(std::exchange(bytes, bytes + (chunk.is_send ? 0 : chunk.bytes)));
    sink_ = Allocation::make(Device::cpu(), static_cast<std::size_t>(bytes));
    Vector<std::size_t> posted;
    for (std::size_t i = 0; i < chunks_.size(); ++i) {
      if (states_[i].pending && !chunks_[i].is_send) posted.push_back(i);
    }
    // From the last, so that those which have already met a message are the first ones, and the order holds.
    for (std::size_t k = posted.size(); k-- > 0;) HALOCLINE_MPI(MPI_Cancel(&requests_[posted[k]]));
    for (const std::size_t i : posted) {
      int done = 0;
      int cancelled = 0;
      MPI_Status status;
      plan_.context.group.wait_until([&] {
        HALOCLINE_MPI(MPI_Test(&requests_[i], &done, &status));
        return done != 0;
      });
      HALOCLINE_MPI(MPI_Test_cancelled(&status, &cancelled));
      states_[i].pending = false;
      cancelled != 0 ? post(i, nullptr) : static_cast<void>(++completed_early_);
    }
  }

  // Returns when every chunk has completed. `poll()` may post more, and `arrived(i)` hears of each receive.
  template <class Poll, class Arrived>
  void complete(Poll poll, Arrived arrived) {
    constexpr std::uint64_t polls_before_note = 512;
    constexpr std::uint64_t polls_between_notes = 4096;
    const HostWait wait(plan_.watch);
    std::size_t left = chunks_.size() - completed_early_;
    std::uint64_t polls = 0;
    plan_.context.group.wait_until([&] {
      poll();
      int count = 0;
      HALOCLINE_MPI(MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                                 completed_.data(), MPI_STATUSES_IGNORE));
      for (int k = 0; k < count; ++k, --left) {
        const auto i = static_cast<std::size_t>(completed_[k]);
        states_[i].pending = false;
        if (!chunks_[i].is_send) arrived(i);
      }
      ++polls;
      // The watchdog would take a rank that has done its part, and is still listed, for part of a deadlock.
      if (polls % polls_between_notes == polls_before_note || (polls > polls_before_note && count > 0))
        note_awaited();
      return left == 0;
    });
  }

 private:
  struct State {
    const std::byte* data = nullptr;
    bool pending = false;
  };

  void forget() {
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL && !job_has_failed() && mpi_running()) MPI_Request_free(&request);
    }
  }

  [[gnu::noinline]] void note_awaited() {
    const std::lock_guard lock(plan_.watch.mutex);
    Vector<int>& awaited = plan_.watch.awaited;
    awaited.clear();
    for (std::size_t i = 0; i < chunks_.size(); ++i) {
      const int peer = chunks_[i].peer.rank;
      if (states_[i].pending && !awaited.contains(peer)) awaited.push_back(peer);
    }
  }

  const PlanResources& plan_;
  Vector<ChannelMessage> chunks_;
  Vector<MPI_Request> requests_;
  Vector<State> states_;
  Vector<int> completed_;
  bool persistent_ = false;
  // Only after discard_receives(), which is a plan's last act.
  std::shared_ptr<Allocation> sink_;
  Vector<std::int64_t> sink_offsets_;
  std::size_t completed_early_ = 0;
};

}  // namespace halocline::detail
