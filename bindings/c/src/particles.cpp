// Particle halos.
#include "objects.hpp"

#include <halocline/detail/context/context.hpp>
#include <halocline/particles/particle_halo.hpp>

namespace halocline::c {
namespace {

SimulationBox<3> read_simulation_box(const hc_simulation_box& given, int axes) {
  SimulationBox<3> box;
  box.edges[2][2] = 1;
  for (int axis = 0; axis < axes; ++axis) {
    box.origin[axis] = given.origin[axis];
    std::copy_n(given.edges[axis], axes, box.edges[axis]);
  }
  return box;
}

detail::WideParticleOptions read_particle_options(const hc_particle_options* given, double reach) {
  const hc_particle_options read = read_sized(&required(given, "particles"), "hc_particle_options");
  if (read.axes != 2 && read.axes != 3) misuse("particles have 2 or 3 axes, not ", read.axes);
  if (read.axes == 2 && (read.periodic[2] != 0 || read.ranks[2] != 0))
    misuse("the options describe axis 2, but `axes` is 2");
  detail::WideParticleOptions options{
      {.box = read_simulation_box(read.box, read.axes),
       .periodic = {read.periodic[0] != 0, read.periodic[1] != 0, read.periodic[2] != 0},
       .reach = reach,
       .skin = read.skin,
       .shell = read.half_shell != 0 ? Shell::half : Shell::full,
       .ranks = {read.ranks[0], read.ranks[1], read.axes == 3 ? read.ranks[2] : 1}},
      read.axes};
  if (read.spare != 0) options.spare = read.spare;
  return options;
}

std::size_t checked_particles(std::int64_t owned) {
  if (owned < 0) misuse("a rank cannot own ", owned, " particles");
  return static_cast<std::size_t>(owned);
}

// A row for each particle. The shape of a flat array does not tell x y z x y z from single values.
Rows particles_of(const hc_array& array, std::size_t number, const FieldChoices& choices, bool is_written) {
  Rows rows = rows_of(array, {"array", number}, is_written);
  const std::int64_t each = choices.per_particle;
  if (each == 0 && array.axes < 2 && !choices.axis) {
    misuse("array ", number, " of a particle halo has one axis, so it must say its components: ",
           "`per_particle` is 3 for x y z x y z, and 1 for one value each");
  }
  if (each == 0) return rows;
  if (array.axes < 2 ? each < 0 || rows.count % each != 0 : each != rows.width) {
    misuse("array ", number, " of a particle halo cannot have ", each, " elements for each particle: it has ",
           rows.count, " of ", rows.kind());
  }
  return {rows.type, rows.count * rows.width / each, each, rows.data};
}

class ParticlePlan : public PlanObject {
 public:
  static constexpr const char* noun = "a particle halo";

  ParticlePlan(const Communicator& comm, std::size_t owned, const detail::WideParticleOptions& options,
               const PlanOptions& plan)
      : comm_(comm),
        axes_(options.axes),
        domains_(detail::ParticleDomains::make(comm, owned, options, plan)),
        least_(static_cast<std::int64_t>(owned)) {}

  [[nodiscard]] const PlanInfo& chosen() override { return info_ = domains_->info(); }
  [[nodiscard]] std::string title() override { return "the particle halo"; }
  [[nodiscard]] unsigned choices() const override { return Run::starts | Run::combines; }
  [[nodiscard]] bool takes_fields() const override { return true; }
  void launch(const Run& run) override {
    domains_->exchange(run.stream, read(run.arrays, run.fields, true), run.request());
  }
  void end(Stream stream) override { domains_->finish(stream); }

  [[nodiscard]] const Communicator& comm() const { return comm_; }
  [[nodiscard]] int axes() const { return axes_; }
  [[nodiscard]] detail::ParticleDomains& domains() const { return *domains_; }

  // The result lasts until the next call.
  const std::vector<ParticleArray>& read(Span<const hc_array> arrays, const hc_field_options* fields,
                                         bool are_written) {
    listed_.clear();
    shortest_ = INT64_MAX;
    for (const hc_field_options& field : read_sized_list(fields, arrays.size(), "hc_field_options")) {
      const std::size_t number = listed_.size();
      const FieldChoices choices(field, 1);
      choices.expect_only({"use", "axis", "per_particle"}, number, noun);
      if (choices.use == 0)
        misuse("array ", number, " of a particle halo needs its use: positions, ghosted, owned or summed");
      const Rows rows = particles_of(arrays[number], number, choices, are_written);
      if (are_written && choices.use != HC_SUMMED && rows.count < least_) {
        misuse("array ", number, " of a particle halo holds ", rows.count, " particles, but needs ", least_,
               ": its first axis (in Fortran its last) counts them. ",
               "Go on with the whole arrays that the last rebuild has filled");
      }
      const ParticleArrayOptions options{static_cast<int>(std::min<std::int64_t>(rows.width, INT32_MAX)),
                                         choices.axis};
      const detail::Array memory{rows.type->element, rows.array().data, rows.array().bytes};
      listed_.emplace_back(static_cast<detail::ParticleUse>(choices.use - HC_POSITIONS), AnySpan(memory, {}),
                           options);
      shortest_ = std::min(shortest_, rows.count);
    }
    return listed_;
  }

  // Collective, after read(). A rebuild that finds arrays too short has failed on all ranks, and has lost
  // nothing.
  bool rebuild(Stream stream, bool may_not_fit) try {
    domains_->rebuild(stream, listed_, true);
    least_ = std::max(static_cast<std::int64_t>(domains_->room(0)),
                      std::min(std::exchange(asked_for_, 0), shortest_));
    return true;
  } catch (const RoomError&) {
    asked_for_ = static_cast<std::int64_t>(domains_->room_wanted(0));
    if (!may_not_fit) throw;
    return false;
  }

  void set_owned(Stream stream, std::size_t owned) {
    domains_->set_owned(stream, owned);
    least_ = static_cast<std::int64_t>(owned);
  }

  [[nodiscard]] std::int64_t room() const {
    return std::max(static_cast<std::int64_t>(domains_->room(0)), least_);
  }

 private:
  Communicator comm_;
  int axes_;
  std::shared_ptr<detail::ParticleDomains> domains_;
  std::vector<ParticleArray> listed_;
  std::int64_t shortest_ = 0;  // of those
  // An array that a longer one has replaced is shorter than this, and must not be taken for one to lengthen.
  std::int64_t least_;
  std::int64_t asked_for_ = 0;  // by a rebuild that did not fit
  PlanInfo info_;
};

}  // namespace
}  // namespace halocline::c

using namespace halocline;
using namespace halocline::c;

hc_status hc_particle_halo_create(hc_comm comm, int64_t owned, double reach,
                                  const hc_particle_options* particles, const hc_plan_options* options,
                                  hc_plan* plan) {
  return create<PlanObject>(plan, [&] {
    const Communicator ranks = *find<CommObject>(comm);
    const PlanOptions read = read_plan_options(ranks, options);
    const auto [count, box] = read_collectively(ranks, "reading the options of a particle halo", [&] {
      return std::pair(checked_particles(owned), read_particle_options(particles, reach));
    });
    return std::make_shared<ParticlePlan>(ranks, count, box, read);
  });
}

hc_status hc_particle_halo_rebuild(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                   const hc_field_options* fields, int* fits) {
  return with_plan<ParticlePlan>(plan, [&](ParticlePlan& halo) {
    halo.read(list_of(count, arrays, "arrays"), fields, true);
    const bool has_fitted = halo.rebuild(stream_of(stream), fits != nullptr);
    if (fits != nullptr) *fits = has_fitted ? 1 : 0;
  });
}

hc_status hc_particle_halo_queue_rebuild(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                         const hc_field_options* fields) {
  return with_plan<ParticlePlan>(plan, [&](ParticlePlan& halo) {
    halo.domains().rebuild(stream_of(stream), halo.read(list_of(count, arrays, "arrays"), fields, true),
                           false);
  });
}

hc_status hc_particle_halo_needs_rebuild(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                         const hc_field_options* fields, int* needs) {
  return with_plan<ParticlePlan>(plan, [&](ParticlePlan& halo) {
    int& answer = required(needs, "needs");
    answer = halo.domains().needs_rebuild(stream_of(stream),
                                          halo.read(list_of(count, arrays, "arrays"), fields, false))
                 ? 1
                 : 0;
  });
}

hc_status hc_particle_halo_balance(hc_plan plan, hc_stream stream, int count, const hc_array* arrays,
                                   const hc_field_options* fields, const double* load) {
  return with_plan<ParticlePlan>(plan, [&](ParticlePlan& halo) {
    halo.domains().balance(stream_of(stream), halo.read(list_of(count, arrays, "arrays"), fields, false),
                           load != nullptr ? PerRank<double>(*load) : PerRank<double>());
  });
}

hc_status hc_particle_halo_set_cuts(hc_plan plan, hc_stream stream, const int* counts, const double* cuts) {
  return with_plan<ParticlePlan>(plan, [&](const ParticlePlan& halo) {
    Cuts<3> by_axis;
    halo.comm().collectively([&] {
      required(counts, "counts");
      for (int axis = 0; axis < halo.axes(); ++axis) {
        const Span<const double> given = list_of(counts[axis], cuts, "cuts");
        cuts += given.size();
        by_axis[static_cast<std::size_t>(axis)].assign(given.data(), cuts);
      }
    });
    halo.domains().set_cuts(stream_of(stream), by_axis);
  });
}

hc_status hc_particle_halo_set_box(hc_plan plan, hc_stream stream, const hc_simulation_box* box) {
  return with_plan<ParticlePlan>(plan, [&](const ParticlePlan& halo) {
    halo.domains().set_box(stream_of(stream), read_simulation_box(required(box, "box"), halo.axes()),
                           nullptr);
  });
}

hc_status hc_particle_halo_set_owned(hc_plan plan, hc_stream stream, int64_t owned) {
  return with_plan<ParticlePlan>(
      plan, [&](ParticlePlan& halo) { halo.set_owned(stream_of(stream), checked_particles(owned)); });
}

hc_status hc_particle_halo_get_info(hc_plan plan, hc_stream stream, hc_particle_info* info) {
  return with_plan<ParticlePlan>(plan, [&](const ParticlePlan& halo) {
    detail::ParticleDomains& domains = halo.domains();
    const ParticleCounts counts = domains.counts(stream_of(stream), 0);
    const auto [lower, upper] = domains.domain(halo.comm().rank());
    write_sized(hc_particle_info{checked_size(required(info, "info"), "hc_particle_info"),
                                 counts.owned,
                                 counts.ghosts,
                                 halo.room(),
                                 static_cast<int64_t>(domains.room_wanted(0)),
                                 {lower[0], lower[1], lower[2]},
                                 {upper[0], upper[1], upper[2]}},
                info);
  });
}
