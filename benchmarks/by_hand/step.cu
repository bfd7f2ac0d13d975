#include "by_hand/step.hpp"

#include <halocline/core/buffer.hpp>

#ifdef __CUDACC__
#include "by_hand/flags.cuh"
#include "by_hand/step_block.cuh"
#endif

namespace halocline::bench {
namespace {

struct CellsAround {
  const double* centre;
  std::int64_t plane;
  std::int64_t row;

  HALOCLINE_HOST_DEVICE double operator()(int dz, int dy, int dx) const {
    return centre[dz * plane + dy * row + dx];
  }
};

template <int width>
void step_on_cpu(const Subdomain& from, const Subdomain& to, const Weights& weights) {
  for (std::size_t field = 0; field < from.fields.size(); ++field) {
    const Index<3> strides = from.fields[field].strides();
    for (std::int64_t z = 0; z < from.cells[0]; ++z) {
      for (std::int64_t y = 0; y < from.cells[1]; ++y) {
        const double* in = &from.fields[field](z, y, 0);
        double* out = &to.fields[field](z, y, 0);
        for (std::int64_t x = 0; x < from.cells[2]; ++x)
          out[x] = stencil<width>(weights, CellsAround{in + x, strides[0], strides[1]});
      }
    }
  }
}

#ifdef __CUDACC__

template <int width>
__device__ void step_field(const double* __restrict__ in, double* __restrict__ out, int n,
                           const Weights& weights) {
  step_cells<width>(
      n, weights, [&](int position, bool) { return in[position]; },
      [&](int, int, int, int position, double value) { out[position] = value; });
}

__global__ void step_one_field(const double* __restrict__ in, double* __restrict__ out, int n,
                               Weights weights) {
  step_field<1>(in, out, n, weights);
}

struct FourFields {
  double* of[4];
};

__global__ void step_four_fields(FourFields in, FourFields out, int n, Weights weights) {
#pragma unroll
  for (int field = 0; field < 4; ++field) step_field<2>(in.of[field], out.of[field], n, weights);
}

// A rank's counters. Each outer block counts its own steps, so that a graph can replay them.
struct Counters {
  alignas(128) std::uint64_t from_below;
  alignas(128) std::uint64_t from_above;
  alignas(128) std::uint64_t steps[2][(512 / step_tile) * (512 / step_tile)];
};

template <class T>
struct Around {
  T* own;
  T* below;
  T* above;
};

// An outer block waits for the last step's plane from that side. The neighbour has then also read the ghosts
// that this step overwrites.
__global__ void fused_step(const double* __restrict__ in, Around<double> out, Around<Counters> counters,
                           int n, Weights weights) {
  const bool is_outer = blockIdx.z < 2;
  const bool is_first = threadIdx.x + threadIdx.y == 0;
  if (is_outer) {
    if (is_first) {
      const std::uint64_t steps = counters.own->steps[blockIdx.z][blockIdx.y * gridDim.x + blockIdx.x]++;
      await_at_least(blockIdx.z == 0 ? counters.own->from_below : counters.own->from_above,
                     steps * gridDim.x * gridDim.y);
    }
    __syncthreads();
  }
  const int side = n + 2;
  const auto planes = static_cast<int>(gridDim.z);
  double* __restrict__ own = out.own;
  step_cells<1>(
      n, weights,
      [&](int position, bool other_plane) {
        return is_outer && other_plane ? __ldcg(in + position) : in[position];
      },
      [&](int z, int y, int x, int position, double value) {
        own[position] = value;
        if (x == 0) own[position + n] = value;
        if (x == n - 1) own[position - n] = value;
        if (y == 0) own[position + n * side] = value;
        if (y == n - 1) own[position - n * side] = value;
        if (z == 0) out.below[position + planes * side * side] = value;
        if (z == planes - 1) out.above[position - planes * side * side] = value;
      });
  if (!is_outer) return;
  __syncthreads();
  if (!is_first) return;
  SystemFlag<std::uint64_t>(blockIdx.z == 0 ? counters.below->from_above : counters.above->from_below)
      .fetch_add(1, cuda::memory_order_release);
}

class FusedSteps final : public Exchange {
 public:
  FusedSteps(const Job& job, const Subdomain& first, const Subdomain& second, const Weights& weights)
      : job_(job),
        n_(static_cast<int>(first.cells[2])),
        blocks_(step_blocks(n_, first.cells[0])),
        weights_(weights),
        memory_(job.device, 1),
        first_(share(first.fields[0].data())),
        second_(share(second.fields[0].data())),
        counters_(share(memory_.data())) {}

  // Memory may be freed only after the neighbours have closed it.
  ~FusedSteps() override {
    if (!may_communicate()) return;
    cudaStreamSynchronize(job_.stream);
    for (void* mapping : mappings_) cudaIpcCloseMemHandle(mapping);
    MPI_Barrier(job_.mpi);
  }

  void run(Stream stream) override {
    fused_step<<<blocks_, step_threads(), 0, stream>>>(first_.own, second_, counters_, n_, weights_);
    fused_step<<<blocks_, step_threads(), 0, stream>>>(second_.own, first_, counters_, n_, weights_);
    HALOCLINE_CUDA(cudaGetLastError());
  }

  [[nodiscard]] Description describe() const override { return {"CUDA IPC", true, sizeof(Counters)}; }

 private:
  template <class T>
  Around<T> share(T* own) {
    std::vector<cudaIpcMemHandle_t> handles(static_cast<std::size_t>(job_.size));
    HALOCLINE_CUDA(cudaIpcGetMemHandle(&handles[static_cast<std::size_t>(job_.rank)], own));
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, handles.data(), sizeof(cudaIpcMemHandle_t), MPI_BYTE, job_.mpi);
    const auto open = [&](int distance) {
      const auto rank = static_cast<std::size_t>((job_.rank + distance) % job_.size);
      void* mapping = nullptr;
      HALOCLINE_CUDA(cudaIpcOpenMemHandle(&mapping, handles[rank], cudaIpcMemLazyEnablePeerAccess));
      return static_cast<T*>(mappings_.emplace_back(mapping));
    };
    T* above = job_.size == 1 ? own : open(1);
    return {own, job_.size <= 2 ? above : open(job_.size - 1), above};
  }

  Job job_;
  int n_;
  dim3 blocks_;
  Weights weights_;
  Buffer<Counters> memory_;
  std::vector<void*> mappings_;
  Around<double> first_;
  Around<double> second_;
  Around<Counters> counters_;
};

#endif

}  // namespace

void plain_step(const Job& job, [[maybe_unused]] Stream stream, const Subdomain& from, const Subdomain& to,
                const Weights& weights) {
  const bool is_single = from.fields.size() == 1;
  if (!job.device.is_gpu())
    return is_single ? step_on_cpu<1>(from, to, weights) : step_on_cpu<2>(from, to, weights);
#ifdef __CUDACC__
  const auto n = static_cast<int>(from.cells[2]);
  const dim3 blocks = step_blocks(n, from.cells[0]);
  const auto four = [](const Subdomain& of) {
    return FourFields{{of.fields[0].data(), of.fields[1].data(), of.fields[2].data(), of.fields[3].data()}};
  };
  if (is_single) {
    step_one_field<<<blocks, step_threads(), 0, stream>>>(from.fields[0].data(), to.fields[0].data(), n,
                                                          weights);
  } else {
    step_four_fields<<<blocks, step_threads(), 0, stream>>>(four(from), four(to), n, weights);
  }
  HALOCLINE_CUDA(cudaGetLastError());
#endif
}

std::unique_ptr<Exchange> fused_steps([[maybe_unused]] const Job& job,
                                      [[maybe_unused]] const Subdomain& first,
                                      [[maybe_unused]] const Subdomain& second,
                                      [[maybe_unused]] const Weights& weights) {
#ifdef __CUDACC__
  return std::make_unique<FusedSteps>(job, first, second, weights);
#else
  throw SetupError("this program was built without CUDA");
#endif
}

}  // namespace halocline::bench
