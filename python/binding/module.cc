// weft_inference._core, on which weft_inference/_model.py builds the public class. _core.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <csignal>

#include "binding/call.h"
#include "binding/turns.h"
#include "client/error.h"

namespace weft::python {
namespace {

std::string_view bytes_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::tuple tuple_of(const weft_shape& shape) {
  nb::list sizes;
  for (size_t axis = 0; axis < shape.rank; ++axis) sizes.append(shape.dims[axis]);
  return nb::tuple(sizes);
}

// None for an unknown rank. An open size is its name, or None.
nb::object declared_shape(const weft_model_port& port) {
  if (port.shape.rank == WEFT_UNKNOWN_RANK) return nb::none();
  nb::list sizes(tuple_of(port.shape));
  for (size_t axis = 0; axis < port.shape.rank; ++axis) {
    if (!(port.open_axes >> axis & 1)) continue;
    sizes[axis] = *port.axis_names[axis] ? nb::object(text_of(port.axis_names[axis])) : nb::none();
  }
  return nb::tuple(sizes);
}

nb::list describe_ports(const std::vector<client::Port>& ports, const weft_model_port* declared) {
  nb::list list;
  for (const client::Port& port : ports) {
    const nb::object dtype = port.unsupported_type.empty() ? dtype_of(port.element) : nb::none();
    const nb::object scale = port.quantization ? nb::cast(port.quantization->scale) : nb::none();
    const nb::object zero_point = port.quantization ? nb::cast(port.quantization->zero_point) : nb::none();
    list.append(nb::make_tuple(text_of(port.name), dtype, declared_shape(*declared++), scale, zero_point));
  }
  return list;
}

bool interrupt_raises_keyboard_interrupt() {
  // Never released, since Python is gone when static objects are destroyed.
  static const nb::handle signals = nb::module_::import_("_signal").release();
  static const nb::handle get_handler = nb::getattr(signals, "getsignal").release();
  static const nb::handle default_handler = nb::getattr(signals, "default_int_handler").release();
  return get_handler(SIGINT).is(default_handler);
}

client::Model open_model(const nb::bytes& source, bool is_path, const weft_model_options& options) {
  const std::string_view bytes = bytes_of(source);
  const WithoutGil released;
  return is_path ? client::Model(std::string(bytes), options) : client::Model(std::span(bytes), options);
}

weft_precision precision_named(const std::string& name) {
  weft_precision precision{};
  if (weft_precision_by_name(name.c_str(), &precision) != WEFT_OK) throw nb::value_error(weft_last_error());
  return precision;
}

class Model {
 public:
  Model(nb::bytes source, bool is_path, size_t threads, const std::optional<nb::bytes>& cache, bool check_sizes,
        bool fp16, const std::string& precision, bool profile)
      : source_(std::move(source)),
        model_(open_model(
            source_, is_path,
            {.thread_count = threads != 0 ? threads : weft_default_thread_count(),
             .cache_folder = cache ? cache->c_str() : nullptr,
             .runtime = {.profile = profile, .fp16_arithmetic = fp16, .precision = precision_named(precision)}})),
        check_sizes_(check_sizes) {
    for (const client::Signature& signature : model_.signatures()) signatures_.emplace_back(signature);
  }

  nb::list signatures() const {
    nb::list list;
    for (const client::Signature& signature : model_.signatures()) {
      const weft_model_signature& declared = model_.info().signatures[signature.index];
      list.append(nb::make_tuple(text_of(signature.name), describe_ports(signature.inputs, declared.inputs),
                                 describe_ports(signature.outputs, declared.outputs)));
    }
    return list;
  }

  nb::dict metadata() const {
    nb::dict entries;
    for (const weft_model_metadata& entry : std::span(model_.info().metadata, model_.info().metadata_count)) {
      entries[text_of(entry.name)] = nb::bytes(entry.bytes, entry.size);
    }
    return entries;
  }

  nb::dict run(size_t signature, nb::handle inputs, nb::handle into) {
    const NamedSignature& named = signatures_.at(signature);
    Call call(named, inputs, into);
    // A handler of the program's own may return, and the run must then start again, which state would not survive.
    const bool repeatable = model_.info().variable_count == 0 && !call.writes_into_callers_arrays();
    const bool interruptible = on_main_thread() && (repeatable || interrupt_raises_keyboard_interrupt());
    while (true) {
      try {
        in_turn(interruptible, [&](const InterruptWatch& watch) {
          if (check_sizes_) model_.check_sizes(named.signature, call.inputs(), "open it with check_sizes=False");
          watch.check();
          call.run(model_, *spares_);
        });
        break;
      } catch (const client::Error& error) {
        if (error.status != WEFT_CANCELLED) throw;
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (!repeatable) throw;
      }
    }
    latest_signature_ = signature;
    latest_inputs_ = call.inputs();
    return call.take_results();
  }

  nb::object latest_call() const {
    if (!latest_signature_) return nb::none();
    nb::list shapes;
    for (const weft_model_input& input : latest_inputs_) shapes.append(tuple_of(input.shape));
    return nb::make_tuple(*latest_signature_, shapes);
  }

  void reset() {
    in_turn(false, [&](const InterruptWatch&) { client::check(weft_reset_model(model_.handle())); });
  }

  nb::list unsupported() {
    std::span<const weft_model_unsupported> operators;
    in_turn(false, [&](const InterruptWatch&) { operators = model_.unsupported(); });
    nb::list list;
    for (const weft_model_unsupported& entry : operators) {
      list.append(nb::make_tuple(text_of(entry.name), text_of(entry.reason)));
    }
    return list;
  }

  // For a model that no other thread has, since the next call on it ends the profile's life.
  nb::list steps() {
    const weft_model_profile profile = model_.profile();
    nb::list list;
    for (const weft_operator_profile& step : std::span(profile.operators, profile.totals.operator_count)) {
      list.append(nb::make_tuple(text_of(step.name), text_of(step.kernel), tuple_of(step.output_shape),
                                 step.multiply_adds, step.nanoseconds));
    }
    return list;
  }

 private:
  template <class Action>
  void in_turn(bool interruptible, const Action& action) {
    const WithoutGil released;
    const InterruptWatch watch(interruptible);
    const std::unique_lock turn = turns_.take(watch);
    const InterruptWatch::Target target(watch, model_.handle());
    action(watch);
  }

  nb::bytes source_;  // The path, or the file itself.
  client::Model model_;
  bool check_sizes_;
  std::vector<NamedSignature> signatures_;
  std::shared_ptr<SpareBlocks> spares_ = std::make_shared<SpareBlocks>();
  Turns turns_;
  // The GIL guards these. Of the inputs, only the shapes are still valid.
  std::optional<size_t> latest_signature_;
  std::vector<weft_model_input> latest_inputs_;
};

PyObject* exception_type(weft_status status) {
  switch (status) {
    case WEFT_INVALID_ARGUMENT:
    case WEFT_INVALID_DATA: return PyExc_ValueError;
    case WEFT_UNSUPPORTED: return PyExc_NotImplementedError;
    case WEFT_OUT_OF_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
  }
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const client::Error& error) {
    PyErr_SetObject(exception_type(error.status), text_of(error.what()).ptr());
  }
}

void define_module(nb::module_& module) {
  import_numpy();
  nb::set_leak_warnings(false);  // A daemon thread may hold a model when Python exits.
  nb::register_exception_translator(translate_error);
  prepare_for_forks(nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident")));

  module.attr("version") = weft_version();
  nb::class_<Model>(module, "Model")
      .def(nb::init<nb::bytes, bool, size_t, const std::optional<nb::bytes>&, bool, bool, const std::string&, bool>(),
           nb::arg("source"), nb::arg("is_path"), nb::arg("threads"), nb::arg("cache").none(), nb::arg("check_sizes"),
           nb::arg("fp16"), nb::arg("precision"), nb::arg("profile"))
      .def("signatures", &Model::signatures)
      .def("metadata", &Model::metadata)
      .def("run", &Model::run, nb::arg("signature"), nb::arg("inputs"), nb::arg("into").none())
      .def("latest_call", &Model::latest_call)
      .def("reset", &Model::reset)
      .def("unsupported", &Model::unsupported)
      .def("steps", &Model::steps);
}

}  // namespace
}  // namespace weft::python

NB_MODULE(_core, module) { weft::python::define_module(module); }
