// The exchange between PP and PME ranks, as in GROMACS. See docs/roles.md. Programs include <halocline.h>.
#pragma once

#include <halocline/c/plans.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

/// Choices for a PME channel. All ranks must make the same ones.
typedef struct hc_pme_options {
  size_t size;
  int pme_ranks;      ///< At most half of the ranks. The others are PP ranks.
  int pme_last;       ///< Puts them after all PP ranks, and not each after those that it serves.
  hc_type type;       ///< Of the coordinates, charges and forces: HC_FLOAT, the default, or HC_DOUBLE.
  int header_length;  ///< The doubles that the PP ranks announce with each step.
} hc_pme_options;

/// Collective. A channel that carries coordinates from the PP ranks to their PME ranks, and forces back. The
/// PP ranks lead with hc_pme_replan, hc_pme_announce and hc_pme_stop, and the PME ranks follow with
/// hc_pme_next. In each step all ranks then run it without arrays: with hc_exchange for the coordinates, and
/// backwards with hc_run for the forces. A run that is started must be finished before the next.
/// `pme` says which ranks are which.
hc_status hc_pme_create(hc_comm comm, const hc_pme_options* pme, const hc_plan_options* options,
                        hc_plan* plan);

/// Sets `is_pme` if this is a PME rank, and `comm` to a new handle of the communicator of all ranks with its
/// role.
hc_status hc_pme_role(hc_plan plan, int* is_pme, hc_comm* comm);

/// Collective, with hc_pme_next on the PME ranks. A PP rank gives three row-major arrays in `atoms`, whose
/// memory the channel keeps: n x 3 coordinates, n charges, and n x 3 forces to overwrite. It sends the
/// charges.
hc_status hc_pme_replan(hc_plan plan, hc_stream stream, const hc_array atoms[3]);
/// Begins a step on a PP rank. `header` lies in host memory, and is the same on all PP ranks.
hc_status hc_pme_announce(hc_plan plan, const double* header);
/// Ends the loop of the PME ranks.
hc_status hc_pme_stop(hc_plan plan);
/// Waits on a PME rank for the next step, and fills `header`. After hc_pme_stop, `goes_on` becomes 0.
hc_status hc_pme_next(hc_plan plan, hc_stream stream, double* header, int* goes_on);

/// On a PME rank, fills in `atoms` with the channel's own three arrays. They have the atoms of all its PP
/// ranks in the order of those, and are valid until the next hc_pme_next.
hc_status hc_pme_atoms(hc_plan plan, hc_array atoms[3]);

/// Collective. A PME rank gives its energy and then its virial, row by row, in `result`. One of its PP ranks
/// gets these ten numbers there, and all other ranks get zeros.
hc_status hc_pme_exchange_result(hc_plan plan, double result[10]);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
