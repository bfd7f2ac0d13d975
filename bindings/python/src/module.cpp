// halocline._core: the C library for the classes in halocline/, which check and complete the arguments.
#include "exit.hpp"
#include "plan.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <unordered_set>

namespace halocline::python {
namespace {

using namespace nb::literals;
using Numbers = std::vector<std::int64_t>;
using Walls = std::vector<std::pair<int, double>>;
using Box = std::pair<Numbers, Numbers>;
using IndexLists = std::vector<std::tuple<int, const Array*, std::array<double, 3>>>;

template <class To, class From>
void fill(To (&to)[HC_MAX_AXES], const std::vector<From>& from) {
  if (from.size() > HC_MAX_AXES) fail(HC_USAGE_ERROR, "a grid has 1 to 6 axes");
  std::copy(from.begin(), from.end(), to);
}

Box box_of(const hc_box& box) {
  return {{box.begin, box.begin + HC_MAX_AXES}, {box.end, box.end + HC_MAX_AXES}};
}

// `function` takes the handle's address last.
template <class Object, class Function, class... Arguments>
std::unique_ptr<Object> make(Function function, const Arguments&... arguments) {
  auto object = std::make_unique<Object>();
  call(function, arguments..., &object->handle);
  return object;
}

hc_field_options field_options(int components, bool shifted, int axis, const std::vector<int>& stagger,
                               std::int64_t layers, const Walls& lower, const Walls& upper) {
  const auto walls_of = [](const Walls& given) {
    std::vector<hc_wall> walls;
    for (const auto& [kind, value] : given) walls.push_back({static_cast<hc_wall_kind>(kind), value});
    return walls;
  };
  hc_field_options field{};
  field.size = sizeof field;
  field.components = static_cast<hc_component_axis>(components);
  field.shifted = shifted ? 1 : 0;
  field.axis = axis;
  field.layers = layers;
  fill(field.stagger, stagger);
  fill(field.lower_walls, walls_of(lower));
  fill(field.upper_walls, walls_of(upper));
  return field;
}

// The arrays and the options of one plan that is about to be made.
struct Setup {
  Setup(int gpu, int axes, std::string plan_name, std::string plan_transport, bool reverse, bool capturable,
        int tune)
      : usage{gpu, axes}, name(std::move(plan_name)), transport(std::move(plan_transport)) {
    options = {sizeof options, reverse ? 1 : 0, capturable ? 1 : 0, tune, name.c_str(), transport.c_str()};
  }
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  void add(nb::handle object, const hc_field_options* field) {
    Array array(object);
    array.expect_place(usage.gpu);
    arrays.push_back(array.described());
    fields.push_back(field != nullptr ? *field
                                      : field_options(HC_FIND_COMPONENTS, false, HC_NO_AXIS, {}, 0, {}, {}));
    owners.push_back(std::move(array));
  }

  // `function` takes the options and the handle's address last.
  template <class Function, class... Arguments>
  std::unique_ptr<Plan> plan(Function function, const Arguments&... arguments) {
    // Tuning runs the plan on these arrays.
    if (options.tune > 0 || (options.tune == 0 && std::getenv("HALOCLINE_TUNE") != nullptr)) {
      for (std::size_t i = usage.first_written(owners.size()); i < owners.size(); ++i)
        owners[i].mark_written();
      for (const Array& array : usage.received) array.mark_written();
    }
    auto made = std::make_unique<Plan>(std::move(usage));
    call(function, arguments..., &options, made->result());
    return made;
  }

  // The same for a function that takes the arrays and their options before that.
  template <class Function, class... Arguments>
  std::unique_ptr<Plan> plan_of_fields(Function function, const Arguments&... arguments) {
    return plan(function, arguments..., static_cast<int>(arrays.size()), arrays.data(), fields.data());
  }

  Usage usage;
  std::string name;
  std::string transport;
  hc_plan_options options{};
  std::vector<hc_array> arrays;
  std::vector<hc_field_options> fields;
  std::vector<Array> owners;
};

std::vector<hc_index_list> lists_of(const IndexLists& given) {
  std::vector<hc_index_list> lists;
  for (const auto& [rank, indices, shift] : given)
    lists.push_back({rank, indices->described(), {shift[0], shift[1], shift[2]}});
  return lists;
}

// Without a reference of its own. The Message has one.
nb::handle array_of(nb::handle message) { return nb::getattr(message, "_array").ptr(); }

// The references of the Messages, of which one may be in the list twice.
Holdings holdings_of(const nb::list& messages) {
  Holdings holdings;
  std::unordered_set<PyObject*> seen;
  for (const nb::handle message : messages) {
    if (seen.insert(message.ptr()).second) holdings.add(array_of(message));
  }
  return holdings;
}

void define_runtime(nb::module_& module) {
  module.def("version", hc_version);
  module.def("abort", [] { hc_abort(nullptr); });
  module.def("listen_for_exit", listen_for_exit);
  module.def("finalize", [] { call(hc_finalize); });
  module.def("mpi_is_running", [] {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started != 0 && ended == 0;
  });
  module.def("world_size", [] {
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
  });
  module.def(
      "init",
      [](std::optional<MPI_Fint> mpi, const std::string& device) {
        const hc_runtime_options options{sizeof options, device.c_str()};
        mpi ? call(hc_init_on_f, *mpi, &options) : call(hc_init, &options);
      },
      "mpi"_a.none(), "device"_a);

  nb::class_<Comm>(module, "Comm")
      .def("rank", [](const Comm& comm) { return comm.ask(hc_comm_rank); })
      .def("size", [](const Comm& comm) { return comm.ask(hc_comm_size); })
      .def("gpu", [](const Comm& comm) { return comm.ask(hc_comm_gpu); })
      .def("barrier", [](const Comm& comm) { call(hc_barrier, comm.handle); })
      .def("agree",
           [](const Comm& comm, const std::string& error) { call(hc_agree, comm.handle, error.c_str()); })
      .def("synchronize", [](const Comm& comm, nb::handle stream) {
        call(hc_synchronize, comm.handle, as_pointer<hc_stream>(read_stream(stream)));
      });
  module.def(
      "comm",
      [](std::optional<MPI_Fint> mpi, int place, int gpu, const std::string& transport, double timeout) {
        const hc_comm_options options{sizeof options, static_cast<hc_place>(place), gpu, transport.c_str(),
                                      timeout};
        return mpi ? make<Comm>(hc_comm_create_f, *mpi, &options)
                   : make<Comm>(hc_comm_create, MPI_COMM_WORLD, &options);
      },
      "mpi"_a.none(), "place"_a, "gpu"_a, "transport"_a, "timeout"_a);
}

void define_grids(nb::module_& module) {
  nb::class_<Grid>(module, "Grid")
      .def("interior", [](const Grid& grid) { return box_of(grid.ask(hc_grid_interior)); })
      .def("field_boxes",
           [](const Grid& grid, const std::vector<int>& stagger) {
             int flags[HC_MAX_AXES]{};
             fill(flags, stagger);
             hc_field_boxes boxes{};
             boxes.size = sizeof boxes;
             call(hc_grid_field_boxes, grid.handle, flags, &boxes);
             return std::tuple(box_of(boxes.owned), box_of(boxes.ghosted), box_of(boxes.interior));
           })
      .def("owned_by", [](const Grid& grid, int rank) {
        hc_box box{};
        call(hc_grid_owned_by, grid.handle, rank, &box);
        return box_of(box);
      });
  module.def(
      "grid",
      [](const Comm& comm, const Numbers& cells, const Box& halo, const std::vector<int>& periodic,
         const std::vector<int>& ranks, const std::optional<Box>& owned, bool column_major, bool corners,
         bool tile_by_node, bool gaps, bool walls) {
        hc_grid_options options{};
        options.size = sizeof options;
        options.axes = static_cast<int>(cells.size());
        fill(options.cells, cells);
        fill(options.lower_halo, halo.first);
        fill(options.upper_halo, halo.second);
        fill(options.periodic, periodic);
        fill(options.ranks, ranks);
        options.column_major = column_major ? 1 : 0;
        options.corners = corners ? 1 : 0;
        options.tile_by_node = tile_by_node ? 1 : 0;
        options.gaps = gaps ? 1 : 0;
        options.walls = walls ? 1 : 0;
        if (!owned) return make<Grid>(hc_grid_create, comm.handle, &options);
        hc_box box{};
        fill(box.begin, owned->first);
        fill(box.end, owned->second);
        return make<Grid>(hc_grid_create_with_box, comm.handle, &options, &box);
      },
      "comm"_a, "cells"_a, "halo"_a, "periodic"_a, "ranks"_a, "owned"_a.none(), "column_major"_a, "corners"_a,
      "tile_by_node"_a, "gaps"_a, "walls"_a);
}

void define_maps(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def(nb::init<nb::handle>(), "array"_a.none())
      .def("expect_place", &Array::expect_place)
      .def("length", [](const Array& array) { return array.described().shape[0]; })
      .def("is_on_gpu", &Array::is_on_gpu);
  nb::class_<IndexMap>(module, "IndexMap")
      .def("size", [](const IndexMap& map) { return map.ask(hc_index_map_size); })
      .def("ghosts", [](const IndexMap& map) { return map.ask(hc_index_map_ghosts); });
  module.def("map_from_ids", [](const Comm& comm, const Array& owned, const Array& ghosts,
                                const std::vector<double>& shifts) {
    return make<IndexMap>(hc_index_map_from_ids, comm.handle, &owned.described(), &ghosts.described(),
                          shifts.empty() ? nullptr : shifts.data());
  });
  module.def("map_from_sends", [](const Comm& comm, std::int64_t owned, const IndexLists& sends) {
    return make<IndexMap>(hc_index_map_from_sends, comm.handle, owned, static_cast<int>(sends.size()),
                          lists_of(sends).data());
  });
  module.def("map_from_lists",
             [](const Comm& comm, std::int64_t size, const IndexLists& sends, const IndexLists& receives) {
               return make<IndexMap>(hc_index_map_from_lists, comm.handle, size,
                                     static_cast<int>(sends.size()), lists_of(sends).data(),
                                     static_cast<int>(receives.size()), lists_of(receives).data());
             });
}

void define_plans(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def("run", &Plan::run, "arrays"_a, "stream"_a.none(), "split"_a, "op"_a.none())
      .def("finish", &Plan::finish, "stream"_a.none())
      .def("close", &Plan::close)
      .def("info", [](const Plan& plan) {
        hc_plan_info info{};
        info.size = sizeof info;
        call(hc_plan_get_info, plan.handle(), &info);
        return nb::make_tuple(info.route, info.reason, info.blocks_host != 0, info.capturable != 0,
                              info.exchanges, info.messages_sent, info.bytes_sent, info.bytes_received);
      });
  const nb::class_<hc_field_options> opaque(module, "FieldOptions");
  module.def("field_options", field_options);
  module.def("lost_messages", [](const nb::list& messages) {
    const Holdings holdings = holdings_of(messages);
    std::vector<std::size_t> lost;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (holdings.is_lost(array_of(messages[i]))) lost.push_back(i);
    }
    return lost;
  });
  nb::class_<Setup>(module, "Setup")
      .def(nb::init<int, int, std::string, std::string, bool, bool, int>())
      .def("add", &Setup::add, "array"_a.none(), "options"_a.none())
      .def("halo",
           [](Setup& setup, const Grid& grid) { return setup.plan_of_fields(hc_halo_create, grid.handle); })
      .def("redistribution",
           [](Setup& setup, const Grid& from, const Grid& to, const std::vector<int>& axes) {
             int order[HC_MAX_AXES]{};
             fill(order, axes);
             setup.usage.has_sources = true;
             return setup.plan_of_fields(hc_redistribution_create, from.handle, to.handle, order);
           })
      .def("index_halo",
           [](Setup& setup, const IndexMap& map) {
             return setup.plan_of_fields(hc_index_halo_create, map.handle);
           })
      .def("shared_nodes",
           [](Setup& setup, const Comm& comm, const Array& ids) {
             return setup.plan_of_fields(hc_shared_nodes_create, comm.handle, &ids.described());
           })
      .def("all_reduce",
           [](Setup& setup, const Comm& comm, int op) {
             setup.usage.has_sources = true;
             return setup.plan(hc_all_reduce_create, comm.handle, &setup.arrays.at(0),
                               static_cast<hc_op>(op));
           })
      .def("transfer", [](Setup& setup, const Comm& comm, const nb::list& given,
                          const std::vector<std::tuple<bool, int, std::uint64_t>>& ends) {
        setup.usage.messages = given;
        setup.usage.holdings = holdings_of(given);
        for (const Array& array : setup.owners)
          array.for_each_reference([&](nb::handle each) { setup.usage.holdings.add(each); });
        std::vector<hc_message> messages;
        for (const auto& [is_send, rank, key] : ends) {
          const std::size_t number = messages.size();
          messages.push_back({is_send ? HC_SEND : HC_RECEIVE, rank, setup.arrays.at(number), key});
          (is_send ? setup.usage.sent : setup.usage.received).push_back(std::move(setup.owners.at(number)));
        }
        setup.owners.clear();
        return setup.plan(hc_transfer_create, comm.handle, static_cast<int>(messages.size()),
                          messages.data());
      });
}

}  // namespace
}  // namespace halocline::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's
NB_MODULE(_core, module) {
  using namespace halocline::python;
  // A plan may well live until the interpreter ends.
  nb::set_leak_warnings(false);
  define_runtime(module);
  define_grids(module);
  define_maps(module);
  define_plans(module);
}
