// A block is a thread of the process, and its threads are coroutines. Only as many blocks run at once as the
// stand-in says that a GPU holds, so a kernel that needs more to be resident hangs here too.
#include "emulator.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "../hooks.hpp"

namespace emulator {
namespace {

constexpr unsigned warp = 32;

[[noreturn]] void fault(const char* reason) {
  std::fprintf(stderr, "stand-in fault: %s\n", reason);
  _exit(86);
}

unsigned volume(dim3 size) { return size.x * size.y * size.z; }
uint3 unravel(unsigned number, dim3 size) {
  return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

// Does threads of a block, one after another until one has to wait.
struct Coroutine {
  static constexpr std::size_t stack_bytes = 64 << 10;

  ucontext_t context{};
  void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Place place{};
  unsigned thread = 0;
  unsigned shuffles = 0;
  std::array<std::pair<const void*, std::uint64_t>, 2> polls{};
};

// It keeps its coroutines from one block to the next.
class Multiprocessor {
 public:
  static thread_local Multiprocessor* current;

  void run(const Place& place, bool backwards, const std::function<void()>& body) {
    current = this;
    place_ = place;
    body_ = &body;
    backwards_ = backwards;
    threads_ = volume(place.threads);
    started_ = ended_ = 0;
    for (auto& half : exchanged_) half.resize(threads_);
    while (ended_ < threads_) {
      if (at_barrier_.size() + ended_ == threads_) open_barrier();
      if (runnable_.empty() && started_ < threads_) runnable_.push_back(idle_coroutine());
      if (runnable_.empty()) {
        usleep(50);
        runnable_.swap(polling_);
      }
      running = runnable_.front();
      runnable_.pop_front();
      swapcontext(&scheduler_, &running->context);
    }
  }

  bool barrier(bool vote) {
    votes_ = votes_ || vote;
    pause_in(at_barrier_);
    return verdict_;
  }

  std::uint64_t shuffle_down(std::uint64_t bits, unsigned distance) {
    const unsigned thread = running->thread;
    std::vector<std::uint64_t>& all = exchanged_[running->shuffles++ % 2];
    all[thread] = bits;
    barrier(false);
    return thread % warp + distance < warp ? all[thread + distance] : bits;
  }

  void note_poll(const void* address, std::uint64_t value) {
    auto& polls = running->polls;
    const std::pair poll(address, value);
    if (poll == polls[0] || poll == polls[1]) return pause_in(polling_);
    polls = {poll, polls[0]};
  }

  Coroutine* running = nullptr;

 private:
  static void work() {
    for (;;) {
      Multiprocessor& self = *current;
      Coroutine& own = *self.running;
      while (self.started_ < self.threads_) {
        own.thread = self.backwards_ ? self.threads_ - ++self.started_ : self.started_++;
        own.place = self.place_;
        own.place.thread = unravel(own.thread, own.place.threads);
        own.shuffles = 0;
        own.polls = {};
        (*self.body_)();
        ++self.ended_;
      }
      self.pause_in(self.idle_);
    }
  }

  void pause_in(std::deque<Coroutine*>& queue) {
    queue.push_back(running);
    swapcontext(&running->context, &scheduler_);
  }

  void open_barrier() {
    if (ended_ > 0) fault("some threads of a block have returned, and the others wait at a barrier");
    verdict_ = std::exchange(votes_, false);
    runnable_.swap(at_barrier_);
  }

  Coroutine* idle_coroutine() {
    if (idle_.empty()) return new_coroutine();
    Coroutine* idle = idle_.back();
    idle_.pop_back();
    return idle;
  }

  Coroutine* new_coroutine() {
    Coroutine& made = coroutines_.emplace_back();
    if (made.stack == MAP_FAILED) fault("the emulator has no room for a stack");
    getcontext(&made.context);
    made.context.uc_stack = {made.stack, 0, Coroutine::stack_bytes};
    makecontext(&made.context, work, 0);
    return &made;
  }

  ucontext_t scheduler_{};
  std::deque<Coroutine> coroutines_;
  std::deque<Coroutine*> idle_;
  std::deque<Coroutine*> runnable_;
  std::deque<Coroutine*> polling_;
  std::deque<Coroutine*> at_barrier_;
  std::array<std::vector<std::uint64_t>, 2> exchanged_;
  Place place_{};
  const std::function<void()>* body_ = nullptr;
  bool backwards_ = false;
  bool votes_ = false;
  bool verdict_ = false;
  unsigned threads_ = 0;
  unsigned started_ = 0;
  unsigned ended_ = 0;
};

thread_local Multiprocessor* Multiprocessor::current = nullptr;

struct Launch {
  cudaLaunchConfig_t config;
  std::function<void()> body;
  std::vector<unsigned> blocks{};  // in the order in which they start
  std::atomic<unsigned> started{0};
  std::atomic<unsigned> ended{0};
};

// Threads are made as they are needed, and never end.
class Workers {
 public:
  void give(const std::shared_ptr<Launch>& launch, unsigned workers) {
    const std::lock_guard lock(mutex_);
    jobs_.insert(jobs_.end(), workers, launch);
    for (; free_ < jobs_.size(); ++free_) std::thread([this] { serve(); }).detach();
    news_.notify_all();
  }

 private:
  [[noreturn]] void serve() {
    Multiprocessor multiprocessor;
    std::unique_lock lock(mutex_);
    for (;; ++free_) {
      news_.wait(lock, [&] { return !jobs_.empty(); });
      const std::shared_ptr<Launch> launch = std::move(jobs_.front());
      jobs_.pop_front();
      --free_;
      lock.unlock();
      const cudaLaunchConfig_t& config = launch->config;
      for (unsigned i = launch->started++; i < launch->blocks.size(); i = launch->started++) {
        multiprocessor.run({{}, unravel(launch->blocks[i], config.gridDim), config.blockDim, config.gridDim},
                           i % 2 == 1, launch->body);
        ++launch->ended;
      }
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<std::shared_ptr<Launch>> jobs_;
  std::size_t free_ = 0;
};

// CUDA promises no order of the blocks, so they start forwards, backwards and shuffled in turn.
std::shared_ptr<Launch> start(const cudaLaunchConfig_t& config, const std::function<void()>& body,
                              unsigned resident) {
  static Workers& workers = *new Workers();
  static unsigned launches = 0;
  auto launch = std::make_shared<Launch>(config, body);
  std::vector<unsigned>& blocks = launch->blocks;
  blocks.resize(volume(config.gridDim));
  std::iota(blocks.begin(), blocks.end(), 0);
  if (++launches % 3 == 1) std::reverse(blocks.begin(), blocks.end());
  if (launches % 3 == 2) std::shuffle(blocks.begin(), blocks.end(), std::mt19937(launches));
  workers.give(launch, std::min(resident, volume(config.gridDim)));
  return launch;
}

}  // namespace

const Place& place() { return Multiprocessor::current->running->place; }
bool barrier(bool vote) { return Multiprocessor::current->barrier(vote); }
void note_poll(const void* address, std::uint64_t value) {
  Multiprocessor::current->note_poll(address, value);
}
std::uint64_t shuffle_down(std::uint64_t bits, unsigned distance) {
  return Multiprocessor::current->shuffle_down(bits, distance);
}

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> body) {
  int on_each = 0;
  int multiprocessors = 0;
  int device = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&on_each, nullptr, static_cast<int>(volume(config.blockDim)),
                                                config.dynamicSmemBytes);
  const auto resident = static_cast<unsigned>(on_each * multiprocessors);
  return stand_in::launch(config, [=, body = std::move(body), run = std::shared_ptr<Launch>()]() mutable {
    if (!run) run = start(config, body, resident);
    return run->ended == run->blocks.size();
  });
}

}  // namespace emulator
