// How the box is cut into domains, and how many layers of them lie within reach. The same on all ranks.
#pragma once

#include <halocline/detail/decomposition/lattice_choice.hpp>
#include <halocline/detail/domains/pass.hpp>

#include <algorithm>

namespace halocline::detail {

// The domains along one axis. On a periodic one, the numbers below 0 and past the last are their images.
class AxisLayout {
 public:
  AxisLayout() = default;
  AxisLayout(int axis, int domains, bool periodic, const std::vector<double>& cuts) : periodic_(periodic) {
    if (!cuts.empty() && std::ssize(cuts) != domains - 1)
      misuse("axis ", axis, " has ", domains, " domains, and so needs ", domains - 1, " cuts, not ",
             cuts.size());
    for (int i = 1; i < domains; ++i) {
      const double cut =
          cuts.empty() ? static_cast<double>(i) / domains : cuts[static_cast<std::size_t>(i - 1)];
      if (!is_below(cut, 2) || cut < faces_.back() || cut > 1)
        misuse("the cuts of axis ", axis, " are (", join(cuts),
               "), but must be rising fractions of the box, from 0 to 1");
      faces_.push_back(cut);
    }
    faces_.push_back(1);
  }

  [[nodiscard]] int domains() const { return static_cast<int>(faces_.size()) - 1; }
  [[nodiscard]] bool is_periodic() const { return periodic_; }
  [[nodiscard]] Vector<double> cuts() const { return {faces_.begin() + 1, faces_.end() - 1}; }

  [[nodiscard]] bool has(int domain) const { return periodic_ || (domain >= 0 && domain < domains()); }
  [[nodiscard]] int original(int domain) const { return (domain % domains() + domains()) % domains(); }
  [[nodiscard]] int turns(int domain) const { return (domain - original(domain)) / domains(); }
  [[nodiscard]] double lower_face(int domain) const { return turns(domain) + faces_[original(domain)]; }

  // The least distance between two domains that have `layers` others between them.
  [[nodiscard]] double clearance(int layers) const {
    double least = huge_length;
    for (int domain = 0; domain < domains() && has(domain + layers + 1); ++domain)
      least = std::min(least, lower_face(domain + layers + 1) - lower_face(domain + 1));
    return least;
  }

  // It gives up past the limit on the lists.
  [[nodiscard]] int layers_within(double shell) const {
    int layers = 1;
    while (layers < most_particle_lists && clearance(layers) <= shell) ++layers;
    return layers;
  }

 private:
  bool periodic_ = false;
  Vector<double> faces_{0.0};
};

class DomainLayout {
 public:
  DomainLayout() = default;
  DomainLayout(const WideParticleOptions& options, const Frame& frame, int ranks) {
    const Lattice lattice = choose_lattice(options, frame, ranks);
    for (std::size_t a = 0; a < 3; ++a)
      axes_[a] = {static_cast<int>(a), lattice[a], options.periodic[a], options.cuts[a]};
    fit_layers(frame.shell);
  }

  [[nodiscard]] const AxisLayout& axis(int number) const { return axes_[number]; }
  // The neighbours on each side.
  [[nodiscard]] int layers(int number) const { return layers_[number]; }

  [[nodiscard]] std::array<int, 3> place_of(int rank) const {
    return {rank / axes_[2].domains() / axes_[1].domains(), rank / axes_[2].domains() % axes_[1].domains(),
            rank % axes_[2].domains()};
  }

  [[nodiscard]] int rank_at(const std::array<int, 3>& place) const {
    int rank = 0;
    for (std::size_t a = 0; a < 3; ++a) rank = rank * axes_[a].domains() + axes_[a].original(place[a]);
    return rank;
  }

  void set_cuts(const Cuts<3>& cuts) {
    for (std::size_t a = 0; a < 3; ++a)
      axes_[a] = {static_cast<int>(a), axes_[a].domains(), axes_[a].is_periodic(), cuts[a]};
  }

  // They leave the box some room to shrink inside a graph, and do not change back and forth as it breathes.
  [[nodiscard]] bool layers_fit(const double (&shell)[3]) const {
    bool fit = true;
    for (int a = 0; a < 3; ++a) {
      fit = fit && axes_[a].clearance(layers_[a]) > 1.025 * shell[a] &&
            (layers_[a] == 1 || axes_[a].clearance(layers_[a] - 1) <= 1.1 * shell[a]);
    }
    return fit;
  }

  void fit_layers(const double (&shell)[3]) {
    std::int64_t lists = 1;
    for (int a = 0; a < 3; ++a) {
      layers_[a] = axes_[a].layers_within(1.05 * shell[a]);
      lists *= axes_[a].is_periodic() ? 2 * layers_[a] + 1 : std::min(2 * layers_[a] + 1, axes_[a].domains());
    }
    if (lists <= most_particle_lists) return;
    misuse("the reach and the skin span more than the ", most_particle_lists,
           " domains and periodic images that a rank ",
           "can have as neighbours: is the reach in the units of the box?");
  }

 private:
  // For the least volume of a domain with the ghosts that it gets from other ranks.
  static Lattice choose_lattice(const WideParticleOptions& options, const Frame& frame, int ranks) {
    WideGridOptions grid;
    grid.axes = 3;
    for (std::size_t a = 0; a < 3; ++a) {
      grid.cells[static_cast<int>(a)] = ranks;
      grid.ranks[a] = options.ranks[a] != 0 || options.cuts[a].empty()
                          ? options.ranks[a]
                          : static_cast<int>(options.cuts[a].size()) + 1;
    }
    std::optional<Lattice> best;
    double least = 0;
    for (const Lattice& lattice : possible_lattices(grid, ranks)) {
      double volume = 1;
      for (std::size_t a = 0; a < 3; ++a) {
        const int faces = lattice[a] == 1 ? 0 : 2 * (options.periodic[a] ? lattice[a] : lattice[a] - 1);
        volume *= 1 + faces * frame.shell[a];
      }
      // Rounding must not break a tie, since ranks with other processors would round otherwise.
      if (best && volume > least * (1 - 1e-9)) continue;
      best = lattice;
      least = volume;
    }
    if (!best)
      misuse("cannot give ", ranks, " ranks one domain each if the axes have ",
             text_of(grid.ranks, options.axes), " of those, 0 meaning any");
    return *best;
  }

  AxisLayout axes_[3];
  int layers_[3]{};
};

}  // namespace halocline::detail
