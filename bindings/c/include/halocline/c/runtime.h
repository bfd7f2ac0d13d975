// Errors, handles, the runtime, communicators and memory. Programs include <halocline.h>.
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

// ---- Errors ----

/// What a function returns. Each error is the C++ exception of that name.
typedef enum hc_status {
  HC_SUCCESS,
  HC_USAGE_ERROR,    ///< The call was wrong in a way that this process could see alone.
  HC_SETUP_ERROR,    ///< A collective set-up failed. All ranks get this, with one text, and may go on.
  HC_MEMORY_ERROR,   ///< Host or GPU memory ran out.
  HC_CUDA_ERROR,     ///< A CUDA call failed.
  HC_MPI_ERROR,      ///< An MPI call failed.
  HC_NCCL_ERROR,     ///< An NCCL call failed.
  HC_TIMEOUT_ERROR,  ///< The library gave up on another rank. No communication is possible afterwards.
  HC_OTHER_ERROR
} hc_status;

/// The whole text of this thread's last error, or "". It is valid until the thread's next error.
const char* hc_last_error(void);

/// Prints `text`, unless it is null, and ends all processes of the job with status 1.
void hc_abort(const char* text);

/// For code that wraps this library: makes `text` the thread's last error, and returns HC_USAGE_ERROR.
hc_status hc_misuse(const char* text);

/// The version of the library as one number: 10203 is 1.2.3.
int hc_version(void);

// ---- Handles ----
//
// They may be freed in any order, also after hc_finalize, and that is not collective. Freeing sets the
// variable to null, and does nothing if it is null. Any other use of a null or freed handle is an error.

typedef struct hc_comm_handle* hc_comm;            ///< A group of ranks.
typedef struct hc_grid_handle* hc_grid;            ///< A structured grid, divided among the ranks.
typedef struct hc_index_map_handle* hc_index_map;  ///< Which elements of a mesh are ghosts, and of what.
typedef struct hc_plan_handle* hc_plan;            ///< Communication that is set up once and run often.

/// A `cudaStream_t`. Null is the default stream. Ranks on the CPU ignore it.
typedef void* hc_stream;

// ---- Runtime and communicator ----
//
// A structure that begins with `size` may grow in later releases. Set `size` to its `sizeof`, and all that
// you do not need to zero. A null pointer to options means the defaults.

/// How hc_init starts.
typedef struct hc_runtime_options {
  size_t size;
  const char* device;  ///< "gpu", "cpu" or "auto". By default HALOCLINE_DEVICE, and then "auto".
} hc_runtime_options;

/// Collective over MPI_COMM_WORLD. Starts MPI unless it runs, picks this process's GPU and makes it current.
/// A program that does all that itself need not call this.
hc_status hc_init(const hc_runtime_options* options);
/// Collective over `comm` alone. Does what hc_init does for a part of the job, once MPI runs.
hc_status hc_init_on(MPI_Comm comm, const hc_runtime_options* options);
/// Does what hc_init_on does, for the Fortran handle of a communicator.
hc_status hc_init_on_f(MPI_Fint comm, const hc_runtime_options* options);
/// Collective. Ends what hc_init began, and MPI too if hc_init started it. A rank that fails alone calls
/// hc_abort instead.
hc_status hc_finalize(void);

/// Where a rank runs.
typedef enum hc_place {
  HC_DEFAULT_PLACE,  ///< Where hc_init put it. Without hc_init, on the current GPU, or else on the CPU.
  HC_ON_HOST,        ///< On the CPU, for plans over host memory.
  HC_ON_GPU          ///< On the GPU that `gpu` names.
} hc_place;

/// Choices for a communicator.
typedef struct hc_comm_options {
  size_t size;
  hc_place place;         ///< Where the rank runs.
  int gpu;                ///< A CUDA ordinal, for HC_ON_GPU.
  const char* transport;  ///< That of plans which name none, such as "nccl". By default HALOCLINE_TRANSPORT.
  /// The seconds after which the watchdog ends a wait; negative to turn it off. By default HALOCLINE_TIMEOUT,
  /// and without that the watchdog warns, and ends the job only on proof that the wait cannot end.
  double timeout;
} hc_comm_options;

/// Collective. Makes a communicator, which works on a duplicate of `mpi`.
hc_status hc_comm_create(MPI_Comm mpi, const hc_comm_options* options, hc_comm* comm);
/// Does what hc_comm_create does, where `mpi` is the Fortran handle of a communicator.
hc_status hc_comm_create_f(MPI_Fint mpi, const hc_comm_options* options, hc_comm* comm);
/// Frees a communicator and sets the variable to null. Handles may be freed in any order, also after
/// hc_finalize, and that is not collective.
hc_status hc_comm_free(hc_comm* comm);

/// Sets `rank` to the number of this rank.
hc_status hc_comm_rank(hc_comm comm, int* rank);
/// Sets `size` to the number of ranks.
hc_status hc_comm_size(hc_comm comm, int* size);
/// Sets `gpu` to the CUDA ordinal of this rank's GPU, or to -1 on the CPU.
hc_status hc_comm_gpu(hc_comm comm, int* gpu);

/// Collective. Returns when all ranks have called it. It does not wait for streams.
hc_status hc_barrier(hc_comm comm);
/// Collective. If any rank passes an `error` that is not empty, all get HC_SETUP_ERROR with the first such
/// text.
hc_status hc_agree(hc_comm comm, const char* error);
/// Waits until `stream` is empty, or until the watchdog gives up on a rank. It reports ranks that have made
/// different calls.
hc_status hc_synchronize(hc_comm comm, hc_stream stream);

/// Sets `data` to so many zeroed `bytes` where the rank runs. Plans take any other memory of that place too.
hc_status hc_allocate(hc_comm comm, size_t bytes, void** data);
/// Frees the `data` that hc_allocate gave. Null is ignored.
hc_status hc_deallocate(void* data);
/// Copies so many `bytes` from `from` to `to`, in stream order. Each end is host memory, or memory of the
/// rank's GPU.
hc_status hc_copy(hc_comm comm, hc_stream stream, void* to, const void* from, size_t bytes);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
