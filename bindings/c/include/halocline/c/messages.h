// Messages and collectives. Programs include <halocline.h>.
#pragma once

#include <halocline/c/plans.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

/// Which way a message goes. The last is a send that changes the sign of floating-point numbers.
typedef enum hc_direction { HC_SEND = 1, HC_RECEIVE, HC_SEND_NEGATED } hc_direction;

/// One send or receive. The array may have any strides, and travels with its last index running fastest.
typedef struct hc_message {
  hc_direction direction;  ///< Whether this rank sends or receives.
  int rank;                ///< The other end.
  hc_array array;          ///< What is sent or overwritten.
  uint64_t key;            ///< Messages between two ranks meet by key, and those of one key in their order.
} hc_message;

/// Collective. A plan of `count` `messages` that run together. It keeps their memory, so run it with no
/// arrays.
hc_status hc_transfer_create(hc_comm comm, int count, const hc_message* messages,
                             const hc_plan_options* options, hc_plan* plan);
/// Collective. Gives a transfer `count` other `messages`, and keeps its buffers and connections.
hc_status hc_transfer_replan(hc_plan plan, int count, const hc_message* messages);

/// Collective. A plan that combines contiguous arrays like `like` over all ranks. Run it with hc_exchange or
/// hc_start: on one array in place, or on an input and an output.
hc_status hc_all_reduce_create(hc_comm comm, const hc_array* like, hc_op op, const hc_plan_options* options,
                               hc_plan* plan);

/// Collective. A plan that overwrites a contiguous array like `like` with that of the rank `root`. Run it on
/// that one array.
hc_status hc_broadcast_create(hc_comm comm, const hc_array* like, int root, const hc_plan_options* options,
                              hc_plan* plan);

/// Collective. A plan that lays row-major arrays like `like` end to end on the rank `root`, in the order of
/// the ranks. Their first axes may differ in length. Run it on the input, and on the root on that and the
/// output.
hc_status hc_gather_create(hc_comm comm, const hc_array* like, int root, const hc_plan_options* options,
                           hc_plan* plan);
/// On the root, fills `counts` with the length of each rank's first axis.
hc_status hc_gather_counts(hc_plan plan, int64_t* counts);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
