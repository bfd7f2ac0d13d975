// How PyTorch and JAX reach the linear maps. Compiled programs name them by number.
#include "linear_map.hpp"
#include "module.hpp"
#include "xla.hpp"

namespace halocline::python {
namespace {

struct NumberedMap {
  static constexpr const char* name = "grid, index map or communicator of a differentiable call";
  std::shared_ptr<LinearMap> map;
};

using Maps = c::Table<NumberedMap>;

hc_status run_map(std::uintptr_t number, const LinearForm& form, int purpose, void* input, void* output,
                  hc_stream stream) {
  return c::guarded([&] {
    Maps::get()
        .find(as_pointer<void*>(number))
        ->map->run(form, purpose, static_cast<std::byte*>(input), static_cast<std::byte*>(output),
                   c::stream_of(stream));
  });
}

// Keeps a map in the table. Processes that make their maps in one order give them the same numbers, and so
// have the same programs.
class ListedMap {
 public:
  template <class Make>
  ListedMap(const Setup& setup, const Make& make) {
    await_earlier_calls();
    const hc_status status = c::guarded([&] {
      const PlanOptions options{.name = setup.name,
                                .transport = parse_transport(setup.transport),
                                .capturable = setup.options.capturable != 0};
      Maps::get().add(number_, std::make_shared<NumberedMap>(NumberedMap{make(options)}));
    });
    if (status != HC_SUCCESS) fail(status, hc_last_error());
  }
  ListedMap(const ListedMap&) = delete;
  ListedMap& operator=(const ListedMap&) = delete;

  // A process that is exiting with an error keeps it, as it does a Plan.
  ~ListedMap() {
    const Ending ending;
    if (detail::ExitStatus::get() == 0)
      c::guarded([&] { Maps::get().find(as_pointer<void*>(number_), true); });
  }

  [[nodiscard]] std::uintptr_t number() const { return number_; }

 private:
  static inline std::uintptr_t count = 0;
  std::uintptr_t number_ = ++count;
};

// XLA gives it a token and the array, and takes the same back. Its one attribute has the map's number, the
// call's purpose, and then the arguments of a LinearForm.
template <bool on_gpu>
void* run_for_xla(const xla::Call* given) {
  if (const auto* question = static_cast<const xla::Question*>(given->head.extension);
      question != nullptr && question->kind == xla::metadata_kind) {
    question->metadata->version = {{sizeof(xla::Version)}, xla::major_version, xla::minor_version};
    return nullptr;
  }
  xla::StreamQuery query{{sizeof query}, given->context, nullptr};
  if (void* error = on_gpu ? given->functions->get_stream(&query) : nullptr) return error;
  const std::int64_t* const numbers = given->attributes.items[0]->values;
  const LinearForm form(static_cast<hc_type>(numbers[2]), numbers[3] != 0,
                        {numbers + 4, numbers + given->attributes.items[0]->count});
  if (run_map(static_cast<std::uintptr_t>(numbers[0]), form, static_cast<int>(numbers[1]),
              given->arguments.items[1]->data, given->results.items[1]->data, query.stream) == HC_SUCCESS)
    return nullptr;
  const std::string text = std::string("halocline: ") + hc_last_error();
  xla::NewError error{{offsetof(xla::NewError, code) + sizeof(int)}, text.c_str(), xla::unknown_error};
  return given->functions->make_error(&error);
}

template <class Make>
std::unique_ptr<ListedMap> listed(const Setup& setup, const Make& make) {
  return std::make_unique<ListedMap>(setup, make);
}

}  // namespace

void define_linear_maps(nb::module_& module) {
  using c::GridObject;
  nb::class_<ListedMap>(module, "LinearMap")
      .def_prop_ro("number", &ListedMap::number)
      .def("run", [](const ListedMap& map, int type, bool is_adjoint, std::vector<std::int64_t> shape,
                     int purpose, std::uintptr_t input, std::uintptr_t output, std::uintptr_t stream) {
        call(run_map, map.number(), LinearForm(static_cast<hc_type>(type), is_adjoint, std::move(shape)),
             purpose, as_pointer<void*>(input), as_pointer<void*>(output), as_pointer<hc_stream>(stream));
      });
  module.def("type_named", [](std::string_view name) { return static_cast<int>(type_named(name)); });
  module.def("xla_handler", [](bool on_gpu) {
    return nb::capsule(reinterpret_cast<void*>(on_gpu ? run_for_xla<true> : run_for_xla<false>));
  });
  module.def("grid_padding", [](const Setup& setup, const Grid& grid, const FieldOptions& field) {
    return listed(setup, [&](const PlanOptions& options) {
      return padding_map(*c::find<GridObject>(grid.handle), {field.options(), setup.usage.axes}, options);
    });
  });
  module.def("mesh_padding", [](const Setup& setup, const IndexMap& mesh) {
    return listed(setup, [&](const PlanOptions& options) {
      return padding_map(*c::find<c::MapObject>(mesh.handle), options);
    });
  });
  module.def("redistributing", [](const Setup& setup, const Grid& from, const Grid& to,
                                  const std::vector<int>& axes, const FieldOptions& field) {
    return listed(setup, [&](const PlanOptions& options) {
      return redistribution_map(*c::find<GridObject>(from.handle), *c::find<GridObject>(to.handle), axes,
                                {field.options(), setup.usage.axes}, options);
    });
  });
  module.def("summing", [](const Setup& setup, const Comm& comm) {
    return listed(setup, [&](const PlanOptions& options) {
      return sum_map(*c::find<c::CommObject>(comm.handle), options);
    });
  });
}

}  // namespace halocline::python
