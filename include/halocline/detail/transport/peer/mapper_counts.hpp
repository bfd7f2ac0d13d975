// Tells the owner of GPU memory when its neighbours have closed their mappings of it.
//
// CUDA forbids freeing memory that another process still has open, and destroying a plan is not collective.
// The last word cannot go through a mapping, so each endpoint has a counter in the shared memory of its host.
// A neighbour adds one before it maps anything, and takes it away after it has closed everything.
#pragma once

#include <halocline/detail/group/process_group.hpp>

namespace halocline::detail {

class MapperCounts : public std::enable_shared_from_this<MapperCounts> {
 public:
  using Counter = std::atomic<std::uint32_t>;

  // Collective.
  explicit MapperCounts(const ProcessGroup& group) {
    const ProcessGroup host = group.host();
    memory_ = host.share_memory(sizeof(Counter) * per_process * static_cast<std::size_t>(host.processes()));
    group.agree(memory_ ? "" : cat("there is no room in /dev/shm on ", host_name()));
    for (std::size_t i = per_process; i-- > 0;)
      free_.push_back(per_process * static_cast<std::size_t>(host.process()) + i);
  }

  // A counter at 0, which is this process's until the result is destroyed.
  std::shared_ptr<Counter> take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty())
      throw Error(cat("a process can have at most ", per_process,
                      " plans on peer, counting each rank and direction"));
    const std::size_t number = free_.back();
    free_.pop_back();
    return {counters() + number, [self = shared_from_this(), number](Counter*) {
              const std::lock_guard inside(self->mutex_);
              self->free_.push_back(number);
            }};
  }

  // What names a counter to the other processes.
  [[nodiscard]] std::size_t number_of(const Counter& counter) const {
    return static_cast<std::size_t>(&counter - counters());
  }

  // Counts this rank in another's counter until the result is destroyed. After a failure it stays counted,
  // since its mappings then stay open.
  std::shared_ptr<Counter> join(std::size_t number) {
    ++counters()[number];
    return {counters() + number, [memory = memory_](Counter* counter) {
              if (!job_has_failed()) --*counter;
            }};
  }

 private:
  static constexpr std::size_t per_process = 16384;

  [[nodiscard]] Counter* counters() const { return static_cast<Counter*>(memory_.get()); }

  std::shared_ptr<void> memory_;
  std::mutex mutex_;
  Vector<std::size_t> free_;
};

}  // namespace halocline::detail
