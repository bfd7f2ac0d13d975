// Keeps the molecules of a PP rank in its domain, and their neighbours around it as ghosts.
#pragma once

#include <halocline/mesh/index_halo.hpp>
#include <halocline/particles/migration.hpp>

#include "common/text.hpp"
#include "integrator.hpp"
#include "settings.hpp"
#include "short_range.hpp"

namespace md {

// Every call is collective over the PP ranks.
class Partition {
 public:
  Partition(const hc::Communicator& comm, Queue queue, const Problem& problem, Molecules& molecules)
      : comm_(comm),
        queue_(queue),
        problem_(problem),
        molecules_(molecules),
        domains_(problem.water.box(), comm.size(), problem.reach()),
        importers_(domains_.importers(comm.rank())) {}

  const Domains& domains() const { return domains_; }
  std::int64_t migrations() const { return migrations_; }
  const hc::PlanInfo& halo_info() const { return site_halo_.value().info(); }

  // Moves each molecule to its owner, and chooses the ghosts.
  void renew() {
    migrate(check_travel());
    wrap_into_box(queue_, molecules_, problem_.water.box());
    listed_at_ = download_oxygens();
    const auto map = hc::IndexMap::from_sends(comm_, molecules_.owned(), exports());
    comm_.collectively([&] { make_room(map.size()); });
    if (site_halo_ && force_halo_) {
      site_halo_->replan(map, molecules_.oxygens, molecules_.arms);
      force_halo_->replan(map, molecules_.forces);
    } else {
      site_halo_.emplace(map, molecules_.oxygens, molecules_.arms,
                         hc::PlanOptions{.name = "coordinate halo"});
      force_halo_.emplace(map, molecules_.forces, hc::PlanOptions{.name = "force halo", .reverse = true});
    }
  }

  // Throws unless the ghosts and pairs chosen at the last renew() still cover every interaction. Returns the
  // owned oxygens.
  std::vector<Vec3d> check_travel() {
    std::vector<Vec3d> oxygens = download_oxygens();
    std::string error;
    for (std::size_t i = 0; i < listed_at_.size() && error.empty(); ++i) {
      const double travel = length(oxygens[i] - listed_at_[i]);
      if (!std::isfinite(travel)) {
        error = "the dynamics have blown up: minimise the energy of the input, or lower --dt";
      } else if (travel > list_margin / 2) {
        error =
            common::cat("a molecule moved ", travel, " nm between two pair searches, and the lists allow ",
                        list_margin / 2, ": lower --repartition-every, or equilibrate the input");
      }
    }
    comm_.agree(error);
    return oxygens;
  }

  void fill_ghosts() { site_halo_.value().exchange(queue_.stream, molecules_.oxygens, molecules_.arms); }
  void return_ghost_forces() {
    force_halo_.value().accumulate(queue_.stream, hc::Op::sum, molecules_.forces);
  }

 private:
  void make_room(std::size_t count) {
    molecules_.oxygens.resize(queue_.stream, count);
    molecules_.arms.resize(queue_.stream, count);
    molecules_.forces.resize(queue_.stream, count);
  }

  std::vector<Vec3d> download_oxygens() {
    // The watched wait comes first: a copy to the host would block on a lost rank for ever.
    comm_.synchronize(queue_.stream);
    if (molecules_.oxygens.size() < molecules_.owned()) make_room(molecules_.owned());
    update_sites(queue_, molecules_);
    std::vector<Vec3d> oxygens(molecules_.owned());
    hc::copy(queue_.device, queue_.stream, molecules_.oxygens.span().subspan(0, oxygens.size()), oxygens);
    comm_.synchronize(queue_.stream);
    return oxygens;
  }

  void migrate(const std::vector<Vec3d>& oxygens) {
    std::vector<int> destinations;
    for (const Vec3d oxygen : oxygens)
      destinations.push_back(domains_.owner(oxygen - image_of(oxygen, problem_.water.box())));
    if (migration_) {
      migration_->replan(destinations);
      migrations_ += static_cast<std::int64_t>(migration_->leaving());
    } else {
      migration_.emplace(comm_, destinations, hc::PlanOptions{.name = "migration"});
    }
    migration_->exchange(queue_.stream, molecules_.ids, molecules_.positions, molecules_.velocities);
  }

  std::vector<hc::IndexList> exports() const {
    const double reach_squared = problem_.reach() * problem_.reach();
    std::vector<hc::IndexList> lists;
    for (const auto& [domain, region, shift] : importers_) {
      hc::IndexList& list =
          lists.emplace_back(hc::IndexList{.rank = domain, .shift = {shift.x, shift.y, shift.z}});
      for (std::size_t i = 0; i < listed_at_.size(); ++i) {
        if (region.squared_distance_to(listed_at_[i]) <= reach_squared)
          list.indices.push_back(static_cast<std::int64_t>(i));
      }
    }
    return lists;
  }

  hc::Communicator comm_;
  Queue queue_;
  const Problem& problem_;
  Molecules& molecules_;
  Domains domains_;
  std::vector<Importer> importers_;
  std::vector<Vec3d> listed_at_;
  std::int64_t migrations_ = 0;
  std::optional<hc::Migration<std::int64_t, Triple<double>, Triple<double>>> migration_;
  std::optional<hc::IndexHalo<hc::Shifted<Vec3d>, Arms>> site_halo_;
  std::optional<hc::IndexHalo<Triple<float>>> force_halo_;
};

}  // namespace md
