// Errors, the runtime, communicators and memory.
#include "objects.hpp"

#include <halocline/comm/runtime.hpp>
#include <halocline/core/buffer.hpp>
#include <halocline/detail/watchdog/failure.hpp>

#include <cstdio>

namespace halocline::c {
namespace {

thread_local std::string last_error;

// Not a smart pointer: a process that exits without hc_finalize must not wait in MPI_Finalize.
Runtime* runtime = nullptr;

struct MemoryObject : Buffer<std::byte> {
  static constexpr const char* name = "memory of hc_allocate";
  using Buffer<std::byte>::Buffer;
};

template <class Kind>
bool is(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

RuntimeOptions read_options(const hc_runtime_options* given) {
  return {.device = parse_device_kind(text_or(read_sized(given, "hc_runtime_options").device, "auto"))};
}

CommunicatorOptions read_options(const hc_comm_options* given) {
  const hc_comm_options read = read_sized(given, "hc_comm_options");
  CommunicatorOptions options{.transport = parse_transport(text_or(read.transport, "auto"))};
  const int place = checked(read.place, HC_DEFAULT_PLACE, HC_ON_GPU, "hc_place");
  if (place != HC_ON_GPU && read.gpu != 0) misuse("`gpu` is set, so `place` must be HC_ON_GPU");
  if (place != HC_DEFAULT_PLACE)
    options.devices = {place == HC_ON_GPU ? Device::gpu(read.gpu) : Device::cpu()};
  if (read.timeout != 0) options.timeout = std::max(read.timeout, 0.0);
  return options;
}

// Some MPI libraries end the job if they are asked before they run.
MPI_Comm from_fortran(MPI_Fint comm) { return detail::mpi_running() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL; }

}  // namespace

hc_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    last_error = error.what();
    if (is<UsageError>(error)) return HC_USAGE_ERROR;
    if (is<SetupError>(error)) return HC_SETUP_ERROR;
    if (is<MemoryError>(error) || is<std::bad_alloc>(error)) return HC_MEMORY_ERROR;
    if (is<CudaError>(error)) return HC_CUDA_ERROR;
    if (is<MpiError>(error)) return HC_MPI_ERROR;
    if (is<NcclError>(error)) return HC_NCCL_ERROR;
    if (is<TimeoutError>(error)) return HC_TIMEOUT_ERROR;
  } catch (...) {
    last_error = "an exception of an unknown type";
  }
  return HC_OTHER_ERROR;
}

}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

const char* hc_last_error() { return last_error.c_str(); }

void hc_abort(const char* text) {
  if (text != nullptr) std::fprintf(stderr, "halocline: %s\n", text);
  detail::abort_job(1);
}

hc_status hc_misuse(const char* text) {
  return guarded([&] { misuse(text_or(text, "")); });
}

int hc_version() { return HALOCLINE_VERSION; }

hc_status hc_init(const hc_runtime_options* options) {
  return guarded([&] { runtime = new Runtime(read_options(options)); });
}

hc_status hc_init_on(MPI_Comm comm, const hc_runtime_options* options) {
  return guarded([&] { runtime = new Runtime(comm, read_options(options)); });
}

hc_status hc_init_on_f(MPI_Fint comm, const hc_runtime_options* options) {
  return hc_init_on(from_fortran(comm), options);
}

hc_status hc_finalize() {
  return guarded([] {
    if (runtime == nullptr) misuse("hc_finalize was called without hc_init, or twice");
    delete std::exchange(runtime, nullptr);
  });
}

hc_status hc_comm_create(MPI_Comm mpi, const hc_comm_options* options, hc_comm* comm) {
  return create<CommObject>(
      comm, [&] { return std::make_shared<CommObject>(Communicator(mpi, read_options(options))); });
}

hc_status hc_comm_create_f(MPI_Fint mpi, const hc_comm_options* options, hc_comm* comm) {
  return hc_comm_create(from_fortran(mpi), options, comm);
}

hc_status hc_comm_free(hc_comm* comm) { return destroy<CommObject>(comm); }

hc_status hc_comm_rank(hc_comm comm, int* rank) {
  return guarded([&] { required(rank, "rank") = find<CommObject>(comm)->rank(); });
}

hc_status hc_comm_size(hc_comm comm, int* size) {
  return guarded([&] { required(size, "size") = find<CommObject>(comm)->size(); });
}

hc_status hc_comm_gpu(hc_comm comm, int* gpu) {
  return guarded([&] { required(gpu, "gpu") = find<CommObject>(comm)->device().ordinal(); });
}

hc_status hc_barrier(hc_comm comm) {
  return guarded([&] { find<CommObject>(comm)->barrier(); });
}

hc_status hc_agree(hc_comm comm, const char* error) {
  return guarded([&] { find<CommObject>(comm)->agree(text_or(error, "")); });
}

hc_status hc_synchronize(hc_comm comm, hc_stream stream) {
  return guarded([&] { find<CommObject>(comm)->synchronize(stream_of(stream)); });
}

hc_status hc_allocate(hc_comm comm, size_t bytes, void** data) {
  return guarded([&] {
    required(data, "data") = nullptr;
    const auto memory = std::make_shared<MemoryObject>(find<CommObject>(comm)->device(), bytes);
    if (bytes > 0) Table<MemoryObject>::get().add(reinterpret_cast<std::uintptr_t>(memory->data()), memory);
    *data = memory->data();
  });
}

hc_status hc_deallocate(void* data) {
  return guarded([&] {
    if (data != nullptr) Table<MemoryObject>::get().find(data, true);
  });
}

hc_status hc_copy(hc_comm comm, hc_stream stream, void* to, const void* from, size_t bytes) {
  return guarded([&] {
    const Device device = find<CommObject>(comm)->device();
    if (bytes > 0 && (to == nullptr || from == nullptr)) misuse("hc_copy was given a null pointer");
    detail::checked_count("the size of a copy", bytes);
    detail::copy_bytes(device, stream_of(stream), from, to, bytes);
  });
}
