// Checks that the stand-in behaves as CUDA and NCCL do, where the library relies on that.
#include "self_support.hpp"

#include <cuda.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <thread>

#define DRIVER(function) driver<decltype(function)>(#function)

namespace self {
namespace {

template <class Function>
Function* driver(const char* name) {
  void* function = nullptr;
  OK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  return reinterpret_cast<Function*>(function);
}

int current() {
  int ordinal = -1;
  OK(cudaGetDevice(&ordinal));
  return ordinal;
}

bool is_open(int ordinal) {
  unsigned flags = 0;
  int active = 0;
  OK(DRIVER(cuDevicePrimaryCtxGetState)(ordinal, &flags, &active));
  return active != 0;
}

void contexts() {
  CUcontext context = nullptr;
  OK(DRIVER(cuCtxGetCurrent)(&context));
  EXPECT(context == nullptr && current() == 0 && !is_open(0));
  words_on(1);
  CUdevice device = 0;
  OK(DRIVER(cuDeviceGet)(&device, 2));
  OK(DRIVER(cuDevicePrimaryCtxRetain)(&context, device));
  EXPECT(current() == 1 && is_open(2));
  OK(DRIVER(cuCtxSetCurrent)(context));
  EXPECT(current() == 2);
  OK(DRIVER(cuCtxSetCurrent)(nullptr));
  EXPECT(current() == 1 && !is_open(0));
  std::thread([] { cudaFree(nullptr); }).join();
  EXPECT(is_open(0));
}

void list_gpus() {
  int count = 0;
  int mps = 0;
  OK(cudaGetDeviceCount(&count));
  OK(cudaDeviceGetAttribute(&mps, cudaDevAttrMpsEnabled, 0));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    int reached = 0;
    OK(cudaGetDeviceProperties(&properties, ordinal));
    OK(cudaDeviceCanAccessPeer(&reached, 0, ordinal));
    std::printf("%02x%s ", static_cast<unsigned char>(properties.uuid.bytes[0]), reached != 0 ? "+" : "");
  }
  std::printf("mps %d\n", mps);
}

void exclusive() {
  OK(cudaSetDevice(rank()));
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT(cudaSetDevice(1 - rank()) == cudaErrorDevicesUnavailable);
  EXPECT(current() == rank());
}

void open_by_ipc() {
  Word* words = words_on(0);
  if (const cudaError_t status = share(words); status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorName(status));
    words = nullptr;
  }
  if (rank() == 1 && words != nullptr) {
    store(words, 42);
    OK(cudaIpcCloseMemHandle(words));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 0 && load(words) == 42) std::printf("arrived\n");
  if (rank() == 0) OK(cudaFree(words));
}

void allocations() {
  Word* first = words_on(0, 128);
  EXPECT(words_on(0) == first + 128);
  Word host[129]{};
  EXPECT(cudaMemcpy(first, host, sizeof host, cudaMemcpyDefault) == cudaErrorInvalidValue);
  int ends[2]{};
  OK(pipe(ends));
  EXPECT(write(ends[1], first, 1) == -1);
  OK(cudaFree(first));
  EXPECT(words_on(0) == first);

  void* kinds[6] = {first, nullptr, nullptr, nullptr, nullptr, host};
  OK(cudaMallocManaged(&kinds[1], 8));
  OK(cudaMallocAsync(&kinds[2], 8, nullptr));
  OK(ncclMemAlloc(&kinds[3], 8));
  OK(cudaHostAlloc(&kinds[4], 8, cudaHostAllocDefault));
  const cudaMemoryType types[] = {cudaMemoryTypeDevice, cudaMemoryTypeManaged, cudaMemoryTypeDevice,
                                  cudaMemoryTypeDevice, cudaMemoryTypeHost,    cudaMemoryTypeUnregistered};
  for (int i = 0; i < 6; ++i) {
    cudaPointerAttributes attributes{};
    int exportable = 0;
    OK(cudaPointerGetAttributes(&attributes, kinds[i]));
    DRIVER(cuPointerGetAttribute)(&exportable, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                  reinterpret_cast<CUdeviceptr>(kinds[i]));
    EXPECT(attributes.type == types[i] && (exportable != 0) == (i == 0));
  }
}

void graphs() {
  static std::atomic<bool> released;
  Word* words = words_on(0);
  cudaStream_t stream = stream_on(0);
  Word source = 1;
  store(words, 5);
  OK(cudaDeviceSynchronize());
  cudaGraphExec_t executable = captured(stream, [&] {
    OK(cudaMemcpyAsync(words, &source, sizeof source, cudaMemcpyDefault, stream));
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    words_on(0);
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    cudaUserObject_t object = nullptr;
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph));
    OK(cudaUserObjectCreate(
        &object, &source, [](void*) { released = true; }, 1, cudaUserObjectNoDestructorSync));
    OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  });
  EXPECT(load(words) == 5);
  for (source = 20; source < 23; ++source) {
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
    EXPECT(load(words) == source && !released);
  }
  OK(cudaGraphExecDestroy(executable));
  while (!released) usleep(1000);

  void* memory = nullptr;
  cudaGraph_t graph = nullptr;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EXPECT(cudaMalloc(&memory, 8) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
}

// Process 1 comes late to each call, which process 0 must wait in.
template <class Call>
void expect_wait(Call call) {
  const double start = MPI_Wtime();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 1) usleep(200'000);
  call();
  EXPECT(MPI_Wtime() - start >= 0.2);
}

void nccl() {
  ncclComm_t comm = nullptr;
  const ncclUniqueId id = shared_id();
  OK(cudaSetDevice(0));
  EXPECT(ncclCommInitRank(&comm, 2, id, rank()) == ncclInvalidUsage);
  expect_wait([&] { comm = nccl_pair(); });
  Word* words = words_on(rank());
  cudaStream_t stream = stream_on(rank());
  const auto pass = [&](Word* word) {
    OK(rank() == 0 ? ncclRecv(word, 1, ncclUint32, 1, comm, stream)
                   : ncclSend(word, 1, ncclUint32, 0, comm, stream));
  };
  for (Word i = 0; i < 2; ++i) store(words + i, 100 * rank() + i, stream);
  expect_wait([&] { pass(words); });
  // Once connected, a receive returns at once and holds up its stream.
  if (rank() == 0) pass(words + 1);
  if (rank() == 0) EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank() == 1) pass(words + 1);
  OK(cudaStreamSynchronize(stream));
  EXPECT(load(words) == 100 && load(words + 1) == 101);

  float values[2] = {3, 4};
  values[rank()] = NAN;
  OK(cudaMemcpy(words, values, sizeof values, cudaMemcpyDefault));
  OK(ncclAllReduce(words, words, 2, ncclFloat32, ncclMin, comm, nullptr));
  OK(cudaMemcpy(values, words, sizeof values, cudaMemcpyDefault));
  EXPECT(values[0] == 3 && values[1] == 4);
  expect_wait([&] { OK(ncclCommDestroy(comm)); });
}

// Prints a letter for each of five calls: x if it fails with the injected text.
void five_calls() {
  std::string outcome;
  const auto note = [&](const std::string& text) {
    outcome += text == "failure injected by the stand-in" ? 'x' : '.';
  };
  int number = 0;
  ncclUniqueId id{};
  note(cudaGetErrorString(cudaGetDeviceCount(&number)));
  note(cudaGetErrorString(cudaGetDevice(&number)));
  note(ncclGetErrorString(ncclGetUniqueId(&id)));
  note(cudaGetErrorString(cudaGetDevice(&number)));
  note(cudaGetErrorString(cudaGetDevice(&number)));
  std::printf("process %d: %s\n", rank(), outcome.c_str());
}

}  // namespace

Cases behaviours() {
  return {{"contexts", contexts},
          {"list-gpus", list_gpus},
          {"exclusive", exclusive},
          {"open-by-ipc", open_by_ipc},
          {"allocations", allocations},
          {"graphs", graphs},
          {"nccl", nccl},
          {"five-calls", five_calls}};
}

}  // namespace self
