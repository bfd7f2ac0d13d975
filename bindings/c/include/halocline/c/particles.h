// Particles that move between ranks. Programs include <halocline.h>.
#pragma once

#include <halocline/c/plans.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

// The arrays here are row-major. Their first axis counts the particles, and any others the values of one.

// ---- Migration ----

/// The destination of a particle that leaves the simulation.
#define HC_DISCARD INT32_MIN

/// Collective. A plan that moves particles to the ranks in `destinations`, a list of HC_INT32 or HC_INT64. It
/// takes up to 16 arrays with the types and the further axes of `like`. Run it on the old arrays and then the
/// new ones, which get the particles that stay and then those that come, by the rank of their sender.
hc_status hc_migration_create(hc_comm comm, const hc_array* destinations, int count, const hc_array* like,
                              const hc_plan_options* options, hc_plan* plan);
/// Collective. Gives a migration the next `destinations`, and keeps its buffers and connections.
hc_status hc_migration_replan(hc_plan plan, const hc_array* destinations);

/// The particles of this rank in a migration.
typedef struct hc_migration_counts {
  size_t size;
  int64_t leaving;   ///< Those that go to other ranks.
  int64_t arriving;  ///< Those that come from other ranks.
  int64_t after;     ///< The length of the new arrays.
} hc_migration_counts;

/// Fills in `counts`, whose `size` you have set.
hc_status hc_migration_get_counts(hc_plan plan, hc_migration_counts* counts);

// ---- Particle halos ----

/// All points `origin + s[0] * edges[0] + s[1] * edges[1] + ...` whose fractions s are from 0 to 1.
typedef struct hc_simulation_box {
  double edges[3][3];  ///< A vector for each axis.
  double origin[3];    ///< The corner at which the edges begin.
} hc_simulation_box;

/// The box of a particle halo and how it is divided, the same on every rank. See docs/particles.md.
typedef struct hc_particle_options {
  size_t size;
  int axes;        ///< 2 or 3.
  int half_shell;  ///< Gives ghosts on half of the sides, so that each pair of particles is on one rank.
  hc_simulation_box box;  ///< The first box. hc_particle_halo_set_box changes it.
  int periodic[3];        ///< Whether particles are wrapped along each axis.
  int ranks[3];           ///< The domains on each axis. Where it is 0, it is chosen.
  double skin;            ///< Ghosts are chosen this much beyond the reach.
  double spare;           ///< The share of room to spare in arrays and messages. By default 0.2.
} hc_particle_options;

/// Collective. A plan that gives each rank the particles of one domain, and after them copies of those within
/// `reach` of it. `particles` describes the box. The first `owned` elements of this rank's arrays will be
/// particles, which may lie anywhere. The arrays are row-major, and their first axis counts the particles. An
/// array of one axis says its `per_particle`.
///
/// All its calls take `fields`, which give each array's `use`. After a rebuild, hc_run renews the ghosts of
/// the HC_POSITIONS and HC_GHOSTED arrays among those that it is given, or accumulates the HC_SUMMED ones.
hc_status hc_particle_halo_create(hc_comm comm, int64_t owned, double reach,
                                  const hc_particle_options* particles, const hc_plan_options* options,
                                  hc_plan* plan);

/// Collective. Moves each particle to its owner, wraps it into the box, and chooses and fills the ghosts. It
/// takes all arrays that belong to the particles, and waits for the counts.
///
/// If the arrays of any rank are too short, `fits` becomes 0 on all ranks. Give yours room for
/// `room_wanted` particles, keep all that they hold, and call again. If `fits` is null, that case is
/// HC_SETUP_ERROR.
hc_status hc_particle_halo_rebuild(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                   const hc_field_options* fields, int* fits);
/// A rebuild that does not wait, and works in the room that the last hc_particle_halo_rebuild has left. If
/// that is not enough, it ends the job with a report.
hc_status hc_particle_halo_queue_rebuild(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                         const hc_field_options* fields);
/// Collective. Sets `needs` if a particle of any rank has moved so far that a pair may be missing. The plan
/// must have a skin.
hc_status hc_particle_halo_needs_rebuild(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                         const hc_field_options* fields, int* needs);
/// Collective. Moves the cuts between the domains so that their loads are equal. `load` is any measure of
/// this rank's work, or null for its number of particles. The next rebuild moves the particles.
hc_status hc_particle_halo_balance(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                   const hc_field_options* fields, const double* load);
/// Collective. Puts the cuts at rising fractions of the box. `cuts` has those of axis 0, then those of axis 1
/// and so on. An axis has `counts` of them: one less than it has domains, or none to be cut evenly.
hc_status hc_particle_halo_set_cuts(hc_plan plan, hc_stream stream, const int* counts, const double* cuts);
/// Gives later calls another `box`, which is the same on all ranks. Scaling the positions is left to you.
hc_status hc_particle_halo_set_box(hc_plan plan, hc_stream stream, const hc_simulation_box* box);
/// Says that the first `owned` elements are now the particles. A rebuild must follow on all ranks.
hc_status hc_particle_halo_set_owned(hc_plan plan, hc_stream stream, int64_t owned);

/// What a rank of a particle halo has.
typedef struct hc_particle_info {
  size_t size;
  int64_t owned;        ///< These particles come first in each array.
  int64_t ghosts;       ///< These follow them.
  int64_t room;         ///< The particles that an array must hold in hc_run.
  int64_t room_wanted;  ///< After a rebuild that did not fit: the particles that the arrays should hold.
  double lower[3];      ///< The fractions of the box at which the rank's domain begins.
  double upper[3];      ///< Those at which it ends.
} hc_particle_info;

/// Fills in `info`, whose `size` you have set. It waits for `stream` if a rebuild has been queued.
hc_status hc_particle_halo_get_info(hc_plan plan, hc_stream stream, hc_particle_info* info);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
