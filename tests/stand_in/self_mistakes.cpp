// One mistake of each kind that the stand-in promises to catch. test_self.py has the fault that each must
// get.
#include "hooks.hpp"
#include "self_support.hpp"

#include <unistd.h>

#include <thread>

namespace self {
namespace {

void store_and_wait(Word* word) {
  store(word, 1);
  OK(cudaDeviceSynchronize());
}

void launch_elsewhere() {
  Word* words = words_on(0);
  cudaStream_t stream = stream_on(0);
  words_on(1);
  store(words, 1, stream);
}

void record_elsewhere() {
  cudaEvent_t event = nullptr;
  words_on(0);
  OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaEventRecord(event, stream_on(1));
}

// Process 1 gets a mapping that it has opened on GPU 1, and then goes to GPU 2.
Word* mapping_of_another_gpu() {
  Word* words = words_on(rank());
  OK(share(words));
  words_on(2);
  return words;
}

void close_elsewhere() {
  Word* words = mapping_of_another_gpu();
  if (rank() == 1) cudaIpcCloseMemHandle(words);
}

void write_elsewhere() {
  Word* words = mapping_of_another_gpu();
  const Word value = 1;
  if (rank() == 1) cudaMemcpy(words, &value, sizeof value, cudaMemcpyDefault);
}

void free_while_open() {
  Word* words = mapping_of_another_gpu();
  if (rank() == 0) cudaFree(words);
}

void touch_another_gpu() {
  Word* words = words_on(0);
  words_on(1);
  store_and_wait(words);
}

void free_from_new_thread() {
  Word* words = words_on(1);
  std::thread([&] { cudaFree(words); }).join();
}

void group_from_new_thread() {
  ncclComm_t comm = nccl_pair();
  Word* words = words_on(rank());
  cudaStream_t stream = stream_on(rank());
  std::thread([&] { ncclAllReduce(words, words, 1, ncclUint32, ncclSum, comm, stream); }).join();
}

void use_after_free() {
  Word* words = words_on(0);
  OK(cudaFree(words));
  store_and_wait(words);
}

void nccl_overrun() {
  ncclComm_t comm = nccl_pair();
  Word* words = words_on(rank(), 128);
  words_on(rank());
  OK(ncclBroadcast(words, words, 129, ncclUint32, 0, comm, nullptr));
  OK(cudaDeviceSynchronize());
}

// Process 0 gets a thread that waits inside NCCL for a peer that never comes.
ncclComm_t with_stuck_thread() {
  ncclComm_t comm = nccl_pair();
  if (rank() == 0) std::thread(ncclSend, words_on(0), 1, ncclUint32, 1, comm, nullptr).detach();
  usleep(300'000);
  return comm;
}

void two_threads() {
  ncclResult_t status = ncclSuccess;
  ncclCommGetAsyncError(with_stuck_thread(), &status);
}

void send_in_graph(ncclComm_t comm, Word* words) {
  cudaStream_t stream = stream_on(rank());
  if (rank() == 0) store(words, 77, stream);
  cudaGraphExec_t graph = captured(stream, [&] {
    OK(rank() == 0 ? ncclSend(words, 1, ncclUint32, 1, comm, stream)
                   : ncclRecv(words, 1, ncclUint32, 0, comm, stream));
  });
  OK(cudaGraphLaunch(graph, stream));
  OK(cudaStreamSynchronize(stream));
  OK(cudaGraphExecDestroy(graph));
  EXPECT(load(words) == 77);
}

void capture_unlike_ends() {
  ncclComm_t comm = nccl_pair();
  Word* words = words_on(rank());
  if (rank() == 0) OK(ncclMemAlloc(reinterpret_cast<void**>(&words), sizeof(Word)));
  send_in_graph(comm, words);
}

void capture_at_old_address() {
  ncclComm_t comm = nccl_pair();
  for (int round = 0; round < 2; ++round) {
    Word* words = words_on(rank());
    send_in_graph(comm, words);
    OK(cudaFree(words));
  }
}

void pass_on_by_mpi(Word* words) {
  const int other = 1 - rank();
  store(words, 10 + rank());
  OK(cudaDeviceSynchronize());
  MPI_Sendrecv(words, 1, MPI_UINT32_T, other, 0, words + 1, 1, MPI_UINT32_T, other, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  EXPECT(load(words + 1) == static_cast<Word>(10 + other));
}

void mpi_elsewhere() {
  Word* words = words_on(0);
  words_on(1);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Recv_init(words, 1, MPI_UINT32_T, 0, 0, MPI_COMM_WORLD, &request);
}

void mpi_on_two_gpus() {
  for (const int gpu : {0, 1}) pass_on_by_mpi(words_on(gpu));
}

void leak_one_of_each() {
  nccl_pair();
  Word* words = words_on(rank());
  OK(share(words));
  stream_on(rank());
  cudaEvent_t event = nullptr;
  OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  MPI_Comm duplicate = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &duplicate);
}

void leak_at_a_point() {
  words_on(0);
  stand_in::accept_held();
  OK(cudaFree(words_on(0)));
  stand_in::check_leaks();
  words_on(0);
  words_on(0);
  stand_in::check_leaks();
}

}  // namespace

Cases mistakes() {
  return {{"launch-elsewhere", launch_elsewhere},
          {"record-elsewhere", record_elsewhere},
          {"close-elsewhere", close_elsewhere},
          {"write-elsewhere", write_elsewhere},
          {"free-while-open", free_while_open},
          {"touch-another-gpu", touch_another_gpu},
          {"free-from-new-thread", free_from_new_thread},
          {"group-from-new-thread", group_from_new_thread},
          {"overrun", [] { store_and_wait(words_on(0, 5) + 5); }},
          {"use-after-free", use_after_free},
          {"nccl-overrun", nccl_overrun},
          {"foreign-kernel", launch_foreign_kernel},
          {"two-threads", two_threads},
          {"exit-inside-nccl", [] { with_stuck_thread(); }},
          {"capture-unlike-ends", capture_unlike_ends},
          {"capture-at-old-address", capture_at_old_address},
          {"mpi-elsewhere", mpi_elsewhere},
          {"mpi-on-two-gpus", mpi_on_two_gpus},
          {"mpi-to-other-process", [] { pass_on_by_mpi(words_on(0)); }},
          {"leak-one-of-each", leak_one_of_each},
          {"leak-at-a-point", leak_at_a_point}};
}

}  // namespace self
