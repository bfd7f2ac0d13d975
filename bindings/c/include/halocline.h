// Halocline for C11 and later. docs/c.md is its manual.
//
// Each process is one rank. A function that is marked collective must be called by every process of its
// communicator, in one order. No pointer is kept after a call unless the function says so.
#ifndef HALOCLINE_H
#define HALOCLINE_H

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
/// The same once MPI runs, but collective over `comm` alone.
hc_status hc_init_on(MPI_Comm comm, const hc_runtime_options* options);
/// The same for the Fortran handle of a communicator.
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
  hc_place place;
  int gpu;                ///< A CUDA ordinal, for HC_ON_GPU.
  const char* transport;  ///< That of plans which name none, such as "nccl". By default HALOCLINE_TRANSPORT.
  /// The seconds after which the watchdog ends a wait; negative to turn it off. By default HALOCLINE_TIMEOUT,
  /// and without that the watchdog warns, and ends the job only on proof that the wait cannot end.
  double timeout;
} hc_comm_options;

/// Collective. Works on a duplicate of `mpi`.
hc_status hc_comm_create(MPI_Comm mpi, const hc_comm_options* options, hc_comm* comm);
/// The same for the Fortran handle of a communicator.
hc_status hc_comm_create_f(MPI_Fint mpi, const hc_comm_options* options, hc_comm* comm);
hc_status hc_comm_free(hc_comm* comm);

hc_status hc_comm_rank(hc_comm comm, int* rank);
hc_status hc_comm_size(hc_comm comm, int* size);
/// The CUDA ordinal of this rank's GPU, or -1 on the CPU.
hc_status hc_comm_gpu(hc_comm comm, int* gpu);

/// Collective. Returns when all ranks have called it. It does not wait for streams.
hc_status hc_barrier(hc_comm comm);
/// Collective. If any rank passes a text that is not empty, all get HC_SETUP_ERROR with the first such text.
hc_status hc_agree(hc_comm comm, const char* error);
/// Waits until `stream` is empty, or until the watchdog gives up on a rank. It reports ranks that have made
/// different calls.
hc_status hc_synchronize(hc_comm comm, hc_stream stream);

/// Zeroed memory where the rank runs. Plans take any other memory of that place too.
hc_status hc_allocate(hc_comm comm, size_t bytes, void** data);
/// Frees what hc_allocate gave. Null is ignored.
hc_status hc_deallocate(void* data);
/// Copies in stream order. Each end is host memory, or memory of the rank's GPU.
hc_status hc_copy(hc_comm comm, hc_stream stream, void* to, const void* from, size_t bytes);

// ---- Arrays ----

enum { HC_MAX_AXES = 6 };  ///< Of a grid. An array may have one more, for its components.

/// The type of an array's elements. Those up to HC_COMPLEX_DOUBLE can be accumulated and reduced.
typedef enum hc_type {
  HC_NO_TYPE,
  HC_FLOAT,
  HC_DOUBLE,
  HC_INT32,
  HC_INT64,
  HC_UINT32,
  HC_UINT64,
  HC_COMPLEX_FLOAT,
  HC_COMPLEX_DOUBLE,
  HC_INT8,
  HC_INT16,
  HC_UINT8,
  HC_UINT16,
  HC_FLOAT16,
  HC_BFLOAT16,
  HC_BOOL
} hc_type;

/// How the elements of an array lie in memory.
typedef enum hc_layout {
  HC_ROW_MAJOR,     ///< Without padding, and the last index is contiguous.
  HC_COLUMN_MAJOR,  ///< Without padding, and the first index is contiguous.
  HC_STRIDED,       ///< As `byte_strides` says.
  HC_TEMPORARY      ///< For the Fortran module: the compiler's copy of an array, which every call refuses.
} hc_layout;

/// Describes memory of yours.
typedef struct hc_array {
  void* data;  ///< The element whose indices are all 0. On a grid that is the first ghost.
  hc_type type;
  int axes;  ///< 0 for a single element.
  int64_t shape[HC_MAX_AXES + 1];
  hc_layout layout;
  int read_only;  ///< If set, a call that would write to the array is refused.
  int64_t byte_strides[HC_MAX_AXES + 1];
} hc_array;

/// Which axis of an array counts the components, if it has one more than its grid or mesh.
typedef enum hc_component_axis {
  HC_FIND_COMPONENTS,  ///< The first or the last. It is an error if the shapes of all ranks allow both.
  HC_COMPONENTS_FIRST,
  HC_COMPONENTS_LAST
} hc_component_axis;

/// What an exchange puts into the ghosts beyond an edge that is not periodic. See docs/grids.md.
typedef enum hc_wall_kind {
  HC_NO_WALL,
  HC_MIRROR,             ///< The cells next to the wall in reverse, times `value`, which is 1 or -1.
  HC_MIRROR_ABOUT_CELL,  ///< The same about the outermost cell.
  HC_CONSTANT,           ///< `value`, which must lie in the range of the array's type.
  HC_OWN                 ///< Your own values, which the exchange carries sideways into the corners.
} hc_wall_kind;

/// The rule for one side of a grid.
typedef struct hc_wall {
  hc_wall_kind kind;
  double value;
} hc_wall;

/// An axis of a periodic shift.
enum { HC_NO_AXIS, HC_X, HC_Y, HC_Z };

/// What an array holds. Where a function takes these, it takes one for each array, or null.
typedef struct hc_field_options {
  size_t size;
  hc_component_axis components;
  int shifted;               ///< For an index halo: positions, which get the periodic shift of each ghost.
  int stagger[HC_MAX_AXES];  ///< On a grid: the axes on which n cells have the n + 1 points around them.
  int64_t layers;            ///< For a halo: how many layers of ghosts to fill. By default all.
  hc_wall lower_walls[HC_MAX_AXES];  ///< For a halo on a grid with `walls`.
  hc_wall upper_walls[HC_MAX_AXES];  ///< For a halo on a grid with `walls`.
  /// For positions that are kept apart by axis: that of the array's first number, HC_X, HC_Y or HC_Z. A
  /// shifted array with one number for each element needs it.
  int64_t axis;
} hc_field_options;

// ---- Plans ----

/// Choices for a plan. Ranks that make different ones get HC_SETUP_ERROR.
typedef struct hc_plan_options {
  size_t size;
  int reverse;       ///< Also prepares hc_accumulate, for a halo or an index halo.
  int capturable;    ///< Accepts only transports that can be captured in a CUDA graph.
  int tune;          ///< Positive to time the transports on the given arrays, negative not to. By default
                     ///< HALOCLINE_TUNE.
  const char* name;  ///< For errors and profiles.
  const char* transport;  ///< One that is named runs or is an error. By default the communicator's.
} hc_plan_options;

/// How values are combined.
typedef enum hc_op { HC_SUM, HC_MIN, HC_MAX } hc_op;

/// Runs a plan, after the work queued on `stream` and before the work queued next. Ranks that run their plans
/// in different orders get an error or the watchdog's report. The arrays are those of the set-up, or others
/// of the same types, shapes and strides.
hc_status hc_exchange(hc_plan plan, hc_stream stream, int count, const hc_array* arrays);
/// Begins hc_exchange and returns at once. Until hc_finish, keep the memory, do not write to what is sent,
/// and do not touch what is received.
hc_status hc_start(hc_plan plan, hc_stream stream, int count, const hc_array* arrays);
/// Combines each ghost into the element that it mirrors, or each shared node with its other holders.
hc_status hc_accumulate(hc_plan plan, hc_stream stream, hc_op op, int count, const hc_array* arrays);
/// Begins hc_accumulate and returns at once.
hc_status hc_start_accumulate(hc_plan plan, hc_stream stream, hc_op op, int count, const hc_array* arrays);
/// Checks that the plan was made with `field` for its array `number`. A run takes no options, so this is for
/// code that passes arrays around together with theirs, and might swap two or change one.
hc_status hc_plan_check_field(hc_plan plan, int number, const hc_field_options* field);
/// Ends what was begun: work queued on `stream` afterwards sees the result.
hc_status hc_finish(hc_plan plan, hc_stream stream);
/// Also completes an exchange that has been begun.
hc_status hc_plan_free(hc_plan* plan);

/// What a plan chose, and what this process has done with it. The texts live as long as the plan.
typedef struct hc_plan_info {
  size_t size;
  const char* route;   ///< "nccl", or "peer + nccl" where another transport runs between the nodes.
  const char* reason;  ///< Why, with what was passed over.
  int blocks_host;     ///< Whether hc_exchange and hc_finish wait for the transfer.
  int capturable;      ///< Whether it can be captured in a CUDA graph.
  uint64_t exchanges;
  uint64_t messages_sent;
  uint64_t bytes_sent;
  uint64_t bytes_received;
} hc_plan_info;

/// Fills in `info`, whose `size` you have set.
hc_status hc_plan_get_info(hc_plan plan, hc_plan_info* info);

// ---- Grids ----

/// A grid, the same on every rank. Its axes are in the order of an array's indices.
typedef struct hc_grid_options {
  size_t size;
  int axes;
  int column_major;                 ///< Whether the first index is the contiguous one.
  int64_t cells[HC_MAX_AXES];       ///< The whole grid, without ghosts.
  int64_t halo;                     ///< The ghosts on every side of a block.
  int64_t lower_halo[HC_MAX_AXES];  ///< In place of `halo`: the ghosts before the block, on each axis.
  int64_t upper_halo[HC_MAX_AXES];  ///< In place of `halo`: those after it.
  int periodic[HC_MAX_AXES];
  int ranks[HC_MAX_AXES];  ///< The blocks on each axis. Where it is 0, it is chosen.
  int corners;             ///< Whether the ghosts at edges and corners are exchanged too.
  int tile_by_node;        ///< Gives each node a compact tile of the blocks.
  int gaps;                ///< Lets boxes of your own leave cells to no rank.
  int walls;               ///< Lets a halo fill the ghosts beyond edges that are not periodic.
} hc_grid_options;

/// Global cells, from `begin` up to but not including `end`. They count from 0.
typedef struct hc_box {
  int64_t begin[HC_MAX_AXES];
  int64_t end[HC_MAX_AXES];
} hc_box;

/// Collective. Divides the cells as evenly as they go.
hc_status hc_grid_create(hc_comm comm, const hc_grid_options* options, hc_grid* grid);
/// Collective. Keeps a decomposition that exists: each rank gives the cells that it owns, or an empty box.
hc_status hc_grid_create_with_box(hc_comm comm, const hc_grid_options* options, const hc_box* owned,
                                  hc_grid* grid);
hc_status hc_grid_free(hc_grid* grid);

/// A new handle of the grid's communicator.
hc_status hc_grid_comm(hc_grid grid, hc_comm* comm);
/// The cells of this rank.
hc_status hc_grid_owned(hc_grid grid, hc_box* box);
/// The cells of any rank.
hc_status hc_grid_owned_by(hc_grid grid, int rank, hc_box* box);
/// The cells of this rank that a stencil as wide as the halo can update between hc_start and hc_finish. It
/// allows for the stagger and the walls of the halos that were made before it was first asked for, and then
/// stays the same. hc_start refuses a later halo that would reach into it.
hc_status hc_grid_interior(hc_grid grid, hc_box* box);
/// Describes `data` as this rank's cells and ghosts, without padding. A rank without cells has no ghosts.
hc_status hc_grid_array(hc_grid grid, hc_type type, void* data, hc_array* array);

/// What this rank holds of a field. A block of n cells has n + 1 points on a staggered axis, and shares the
/// outer ones with its neighbours. All boxes are global, and empty on a rank without cells.
typedef struct hc_field_boxes {
  size_t size;
  hc_box owned;     ///< Its cells or points.
  hc_box ghosted;   ///< The same with their ghosts: the shape of an array, which begins at `ghosted.begin`.
  hc_box interior;  ///< Those that a stencil as wide as the halo can update between hc_start and hc_finish.
} hc_field_boxes;

/// Fills in `boxes`, whose `size` you have set. `stagger` has an entry for each axis of the grid, and the
/// interior allows for any wall. Null stands for a field that has neither stagger nor HC_MIRROR_ABOUT_CELL.
hc_status hc_grid_field_boxes(hc_grid grid, const int* stagger, hc_field_boxes* boxes);

/// Collective. A plan that fills the ghosts of `count` arrays. With more than 32, it keeps their memory.
hc_status hc_halo_create(hc_grid grid, int count, const hc_array* arrays, const hc_field_options* fields,
                         const hc_plan_options* options, hc_plan* plan);

/// Collective. A plan that copies the cells of arrays on `from` into arrays on `to`. Here and when it runs,
/// the first half of the `count` arrays are the sources, and the second half their targets. Axis k of `to` is
/// axis `axes[k]` of `from`; null keeps the order.
hc_status hc_redistribution_create(hc_grid from, hc_grid to, const int* axes, int count,
                                   const hc_array* arrays, const hc_field_options* fields,
                                   const hc_plan_options* options, hc_plan* plan);

// ---- Meshes and particles ----
//
// Ids and indices are contiguous arrays of HC_INT32 or HC_INT64 with one axis, in host memory or in that of
// the rank's GPU. The arrays that are exchanged are contiguous too, and a plan takes up to 32.

/// Collective. Each rank gives the global ids of what it owns and of its ghosts, which follow the owned
/// elements in its arrays. `shifts` is null, or has in host memory three numbers for each ghost.
hc_status hc_index_map_from_ids(hc_comm comm, const hc_array* owned, const hc_array* ghosts,
                                const double* shifts, hc_index_map* map);

/// Elements of this rank's arrays that go to, or come from, one rank.
typedef struct hc_index_list {
  int rank;
  hc_array indices;
  double shift[3];  ///< For shifted arrays. Only a list that is sent can have one.
} hc_index_list;

/// Collective. Each rank says how many elements it owns, and which of them other ranks need. The ghosts
/// follow the owned elements, in the order of the senders' ranks and then of their lists.
hc_status hc_index_map_from_sends(hc_comm comm, int64_t owned, int count, const hc_index_list* sends,
                                  hc_index_map* map);
/// Collective. For arrays of `size` elements that keep their ghosts anywhere. The lists that one rank sends
/// to another meet those that the other receives from it, in order.
hc_status hc_index_map_from_lists(hc_comm comm, int64_t size, int send_count, const hc_index_list* sends,
                                  int receive_count, const hc_index_list* receives, hc_index_map* map);
hc_status hc_index_map_free(hc_index_map* map);

/// The elements that an array needs, ghosts included.
hc_status hc_index_map_size(hc_index_map map, int64_t* size);
/// How many of them are ghosts.
hc_status hc_index_map_ghosts(hc_index_map map, int64_t* ghosts);

/// Collective. A plan that fills the ghosts of `count` arrays.
hc_status hc_index_halo_create(hc_index_map map, int count, const hc_array* arrays,
                               const hc_field_options* fields, const hc_plan_options* options, hc_plan* plan);

/// Collective. A plan for hc_accumulate over nodes that several ranks hold. `ids` has the global id of each
/// element, or -1 for one that is no node.
hc_status hc_shared_nodes_create(hc_comm comm, const hc_array* ids, int count, const hc_array* arrays,
                                 const hc_field_options* fields, const hc_plan_options* options,
                                 hc_plan* plan);

// ---- Messages and reductions ----

/// Which way a message goes.
typedef enum hc_direction { HC_SEND = 1, HC_RECEIVE } hc_direction;

/// One send or receive. The array may have any strides, and travels with its last index running fastest.
typedef struct hc_message {
  hc_direction direction;
  int rank;  ///< The other end.
  hc_array array;
  uint64_t key;  ///< Messages between two ranks meet by key, and those of one key in their order.
} hc_message;

/// Collective. A plan of messages that run together. It keeps their memory, so run it with no arrays.
hc_status hc_transfer_create(hc_comm comm, int count, const hc_message* messages,
                             const hc_plan_options* options, hc_plan* plan);

/// Collective. A plan that combines contiguous arrays like `like` over all ranks. Run it with hc_exchange or
/// hc_start: on one array in place, or on an input and an output.
hc_status hc_all_reduce_create(hc_comm comm, const hc_array* like, hc_op op, const hc_plan_options* options,
                               hc_plan* plan);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif
