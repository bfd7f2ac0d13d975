// Lists of tasks that run in one launch on a GPU, or in a loop on the CPU.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/core/map.hpp>
#include <halocline/detail/tasks/host_copy.hpp>
#include <halocline/detail/tasks/kernel_slot.hpp>

#include <algorithm>

namespace halocline::detail {

// Loading a kernel waits for the GPU, so a first launch beside a waiting kernel could block for ever.
// Returns whether it was compiled for a GPU that can start it early: see LaunchShape.
inline bool load_kernel([[maybe_unused]] const void* kernel) {
#if HALOCLINE_HAS_CUDA
  cudaFuncAttributes attributes{};
  HALOCLINE_CUDA(cudaFuncGetAttributes(&attributes, kernel));
  constexpr int hopper = 90;
  return attributes.ptxVersion >= hopper;
#else
  return false;
#endif
}

inline bool load_kernel(const KernelSlot& kernel) {
  if (kernel.get() == nullptr) {
    misuse(
        "the library's kernels are not in this program: include <halocline/halocline.hpp> in one .cu file, "
        "or link the CMake target halocline::compiled");
  }
  return load_kernel(kernel.get());
}

inline void load_task_kernels(Device device) {
  if (!device.is_gpu()) return;
  const DeviceGuard guard(device);
  for (const KernelSlot* kernel : {&copy_kernel_slot, &combine_kernel_slot, &chaining_kernel_slot})
    load_kernel(*kernel);
}

struct LaunchShape {
  std::int64_t blocks = 1;
  std::int64_t rows = 1;
  unsigned threads = block_threads;
  bool early = false;  // the kernel may start before the one before it has ended, and waits for that itself
  // It writes beyond this GPU. From Hopper on its fences then do not wait for the writes of other kernels.
  bool remote = false;
};

// On the current device.
template <class... Arguments>
void launch([[maybe_unused]] const void* kernel, [[maybe_unused]] LaunchShape shape,
            [[maybe_unused]] Stream stream, const Arguments&... arguments) {
  [[maybe_unused]] void* pointers[] = {const_cast<Arguments*>(&arguments)...};
#if HALOCLINE_HAS_CUDA
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (shape.early) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (shape.remote) {
    attributes[count].id = cudaLaunchAttributeMemSyncDomain;
    attributes[count++].val.memSyncDomain = cudaLaunchMemSyncDomainRemote;
  }
  const cudaLaunchConfig_t config{
      dim3(static_cast<unsigned>(shape.blocks), static_cast<unsigned>(shape.rows)),
      dim3(shape.threads),
      0,
      stream,
      attributes,
      count};
#endif
  HALOCLINE_CUDA(cudaLaunchKernelExC(&config, kernel, pointers));
}

// The memory traffic of a byte of `copy`, relative to a contiguous one: short runs waste most of each access.
inline std::int64_t cost_per_byte(const Copy& copy) {
  constexpr std::uint64_t access = 64;
  std::uint64_t shortest = access;
  for (const Region* region : {&copy.from, &copy.to}) {
    if (region->dims > 0) shortest = std::min(shortest, region->run.value);
  }
  return static_cast<std::int64_t>(std::min<std::uint64_t>(access / shortest, 8));
}

// Cuts `copy` into pieces of `bytes`, a multiple of 16.
inline void split(Copy copy, std::int64_t bytes, Vector<Copy>& pieces) {
  copy.from.prepare(copy.end);
  copy.to.prepare(copy.end);
  for (std::int64_t begin = copy.begin; begin < copy.end; begin += bytes) {
    Copy& piece = pieces.emplace_back(copy);
    piece.begin = begin;
    piece.end = std::min(copy.end, begin + bytes);
  }
}

// Runs that alternate between two regions of one shape.
inline Region interleave(const Region& a, const Region& b) {
  Region both = a;
  ++both.dims;
  both.counts[0] = Divisor::of(2);
  both.counts[1] = a.counts[0];
  both.strides[0] = b.offset - a.offset;
  both.strides[1] = a.strides[0];
  both.strides[2] = a.strides[1];
  return both;
}

// The two periodic images along a grid's contiguous axis lie side by side in memory: the end of one row and
// the start of the next. Made into one copy, they fetch that memory once.
inline void pair_short_runs(Vector<Copy>& copies) {
  const auto can_pair = [](const Region& region) {
    return (region.dims == 1 || region.dims == 2) && region.positions == nullptr;
  };
  const auto shape = [](const Region& region) {
    return cat(region.array, " ", region.dims, " ", region.counts[0].value, " ", region.strides[0], " ",
               region.strides[1], " ");
  };
  Map<std::string, std::size_t> unpaired;  // positions in `kept`, by shape
  Vector<Copy> kept;
  for (const Copy& copy : copies) {
    kept.push_back(copy);
    if (cost_per_byte(copy) == 1 || copy.from.run.value != copy.to.run.value ||
        copy.changes != Scalar::none || !can_pair(copy.from) || !can_pair(copy.to)) {
      continue;
    }
    const std::string key = cat(shape(copy.from), shape(copy.to), copy.from.run.value, " ", copy.end);
    const std::size_t* const partner = unpaired.find(key);
    if (partner == nullptr) {
      unpaired[key] = kept.size() - 1;
      continue;
    }
    Copy& both = kept[*partner];
    both = whole_copy(interleave(both.from, copy.from), interleave(both.to, copy.to), 2 * copy.end);
    kept.pop_back();
    unpaired.erase(key);
  }
  copies = std::move(kept);
}

// The CPU also packs and unpacks two such faces in one pass. For that, the buffer is given the face's shape.
inline void pair_packed_faces(Vector<Copy>& copies) {
  for (Copy& copy : copies) {
    const Region& face = copy.from.dims > 0 ? copy.from : copy.to;
    Region& buffer = copy.from.dims > 0 ? copy.to : copy.from;
    if (buffer.dims > 0 || face.dims > 2 || face.positions != nullptr || cost_per_byte(copy) == 1) continue;
    buffer.dims = face.dims;
    buffer.run = face.run;
    buffer.counts[0] = face.counts[0];
    buffer.strides[0] = static_cast<std::int64_t>(face.run.value);
    buffer.strides[1] = static_cast<std::int64_t>(face.run.value * face.counts[0].value);
  }
  pair_short_runs(copies);
}

// Four words of 16 bytes for each thread.
inline constexpr std::int64_t least_task_cost = std::int64_t{block_threads} * 64;

// Pieces for one block each. The CPU cuts its work the same way, so that tests without a GPU cover this.
// A block first fetches its task, so a copy of long runs that `filling` blocks would share gets larger
// pieces.
inline Vector<Copy> cut_for_blocks(const Vector<Copy>& copies, std::int64_t filling = INT32_MAX) {
  constexpr std::int64_t enough_blocks = 4096;
  constexpr std::int64_t long_piece = 8 * least_task_cost;
  std::int64_t total = 0;
  for (const Copy& copy : copies) total += (copy.end - copy.begin) * cost_per_byte(copy);
  const std::int64_t cost = round_up(std::max<std::int64_t>(1, total / enough_blocks), least_task_cost);
  Vector<Copy> pieces;
  // Short runs count half here, which gives each thread two words of them to have in flight.
  for (const Copy& copy : copies) {
    const std::int64_t usual = round_up(cost / divide_up(cost_per_byte(copy), 2), 16);
    const std::int64_t share = round_up((copy.end - copy.begin) / filling, least_task_cost / 4);
    split(copy, cost_per_byte(copy) == 1 ? std::max(usual, std::min(share, long_piece)) : usual, pieces);
  }
  return pieces;
}

class CopyList {
 public:
  void assign(Device device, Stream stream, Vector<Copy> copies) {
    device_ = device;
    if (!device.is_gpu()) pair_packed_faces(copies);
    const Vector<Copy> pieces = cut_for_blocks(copies);
    count_ = static_cast<std::int64_t>(pieces.size());
    tasks_ = memory_.upload(device, stream, pieces);
  }

  void run(Stream stream, const Bases& bases) const {
    if (count_ == 0) return;
    if (device_.is_gpu()) {
      const DeviceGuard guard(device_);
      return launch(copy_kernel_slot.get(), {.blocks = count_}, stream, tasks_, bases);
    }
    for (std::int64_t i = 0; i < count_; ++i) run_on_host(tasks_[i], bases);
  }

 private:
  Device device_;
  Scratch memory_;
  const Copy* tasks_ = nullptr;
  std::int64_t count_ = 0;
};

class CombineList {
 public:
  void assign(Device device, Stream stream, const Vector<Combine>& tasks, bool start_early) {
    constexpr std::int64_t enough_blocks = 4096;
    constexpr std::size_t most_rows = 65535;
    if (device.is_gpu() && tasks.size() > most_rows)
      misuse("a rank on a GPU accumulates into at most ", most_rows, " arrays, not ", tasks.size());
    device_ = device;
    shape_ = {.blocks = 1, .rows = static_cast<std::int64_t>(tasks.size())};
    for (const Combine& task : tasks) {
      shape_.blocks = std::clamp(divide_up(task.items, block_threads), shape_.blocks, enough_blocks);
    }
    // An early block holds its place while it waits, and a single one crowds out no other rank's kernel.
    const DeviceGuard guard(device);
    shape_.early = start_early && device.is_gpu() && shape_.blocks * shape_.rows == 1 &&
                   load_kernel(combine_kernel_slot);
    tasks_ = memory_.upload(device, stream, tasks);
  }

  void run(Stream stream, const Bases& bases, Op op) const {
    if (shape_.rows == 0) return;
    if (device_.is_gpu()) {
      const DeviceGuard guard(device_);
      return launch(combine_kernel_slot.get(), shape_, stream, tasks_, bases, op);
    }
    for (std::int64_t i = 0; i < shape_.rows; ++i) combine(tasks_[i], bases, op, 0, 1);
  }

 private:
  Device device_;
  Scratch memory_;
  const Combine* tasks_ = nullptr;
  LaunchShape shape_{.rows = 0};
};

}  // namespace halocline::detail
