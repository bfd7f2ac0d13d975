// halocline._core: the C library for the classes in halocline/, which check and complete the arguments.
#include "module.hpp"

#include "exit.hpp"

namespace halocline::python {
namespace {

// In a function that it compiles, PyTorch 2.13 calls nanobind's kind of method without its object.
void wrap_methods(const nb::module_& module) {
  for (const nb::handle type : nb::borrow<nb::dict>(module.attr("__dict__")).values()) {
    if (!type.is_type()) continue;
    for (const auto [name, member] : nb::borrow<nb::dict>(type.attr("__dict__").attr("copy")())) {
      const bool is_method = PyType_HasFeature(Py_TYPE(member.ptr()), Py_TPFLAGS_METHOD_DESCRIPTOR) != 0;
      if (is_method && nb::str(name).c_str()[0] != '_')
        nb::setattr(type, name, nb::steal(PyInstanceMethod_New(member.ptr())));
    }
  }
}

void define_runtime(nb::module_& module) {
  module.def("version", hc_version);
  module.def("abort", [] { hc_abort(nullptr); });
  module.def("listen_for_exit", listen_for_exit);
  module.def("set_waiter", [](const nb::callable& function) { waiter = function.inc_ref(); });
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

void define_plans(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def(nb::init<nb::handle>(), "array"_a.none())
      .def("expect_place", &Array::expect_place)
      .def("length", [](const Array& array) { return array.described().shape[0]; })
      .def("axes", [](const Array& array) { return array.described().axes; })
      .def("is_on_gpu", &Array::is_on_gpu);
  nb::class_<FieldOptions>(module, "FieldOptions")
      .def(nb::init<int, bool, int, const std::vector<int>&, std::int64_t, const FieldOptions::Walls&,
                    std::vector<int>, bool, int, std::int64_t>());
  nb::class_<Selection>(module, "Selection")
      .def(nb::init<std::optional<std::vector<int>>, std::optional<int>, bool, bool>(), "fields"_a.none(),
           "layers"_a.none(), "by_axis"_a, "walls_only"_a);
  nb::class_<Setup>(module, "Setup")
      .def(nb::init<int, int, std::string, std::string, bool, bool, int>())
      .def("add", &Setup::add, "array"_a.none())
      .def_rw("sources", &Setup::sources);
  nb::class_<Plan>(module, "Plan")
      .def(
          "run",
          [](Plan& plan, const nb::tuple& arrays, nb::handle stream, bool split, std::optional<int> op,
             std::size_t first, std::size_t end, bool backwards, const Selection* selection) {
            plan.run(arrays, stream, split, op, {first, end}, backwards, selection);
          },
          "arrays"_a, "stream"_a.none(), "split"_a, "op"_a.none(), "first_written"_a = 0,
          "end_written"_a = SIZE_MAX, "backwards"_a = false, "selection"_a.none() = nb::none())
      .def("finish", &Plan::finish, "stream"_a.none())
      .def("close", &Plan::close)
      .def("info", [](const Plan& plan) {
        auto info = sized<hc_plan_info>();
        call(hc_plan_get_info, plan.handle(), &info);
        return nb::make_tuple(info.route, info.reason, info.blocks_host != 0, info.capturable != 0,
                              info.exchanges, info.messages_sent, info.bytes_sent, info.bytes_received);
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
  define_plans(module);
  define_grids(module);
  define_meshes(module);
  define_messages(module);
  define_particles(module);
  define_linear_maps(module);
  wrap_methods(module);
}
