// The ghosts of unstructured meshes. Programs include <halocline.h>.
#pragma once

#include <halocline/c/plans.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

// Ids and indices are contiguous arrays of HC_INT32 or HC_INT64 with one axis, in host memory or in that of
// the rank's GPU. The arrays that are exchanged are contiguous too, and a plan takes up to 32.

/// Collective. Makes a map from the global ids of the `owned` elements and of the `ghosts`, which follow
/// those in the arrays. Ids and indices are contiguous lists of HC_INT32 or HC_INT64, in host memory or in
/// that of the rank's GPU. `shifts` is null, or has three numbers for each ghost in host memory.
hc_status hc_index_map_from_ids(hc_comm comm, const hc_array* owned, const hc_array* ghosts,
                                const double* shifts, hc_index_map* map);

/// Collective. Makes a map in which this rank owns the ids from `begin` up to, but without, `end`, and has
/// the `ghosts` with these ids.
hc_status hc_index_map_from_ranges(hc_comm comm, int64_t begin, int64_t end, const hc_array* ghosts,
                                   hc_index_map* map);

/// Elements of this rank's arrays that go to, or come from, one rank.
typedef struct hc_index_list {
  int rank;          ///< The other end.
  hc_array indices;  ///< Positions in this rank's arrays.
  double shift[3];   ///< For shifted arrays. Only a list that is sent can have one.
} hc_index_list;

/// Collective. Makes a map in which this rank has `owned` elements, and other ranks need those in the `count`
/// lists of `sends`. The ghosts follow the owned elements, in the order of the senders' ranks and then of
/// their lists.
hc_status hc_index_map_from_sends(hc_comm comm, int64_t owned, int count, const hc_index_list* sends,
                                  hc_index_map* map);
/// Collective. Makes a map for arrays of `size` elements that keep their ghosts anywhere. There are
/// `send_count` lists in `sends`, and `receive_count` in `receives`. The lists that one rank sends to another
/// meet those that the other receives from it, in order.
hc_status hc_index_map_from_lists(hc_comm comm, int64_t size, int send_count, const hc_index_list* sends,
                                  int receive_count, const hc_index_list* receives, hc_index_map* map);
/// Frees a map and sets the variable to null.
hc_status hc_index_map_free(hc_index_map* map);

/// Sets `size` to the elements that an array needs, ghosts included.
hc_status hc_index_map_size(hc_index_map map, int64_t* size);
/// Sets `ghosts` to the number of ghosts.
hc_status hc_index_map_ghosts(hc_index_map map, int64_t* ghosts);

/// Collective. A plan that fills the ghosts of up to 32 contiguous arrays.
hc_status hc_index_halo_create(hc_index_map map, int count, const hc_array* arrays,
                               const hc_field_options* fields, const hc_plan_options* options, hc_plan* plan);
/// Collective. Gives an index halo another map of its communicator, as hc_halo_replan gives a halo a grid.
hc_status hc_index_halo_replan(hc_plan plan, hc_index_map map, int count, const hc_array* arrays,
                               const hc_field_options* fields);

/// Collective. An index halo for a vector whose `owned` elements and `ghosts` are two arrays. It runs on
/// those two, in this order. Both are row-major, and their first axis counts the elements.
hc_status hc_sparse_halo_create(hc_index_map map, const hc_array* owned, const hc_array* ghosts,
                                const hc_plan_options* options, hc_plan* plan);
/// Collective. Gives a sparse halo another map of its communicator, with its arrays `owned` and `ghosts`.
hc_status hc_sparse_halo_replan(hc_plan plan, hc_index_map map, const hc_array* owned,
                                const hc_array* ghosts);

/// Collective. A plan for hc_accumulate over nodes that several ranks hold. `ids` has the global id of each
/// element, or -1 for one that is no node.
hc_status hc_shared_nodes_create(hc_comm comm, const hc_array* ids, int count, const hc_array* arrays,
                                 const hc_field_options* fields, const hc_plan_options* options,
                                 hc_plan* plan);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
