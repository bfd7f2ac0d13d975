// One rank's rows, lists and links, as they follow from the layout. pass.hpp says what those are.
#pragma once

#include <halocline/detail/core/map.hpp>
#include <halocline/detail/domains/layout.hpp>

namespace halocline::detail {

enum Phase { migration_phase, ghost_phase };

class Neighbours {
 public:
  // The host's side of Routes.
  struct Lists {
    Routes routes{};  // without its tables
    Vector<ParticleList> list;
    Vector<std::int32_t> list_at;
    Vector<std::int32_t> first_list;  // by link, and then the end
  };

  Neighbours() = default;
  Neighbours(const DomainLayout& layout, int rank, Shell shell) : place_(layout.place_of(rank)) {
    for (std::size_t a = 0; a < 3; ++a)
      add_rows(layout.axis(static_cast<int>(a)), layout.layers(static_cast<int>(a)), a);
    Map<int, int> links;
    for_each_place(migration_phase, [&](const Place& there, const Place&) { links[layout.rank_at(there)]; });
    ranks_.push_back(rank);
    for (auto& [other, link] : links) {
      link = other == rank ? 0 : static_cast<int>(ranks_.size());
      if (other != rank) ranks_.push_back(other);
    }
    for (const Phase phase : {migration_phase, ghost_phase}) add_lists(layout, links, phase, shell);
  }

  // By link. Both phases have the same links, and so has the rank at the other end.
  [[nodiscard]] const Vector<int>& ranks() const { return ranks_; }
  [[nodiscard]] const Lists& lists(Phase phase) const { return lists_[phase]; }
  [[nodiscard]] const Vector<std::int32_t>& row_for(int axis) const { return row_for_[axis]; }

  [[nodiscard]] Vector<double> faces(const DomainLayout& layout, int axis) const {
    Vector<double> faces;
    for (const int domain : rows_[ghost_phase][axis])
      faces.push_back(layout.axis(axis).lower_face(
          domain < place_[static_cast<std::size_t>(axis)] ? domain + 1 : domain));
    return faces;
  }

 private:
  using Place = std::array<int, 3>;

  void add_rows(const AxisLayout& axis, int layers, std::size_t a) {
    Vector<int>& owners = rows_[migration_phase][a];
    const int own = place_[a];
    for (int domain = own - layers; domain <= own + layers; ++domain) {
      if (!axis.has(domain)) continue;
      rows_[ghost_phase][a].push_back(domain);
      if (!owners.contains(axis.original(domain))) owners.push_back(axis.original(domain));
    }
    for (const Phase phase : {migration_phase, ghost_phase}) {
      Routes& routes = lists_[phase].routes;
      routes.first_row[a + 1] = routes.first_row[a] + static_cast<int>(rows_[phase][a].size());
      routes.own_row[a] = row_of(phase, a, own);
    }
    for (int domain = 0; domain < axis.domains(); ++domain) {
      const bool is_above =
          axis.is_periodic() ? 2 * axis.original(domain - own) <= axis.domains() : domain > own;
      row_for_[a].push_back(
          owners.contains(domain)
              ? row_of(migration_phase, a, domain)
              : ~row_of(migration_phase, a, axis.original(own + (is_above ? layers : -layers))));
    }
  }

  [[nodiscard]] int row_of(Phase phase, std::size_t a, int domain) const {
    const Vector<int>& rows = rows_[phase][a];
    return lists_[phase].routes.first_row[a] +
           static_cast<int>(std::find(rows.begin(), rows.end(), domain) - rows.begin());
  }

  // Calls `visit` with a domain and its three rows, in the order of Routes::list_at.
  template <class Visit>
  void for_each_place(Phase phase, Visit visit) const {
    for (const int x : rows_[phase][0]) {
      for (const int y : rows_[phase][1]) {
        for (const int z : rows_[phase][2])
          visit({x, y, z}, {row_of(phase, 0, x), row_of(phase, 1, y), row_of(phase, 2, z)});
      }
    }
  }

  // In a half shell a rank gets ghosts from the places that come after its own, with x counting most.
  void add_lists(const DomainLayout& layout, const Map<int, int>& links, Phase phase, Shell shell) {
    Lists& lists = lists_[phase];
    Vector<Vector<ParticleList>> by_link(ranks_.size());
    for_each_place(phase, [&](const Place& there, const Place& rows) {
      lists.list_at.push_back(-1);
      if (phase == ghost_phase && (there == place_ || (shell == Shell::half && there > place_))) return;
      const int link = *links.find(layout.rank_at(there));
      by_link[link].push_back({{rows[0], rows[1], rows[2]},
                               link,
                               {-layout.axis(0).turns(there[0]), -layout.axis(1).turns(there[1]),
                                -layout.axis(2).turns(there[2])}});
    });
    lists.first_list.push_back(0);
    for (const Vector<ParticleList>& of_link : by_link) {
      lists.list.append(of_link);
      lists.first_list.push_back(static_cast<std::int32_t>(lists.list.size()));
    }
    lists.routes.lists = lists.first_list.back();
    lists.routes.links = static_cast<std::int32_t>(ranks_.size());
    for (int number = 0; number < lists.routes.lists; ++number) {
      const std::int32_t (&rows)[3] = lists.list[number].rows;
      lists.list_at[lists.routes.cell_of(rows[0], rows[1], rows[2])] = number;
    }
  }

  Place place_{};
  Vector<int> rows_[2][3];  // by phase and axis: the domain of each row
  Vector<std::int32_t> row_for_[3];
  Vector<int> ranks_;
  Lists lists_[2];
};

}  // namespace halocline::detail
