// Copies and sums between strided boxes, for work that consists of very many.
//
// A Copy is large and takes a block of threads. A BoxTask is small, and is cut by its bytes into *shares*, of
// which each takes a warp. kernels.cuh runs them on a GPU, and host_boxes.hpp on the CPU.
#pragma once

#include <halocline/detail/tasks/tasks.hpp>

namespace halocline::detail {

inline constexpr int box_axes = 4;
inline constexpr int share_threads = 32;
inline constexpr int box_threads = 256;  // in a block

// In place of an array's position: the offset counts from the start of the plan's buffer.
inline constexpr int plan_buffer = -2;

// Where a task reads or writes. All lengths are in bytes.
struct alignas(16) BoxEnd {
  std::int64_t offset;
  std::int32_t strides[box_axes];
  std::int32_t array;
  bool negates;      // for a source: its numbers change their signs
  bool is_replaced;  // for the target of a sum: its own values do not count
};

// Runs of `run` bytes on a lattice, fastest axis first, and fewer than 2^31 bytes in all. A copy has one
// source. A sum combines its sources in their order, so it needs no atomics and has the same bits in every
// run.
struct BoxTask {
  BoxEnd to;
  std::uint32_t counts[box_axes];
  std::uint32_t run;
  std::uint32_t first_source;
  std::uint32_t sources;
  Scalar scalar;

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::uint32_t bytes() const {
    return run * counts[0] * counts[1] * counts[2] * counts[3];
  }
};

struct BoxShare {
  std::uint32_t task;
  std::uint32_t begin;  // in bytes
};

// One launch. No task reads or writes what another writes.
struct BoxLaunch {
  const BoxTask* tasks;
  const BoxEnd* sources;
  const BoxShare* shares;
  std::uint32_t share_count;
  std::uint32_t share_bytes;
  std::byte* buffer;
  Op op;

  [[nodiscard]] HALOCLINE_HOST_DEVICE std::byte* address(const BoxEnd& end, const Bases& bases) const {
    return end.array == plan_buffer ? buffer + end.offset : bases.address(end.array, end.offset);
  }
};

// A byte of a task, which is at the same place in all its ends.
class BoxPlace {
 public:
  HALOCLINE_HOST_DEVICE BoxPlace(const BoxTask& task, std::uint32_t position) : in_run_(position % task.run) {
    position /= task.run;
    for (int axis = 0; axis + 1 < box_axes; ++axis) {
      at_[axis] = static_cast<std::int32_t>(position % task.counts[axis]);
      position /= task.counts[axis];
    }
    at_[box_axes - 1] = static_cast<std::int32_t>(position);
  }

  // How far it lies from the end's first byte.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t in(const BoxEnd& end) const {
    std::int64_t distance = in_run_;
    for (int axis = 0; axis < box_axes; ++axis) distance += std::int64_t{at_[axis]} * end.strides[axis];
    return distance;
  }

 private:
  std::uint32_t in_run_;
  std::int32_t at_[box_axes];
};

// The bits that change the signs of the numbers in 8 bytes of `source`.
HALOCLINE_HOST_DEVICE inline std::uint64_t sign_bits(const BoxTask& task, const BoxEnd& source) {
  const int size = size_of(task.scalar);
  return !source.negates ? 0
         : size == 2     ? 0x8000800080008000
         : size == 4     ? 0x8000000080000000
                         : 0x8000000000000000;
}

struct alignas(16) WordPair {
  std::uint64_t low;
  std::uint64_t high;
};

template <class Word>
HALOCLINE_HOST_DEVICE Word with_signs(Word word, std::uint64_t bits) {
  if constexpr (std::is_same_v<Word, WordPair>) {
    return {word.low ^ bits, word.high ^ bits};
  } else {
    return static_cast<Word>(word ^ bits);
  }
}

// One thread's part of the bytes `begin` to `end`. Several loads are in flight before the first store.
template <class Word, int in_flight>
HALOCLINE_HOST_DEVICE void copy_share_as(const BoxTask& task, const BoxEnd& source, const std::byte* from,
                                         std::byte* to, std::uint32_t begin, std::uint32_t end,
                                         std::uint32_t thread) {
  constexpr std::uint32_t size = sizeof(Word);
  constexpr std::uint32_t step = share_threads * size;
  const std::uint64_t bits = sign_bits(task, source);
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (std::uint32_t first = begin + thread * size; first < end; first += in_flight * step) {
    Word words[in_flight]{};
    std::int64_t targets[in_flight]{};
    for (std::uint32_t i = 0; i < in_flight; ++i) {
      if (first + i * step >= end) continue;
      const BoxPlace place(task, first + i * step);
      words[i] = *reinterpret_cast<const Word*>(from + place.in(source));
      targets[i] = place.in(task.to);
    }
    for (std::uint32_t i = 0; i < in_flight; ++i) {
      if (first + i * step < end) *reinterpret_cast<Word*>(to + targets[i]) = with_signs(words[i], bits);
    }
  }
}

HALOCLINE_HOST_DEVICE inline std::uint32_t end_of_share(const BoxLaunch& launch, const BoxTask& task,
                                                        const BoxShare& share) {
  return task.bytes() - share.begin < launch.share_bytes ? task.bytes() : share.begin + launch.share_bytes;
}

// A power of two that divides this divides the address of each of the end's runs.
HALOCLINE_HOST_DEVICE inline std::uint32_t misalignment(const BoxLaunch& launch, const Bases& bases,
                                                        const BoxEnd& end) {
  auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(launch.address(end, bases)));
  for (const std::int32_t stride : end.strides) bits |= static_cast<std::uint32_t>(stride);
  return bits;
}

// For each thread of a warp. It takes the widest word that the addresses allow.
HALOCLINE_HOST_DEVICE inline void copy_share(const BoxLaunch& launch, const Bases& bases, BoxShare share,
                                             std::uint32_t thread) {
  const BoxTask task = launch.tasks[share.task];
  const BoxEnd source = launch.sources[share.task];
  const std::byte* const from = launch.address(source, bases);
  std::byte* const to = launch.address(task.to, bases);
  const std::uint32_t bits =
      task.run | misalignment(launch, bases, source) | misalignment(launch, bases, task.to);
  const std::uint32_t end = end_of_share(launch, task, share);
  if (bits % 16 == 0) {
    copy_share_as<WordPair, 4>(task, source, from, to, share.begin, end, thread);
  } else if (bits % 8 == 0) {
    copy_share_as<std::uint64_t, 4>(task, source, from, to, share.begin, end, thread);
  } else if (bits % 4 == 0) {
    copy_share_as<std::uint32_t, 4>(task, source, from, to, share.begin, end, thread);
  } else if (bits % 2 == 0) {
    copy_share_as<std::uint16_t, 4>(task, source, from, to, share.begin, end, thread);
  } else {
    copy_share_as<std::uint8_t, 1>(task, source, from, to, share.begin, end, thread);
  }
}

// A number's bits, combined with those of another.
template <class Bits>
HALOCLINE_HOST_DEVICE Bits combine_bits(Scalar scalar, Op op, Bits result, Bits term) {
  with_number_type(scalar, [&](auto first) {
    if constexpr (sizeof first == sizeof(Bits)) {
      auto second = first;
      memcpy(&first, &result, sizeof first);
      memcpy(&second, &term, sizeof second);
      first = apply(op, first, second);
      memcpy(&result, &first, sizeof first);
    }
  });
  return result;
}

// A thread takes `count` numbers at once.
template <class Bits, std::uint32_t count>
HALOCLINE_HOST_DEVICE void sum_share_as(const BoxLaunch& launch, const Bases& bases, const BoxTask& task,
                                        const BoxShare& share, std::uint32_t thread) {
  constexpr std::uint32_t in_flight = count > 1 ? 2 : 4;
  constexpr std::uint32_t size = count * sizeof(Bits);
  struct alignas(size) Word {
    Bits of[count];
  };
  const std::uint32_t end = end_of_share(launch, task, share);
  for (std::uint32_t at = share.begin + thread * size; at < end; at += share_threads * size) {
    const BoxPlace place(task, at);
    Word* const target = reinterpret_cast<Word*>(launch.address(task.to, bases) + place.in(task.to));
    Word result = task.to.is_replaced ? Word{} : *target;
    for (std::uint32_t first = 0; first < task.sources; first += in_flight) {
      Word terms[in_flight]{};
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        if (first + i >= task.sources) continue;
        const BoxEnd source = launch.sources[task.first_source + first + i];
        terms[i] = *reinterpret_cast<const Word*>(launch.address(source, bases) + place.in(source));
        for (Bits& number : terms[i].of) number = with_signs(number, sign_bits(task, source));
      }
      for (std::uint32_t i = 0; i < in_flight; ++i) {
        if (first + i >= task.sources) continue;
        for (std::uint32_t k = 0; k < count; ++k) {
          result.of[k] = task.to.is_replaced && first + i == 0
                             ? terms[i].of[k]
                             : combine_bits(task.scalar, launch.op, result.of[k], terms[i].of[k]);
        }
      }
    }
    *target = result;
  }
}

// For each thread of a warp. Numbers of 4 bytes go four at a time where long runs allow it.
HALOCLINE_HOST_DEVICE inline void sum_share(const BoxLaunch& launch, const Bases& bases, BoxShare share,
                                            std::uint32_t thread) {
  constexpr std::uint32_t long_run = 64;
  const BoxTask task = launch.tasks[share.task];
  const int size = size_of(task.scalar);
  if (size == 8) return sum_share_as<std::uint64_t, 1>(launch, bases, task, share, thread);
  if (size == 2) return sum_share_as<std::uint16_t, 1>(launch, bases, task, share, thread);
  std::uint32_t bits = task.run < long_run ? 1 : task.run | misalignment(launch, bases, task.to);
  for (std::uint32_t i = 0; i < task.sources && bits % 16 == 0; ++i)
    bits |= misalignment(launch, bases, launch.sources[task.first_source + i]);
  bits % 16 == 0 ? sum_share_as<std::uint32_t, 4>(launch, bases, task, share, thread)
                 : sum_share_as<std::uint32_t, 1>(launch, bases, task, share, thread);
}

inline constinit KernelSlot box_copy_kernel_slot("box copy kernel");
inline constinit KernelSlot box_sum_kernel_slot("box sum kernel");

}  // namespace halocline::detail
