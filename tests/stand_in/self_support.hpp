// What the stand-in's own tests share. They call CUDA, NCCL and MPI directly, and not the library.
#pragma once

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <nccl.h>

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

#define EXPECT(condition) ::self::expect((condition), #condition)
// Success is 0 in all three libraries.
#define OK(call) ::self::expect((call) == 0, #call)

namespace self {

using Word = std::uint32_t;
using Cases = std::map<std::string, void (*)()>;

// Programs that must end in a fault, and programs that check what the stand-in does.
Cases mistakes();
Cases behaviours();

// Launches the library's store_kernel, or a kernel that the stand-in does not know.
void store(Word* word, Word value, cudaStream_t stream = nullptr);
void launch_foreign_kernel();

inline void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("not as expected: ") + what);
}

inline int rank() {
  int number = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &number);
  return number;
}

// On `gpu`, which stays current.
inline Word* words_on(int gpu, std::size_t count = 128) {
  void* memory = nullptr;
  OK(cudaSetDevice(gpu));
  OK(cudaMalloc(&memory, count * sizeof(Word)));
  return static_cast<Word*>(memory);
}

inline Word load(const Word* word) {
  Word value = 0;
  OK(cudaMemcpy(&value, word, sizeof value, cudaMemcpyDefault));
  return value;
}

inline cudaStream_t stream_on(int gpu) {
  cudaStream_t stream = nullptr;
  OK(cudaSetDevice(gpu));
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// Collective. Process 0 exports `words`, and process 1 gets them mapped on its current GPU.
inline cudaError_t share(Word*& words) {
  cudaIpcMemHandle_t handle{};
  if (rank() == 0) OK(cudaIpcGetMemHandle(&handle, words));
  MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, MPI_COMM_WORLD);
  cudaError_t status = cudaSuccess;
  if (rank() == 1)
    status = cudaIpcOpenMemHandle(reinterpret_cast<void**>(&words), handle, cudaIpcMemLazyEnablePeerAccess);
  MPI_Barrier(MPI_COMM_WORLD);
  return status;
}

inline ncclUniqueId shared_id() {
  ncclUniqueId id{};
  if (rank() == 0) OK(ncclGetUniqueId(&id));
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  return id;
}

// Collective over two processes, each on the GPU of its rank.
inline ncclComm_t nccl_pair() {
  ncclComm_t comm = nullptr;
  OK(cudaSetDevice(rank()));
  OK(ncclCommInitRank(&comm, 2, shared_id(), rank()));
  return comm;
}

template <class Work>
cudaGraphExec_t captured(cudaStream_t stream, Work work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  work();
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  OK(cudaGraphDestroy(graph));
  return executable;
}

}  // namespace self
