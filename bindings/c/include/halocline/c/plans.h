// What all plans have in common. Programs include <halocline.h>.
#pragma once

#include <halocline/c/arrays.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

/// Choices for a plan. Ranks that make different ones get HC_SETUP_ERROR.
typedef struct hc_plan_options {
  size_t size;
  int reverse;       ///< Also prepares hc_accumulate, for a halo, an index halo or a sparse halo.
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

/// For the `layers` of a selection, where 0 means all.
#define HC_NO_LAYERS (-INT32_MAX)

/// How hc_run runs a plan. Neighbours that choose differently get an error, and so does a plan that cannot
/// follow a choice.
typedef struct hc_run_options {
  size_t size;
  int start;       ///< Returns at once, as hc_start does.
  int accumulate;  ///< Combines the values with `op`, as hc_accumulate does.
  hc_op op;        ///< The operation of an accumulation.
  int backwards;   ///< Runs a redistribution from its targets to its sources, or an FFT from its spectra.
  // The others select a part of a halo's exchange. The first run with each selection plans it, which is
  // collective and cannot be captured.
  const int* selected;  ///< Null for all fields, or whether each takes part. The run still gets all arrays.
  int selected_length;  ///< The entries of `selected`.
  int layers;           ///< At most so many, on every side. By default all.
  int by_axis;          ///< Takes a round for each axis, but sends messages only across faces.
  int walls_only;       ///< Renews only the ghosts beyond the walls, between the steps of a deep halo.
} hc_run_options;

/// The general form of hc_exchange, hc_accumulate and their starts. A particle halo needs `fields`. For any
/// other plan they are null, or are checked as by hc_plan_check_field.
hc_status hc_run(hc_plan plan, hc_stream stream, const hc_run_options* options, int count,
                 const hc_array* arrays, const hc_field_options* fields);

/// Checks that the plan was made with `field` for its array `number`. A run cannot change options, so this is
/// for code that passes arrays around together with theirs, and might swap two or change one.
hc_status hc_plan_check_field(hc_plan plan, int number, const hc_field_options* field);
/// Ends what was begun: work queued on `stream` afterwards sees the result.
hc_status hc_finish(hc_plan plan, hc_stream stream);
/// Frees a plan and sets the variable to null. It completes an exchange that has been begun.
hc_status hc_plan_free(hc_plan* plan);

/// What a plan chose, and what this process has done with it. The texts live as long as the plan.
typedef struct hc_plan_info {
  size_t size;
  const char* route;        ///< "nccl", or "peer + nccl" where another transport runs between the nodes.
  const char* reason;       ///< Why, with what was passed over.
  int blocks_host;          ///< Whether hc_exchange and hc_finish wait for the transfer.
  int capturable;           ///< Whether it can be captured in a CUDA graph.
  uint64_t exchanges;       ///< The runs, in either direction.
  uint64_t messages_sent;   ///< To other ranks.
  uint64_t bytes_sent;      ///< To other ranks.
  uint64_t bytes_received;  ///< From other ranks.
} hc_plan_info;

/// Fills in `info`, whose `size` you have set.
hc_status hc_plan_get_info(hc_plan plan, hc_plan_info* info);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
