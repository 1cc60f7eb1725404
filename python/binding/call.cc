#include "binding/call.h"

#include <algorithm>

#include "client/error.h"
#include "client/sizes.h"

namespace weft::python {
namespace {

using client::Error;

std::vector<nb::str> names_of(const std::vector<client::Port>& ports) {
  std::vector<nb::str> names;
  names.reserve(ports.size());
  for (const client::Port& port : ports) names.push_back(text_of(port.name));
  return names;
}

// Null if the dict lacks the name.
nb::handle entry_of(nb::handle dict, nb::handle name) {
  PyObject* value = PyDict_GetItemWithError(dict.ptr(), name.ptr());
  if (!value && PyErr_Occurred()) throw nb::python_error();
  return value;
}

void refuse_unknown_names(nb::handle dict, const std::vector<nb::str>& names, const std::vector<client::Port>& ports,
                          const char* role) {
  for (const nb::handle key : nb::borrow<nb::dict>(dict).keys()) {
    if (std::ranges::any_of(names, [&](const nb::str& name) { return name.equal(key); })) continue;
    throw Error(client::format("the model has no %s %s; it has ", role, nb::repr(key).c_str()) + port_list(ports));
  }
}

}  // namespace

nb::str text_of(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
  if (!text) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

NamedSignature::NamedSignature(const client::Signature& signature)
    : signature(signature), input_names(names_of(signature.inputs)), output_names(names_of(signature.outputs)) {}

Call::Call(const NamedSignature& named, nb::handle inputs, nb::handle into)
    : named_(named), outputs_(named.output_names.size()), output_views_(outputs_.size()) {
  check_types(named.signature.inputs);
  check_types(named.signature.outputs);
  read_inputs(inputs);
  if (!into.is_none()) read_targets(into);
  if (has_targets_) bind_targets_that_are_inputs();
}

void Call::add_input(nb::handle value) {
  const DenseArray& array = inputs_.emplace_back(input_array(value, named_.signature.inputs[inputs_.size()]));
  input_views_.push_back({array.shape, array.data});
}

void Call::read_inputs(nb::handle inputs) {
  const std::vector<client::Port>& ports = named_.signature.inputs;
  inputs_.reserve(ports.size());
  input_views_.reserve(ports.size());
  if (!PyDict_Check(inputs.ptr())) {
    const nb::tuple values(inputs);
    if (values.size() != ports.size()) {
      throw Error(client::format("got %zu inputs, but the model takes %zu: ", values.size(), ports.size()) +
                  port_list(ports));
    }
    for (const nb::handle value : values) add_input(value);
    return;
  }
  if (nb::len(inputs) != ports.size()) refuse_unknown_names(inputs, named_.input_names, ports, "input");
  for (size_t i = 0; i < ports.size(); ++i) {
    const nb::handle value = entry_of(inputs, named_.input_names[i]);
    if (!value.is_valid()) {
      refuse_unknown_names(inputs, named_.input_names, ports, "input");
      throw Error("the input '" + ports[i].name + "' is missing; it is " + ports[i].description());
    }
    add_input(value);
  }
}

void Call::read_targets(nb::handle into) {
  if (!PyDict_Check(into.ptr())) throw nb::type_error("`into` must be a dict from outputs' names to arrays");
  const std::vector<client::Port>& ports = named_.signature.outputs;
  size_t found = 0;
  for (size_t i = 0; i < ports.size(); ++i) {
    const nb::handle value = entry_of(into, named_.output_names[i]);
    if (!value.is_valid()) continue;
    outputs_[i].target = output_array(value, ports[i]);
    ++found;
  }
  if (found != nb::len(into)) refuse_unknown_names(into, named_.output_names, ports, "output");
  has_targets_ = found != 0;
}

// The library must know from the start which outputs lie on inputs. Other targets wait for `provide`, which sees their
// shape before anything is written. Any other overlap has no defined result.
void Call::bind_targets_that_are_inputs() {
  struct Extent {
    uintptr_t start, end;
    bool is_output;
    size_t index;
    auto operator<=>(const Extent&) const = default;
  };
  std::vector<Extent> extents;
  extents.reserve(inputs_.size() + outputs_.size());
  const auto add = [&](const DenseArray& array, bool is_output, size_t index) {
    const auto start = reinterpret_cast<uintptr_t>(array.data);
    if (array.bytes != 0) extents.push_back({start, start + array.bytes, is_output, index});
  };
  for (size_t i = 0; i < inputs_.size(); ++i) add(inputs_[i], false, i);
  for (size_t i = 0; i < outputs_.size(); ++i) add(outputs_[i].target, true, i);
  std::sort(extents.begin(), extents.end());

  for (auto first = extents.begin(); first != extents.end(); ++first) {
    for (auto second = first + 1; second != extents.end() && second->start < first->end; ++second) {
      if (!first->is_output && !second->is_output) continue;
      const size_t output = second->is_output ? second->index : first->index;
      if (first->start != second->start || first->is_output == second->is_output) {
        throw Error("the array for the output '" + named_.signature.outputs[output].name +
                    "' overlaps another; it may only start where an input does");
      }
      output_views_[output].data = outputs_[output].target.data;
      output_views_[output].capacity = outputs_[output].target.bytes;
    }
  }
}

void Call::check_target(size_t output, const weft_shape& shape) const {
  const weft_shape& found = outputs_[output].target.shape;
  if (client::same_shape(found, shape)) return;
  throw Error("the output '" + named_.signature.outputs[output].name + "' is " + client::shape_text(shape) +
              ", but its array in `into` is " + client::shape_text(found));
}

weft_status Call::provide(void* context, size_t output, const weft_shape* shape, size_t bytes, void** data) noexcept {
  Call& call = *static_cast<Call*>(context);
  Output& result = call.outputs_[output];
  if (!result.target.owner.is_valid()) {
    result.block = call.spares_->take(bytes);
    *data = result.block.get();
    return result.block ? WEFT_OK : WEFT_OUT_OF_MEMORY;
  }
  try {
    call.check_target(output, *shape);
  } catch (...) {
    call.refusal_ = std::current_exception();
    return WEFT_INVALID_ARGUMENT;
  }
  *data = result.target.data;
  return WEFT_OK;
}

void Call::run(client::Model& model, SpareBlocks& spares) {
  spares_ = &spares;
  spares.begin_run();
  try {
    model.run(named_.signature, {.signature = named_.signature.index,
                                 .input_count = input_views_.size(),
                                 .inputs = input_views_.data(),
                                 .output_count = output_views_.size(),
                                 .outputs = output_views_.data(),
                                 .provide = provide,
                                 .context = this});
  } catch (const Error&) {
    if (refusal_) std::rethrow_exception(refusal_);
    throw;
  }
}

nb::dict Call::take_results() {
  nb::dict results;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    const weft_shape& shape = output_views_[i].shape;
    if (output.target.owner.is_valid()) {
      check_target(i, shape);
      results[named_.output_names[i]] = output.target.owner;
    } else {
      results[named_.output_names[i]] =
          adopt_block(std::move(output.block), shape, named_.signature.outputs[i].element);
    }
  }
  return results;
}

}  // namespace weft::python
