// What the passes of a ParticleHalo are told.
//
// A pass is a loop over items, none of which needs another of the same pass. So it is one launch on a GPU,
// and the CPU runs the same code to the same result. A rebuild first *migrates* and then chooses *ghosts*,
// and both phases go the same way:
//
//   mark     each particle sets its bit in some rows of a bitmap, which has a few rows for each axis
//   count    a *list* is the particles that are in three rows, one of each axis. These three passes find
//   scan       each particle's place in each of its lists, which keeps their order
//   tally
//   pack     the lists of each link go into one message, behind a header with their count
//   judge    after the exchange: sums up the headers, and finds what does not fit
//   unpack   or `commit`, for the migration. Nothing before it has touched the user's owned particles
//
// Each message has a fixed room, so the plans that carry them stay the same as the counts change.
#pragma once

#include <halocline/detail/domains/frame.hpp>

#include <halocline/detail/tasks/tasks.hpp>

namespace halocline::detail {

// The most domains and periodic images that can lie within reach of one domain.
inline constexpr int most_particle_lists = 4096;
inline constexpr std::int64_t most_particles = std::int64_t{1} << 30;

// What keeps a call from doing its work.
struct Problem {
  enum class Kind : std::int32_t {
    none,
    other_call,  // `peer` sent another call's data, or has another box
    bad_box,
    not_built,
    not_finite,  // particle `number`
    // A rebuild that may wait mends those from here on.
    thin_domains,  // on axis `number`
    full_outbox,   // the message to `peer` needs room for `number`, and has `room`
    full_inbox,
    full_arrays,
    full_domain,  // the same for the owned particles alone
    astray,       // the owner of particle `number` is no neighbour
  };
  Kind kind;
  std::int32_t peer;
  std::int64_t number;
  std::int64_t room;
};

// What a rank keeps on its device.
struct DomainState {
  ParticleCounts counts;
  Frame frame;
  Frame at_rebuild;
  std::uint64_t box_hash;  // of `frame`
  double leeway;           // how far a particle may stray from where the box has carried it since then
  std::int64_t staying;    // of the present migration
  std::int64_t leaving;
  std::int64_t arriving;
  std::int64_t not_finite;  // 1 + such a particle, or 0
  std::int64_t astray;
  std::int32_t ghost_groups;
  std::int32_t is_built;   // the lists and the ghosts are those of a whole rebuild
  std::int32_t has_moved;  // some particle of this rank has used up the leeway
};

struct LinkCounts {
  std::int64_t of_side[2];  // sent and arrived
};

// What the host reads, in its own memory.
struct DomainReport {
  // Of a call that does not wait. The device stops until the watchdog sets `cancelled`.
  Problem fault;
  std::uint32_t cancelled;
  // Of one phase of a rebuild that waits.
  Problem problem;
  ParticleCounts counts;  // that the phase leads to, if it fits
  double shell[3];
  LinkCounts links[most_particle_lists + 1];
};

struct ParticleList {
  std::int32_t rows[3];
  std::int32_t link;
  std::int32_t image[3];  // the edges that are added to a ghost's position
};

// Link 0 is the rank itself, and has no message. A last entry ends the table.
struct ParticleLink {
  std::int32_t rank;
  std::int32_t first_list;
  std::int64_t room_before[2];  // of the earlier links, for what is sent and for what arrives
};

// The lists of one phase, sorted by link.
struct Routes {
  std::int32_t first_row[4];  // of each axis
  std::int32_t own_row[3];
  std::int32_t lists;
  std::int32_t links;
  const ParticleList* list;
  const ParticleLink* link;
  const std::int32_t* list_at;  // by cell_of() three rows; -1 where there is none
  std::int64_t* totals;         // by list
  std::int64_t* begins;         // the sum of the totals before a list
  std::int64_t* arrivals;       // the same of what has come on each link

  [[nodiscard]] HALOCLINE_HOST_DEVICE int rows(int axis) const {
    return first_row[axis + 1] - first_row[axis];
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE int cell_of(int x, int y, int z) const {
    return (x * rows(1) + y - first_row[1]) * rows(2) + z - first_row[2];
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE int find_list(int x, int y, int z) const {
    return list_at[cell_of(x, y, z)];
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t sent_before(int k) const {
    return begins[link[k].first_list];
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t sent(int k) const {
    return sent_before(k + 1) - sent_before(k);
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t arrived(int k) const {
    return arrivals[k + 1] - arrivals[k];
  }
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t room(int k, int side) const {
    return link[k + 1].room_before[side] - link[k].room_before[side];
  }
};

// Where the domains of one axis lie.
struct AxisTables {
  std::int32_t domains = 1;
  const double* cuts = nullptr;  // between them
  const std::int32_t* row_for =
      nullptr;  // the migration's row for each domain. It is ~row where that is only on the way
  // For each of the ghosts' rows of this axis, the fraction of its domain's face that looks at this rank's.
  const double* faces = nullptr;
  const double* clearance =
      nullptr;  // the least distance, in the whole job, from a domain to one that has no row there
};

// One of the user's arrays, and its place in the *record* that a message has for each particle.
struct PassArray {
  std::byte* data;
  std::int32_t bytes;  // of each particle
  std::int32_t at;
  Scalar scalar;
  std::int8_t first_axis;
  std::int8_t axes;  // how many of its first numbers are a position
  bool in_words;     // of 4 bytes
};

struct Records {
  PassArray arrays[max_arrays];
  std::int32_t count;
  std::int32_t bytes;
  std::uint64_t signature;  // of the call and its types
};

struct Coordinates {
  std::byte* data[3];  // null for the third of a plane
  std::int32_t strides[3];
};

// Where the value of a ghost of this rank's particle lies.
struct GhostPlace {
  // On link 0 its index, and otherwise its record, counted through the rooms of all links. It is -1 where
  // there is no room.
  std::int32_t number;
  std::int16_t link;
};

// One particle in one list of ghosts.
struct alignas(16) GhostEntry {
  std::int32_t particle;
  std::int32_t list;
  GhostPlace place;
};

// Some ghosts of one particle, in the order of their sum. The groups lie roughly in the order of the
// particles, so a sum sweeps each array once.
struct alignas(16) GhostGroup {
  static constexpr int size = 4;

  std::int32_t particle;       // -1 unless this is the particle's first group
  std::int32_t left;           // the ghosts in this group and the particle's later ones, which follow it
  std::int32_t numbers[size];  // and links of the GhostPlaces
  std::int16_t links[size];
};

struct Marks {
  static constexpr int word = 32;   // particles
  static constexpr int group = 32;  // words

  std::int64_t groups;  // a multiple of `group`

  std::uint32_t* bits;         // by row and word
  std::uint16_t* before_word;  // by list and word: the list's particles in earlier words of the group
  std::int32_t* before_group;  // by list and group
};

struct Pass {
  enum class Kind {
    set_box,
    set_owned,
    mark_owners,
    mark_ghosts,
    count,
    scan,
    tally,
    pack_leavers,
    commit,
    list_ghosts,
    pack_ghosts,
    unpack_ghosts,
    judge,
    pack_sums,
    add_sums,
    find_moves,
    sample,
  };

  Kind kind;
  bool migrates;  // the phase
  bool rebuilds;
  bool host_waits;  // and reads the report, so a problem does not stop the device
  Op op;

  DomainState* state;
  DomainReport* report;
  Wrapping wrapping;
  std::int32_t axes;
  double reach;
  double skin;
  std::int64_t room;
  std::int64_t owned_room;
  AxisTables axis[3];
  Routes routes;
  Marks marks;
  GhostEntry* entries;
  GhostGroup* groups;  // no more than the entries
  std::int64_t most_entries;
  std::int32_t* holes;       // the places of the particles that leave
  std::byte* old_positions;  // those of the last rebuild, if there is a skin

  Coordinates coordinates;
  std::byte* outbox;
  std::byte* inbox;
  Records records;

  SimulationBox<3> box;       // for set_box,
  const void* box_on_device;  // unless there is this
  std::int64_t owned;         // for set_owned
  Span<Point> samples;        // for sample: the fractions of some particles
};

}  // namespace halocline::detail
