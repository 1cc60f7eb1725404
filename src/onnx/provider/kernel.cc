#include "onnx/provider/kernel.h"

#include "onnx/network.h"
#include "onnx/provider/calls.h"
#include "onnx/provider/describe.h"
#include "onnx/tensors.h"

namespace weft::onnx {
namespace {

const host::Value& host_input(const host::KernelContext& context, size_t place) {
  const host::Value* value = nullptr;
  require_ort(ort().KernelContext_GetInput(&context, place, &value));
  if (!value) model::refuse("input ", place, " of a part has no value");
  return *value;
}

weft_model_input describe_input(const host::Value& value) {
  int type = 0;
  const int64_t* dims = nullptr;
  weft_model_input input{.data = ask(ort().GetTensorData, &value)};
  require_ort(ort().GetTensorElementTypeAndShapeDataReference(&value, &type, &dims, &input.shape.rank));
  if (input.shape.rank > WEFT_MAX_RANK) {
    model::refuse("an input has ", input.shape.rank, " dimensions, and the limit is ", WEFT_MAX_RANK);
  }
  std::copy_n(dims, input.shape.rank, input.shape.dims);
  return input;
}

weft_status provide_output(void* context, size_t output, const weft_shape* shape, size_t /*bytes*/, void** data) {
  return model::entry_point(nullptr, [&] {
    int64_t dims[WEFT_MAX_RANK];
    std::copy_n(shape->dims, shape->rank, dims);
    host::Value* value = nullptr;
    auto* kernel_context = static_cast<host::KernelContext*>(context);
    require_ort(ort().KernelContext_GetOutput(kernel_context, output, dims, shape->rank, &value));
    *data = ask(ort().GetTensorMutableData, value);
  });
}

// The host would misread the bytes otherwise.
void check_ports(const std::vector<ValueInfo>& values, const std::vector<model::Port>& ports) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i >= ports.size() || !ports[i].supported || ports[i].type.encoding.type != element_type(values[i].type)) {
      model::refuse("the type of ", model::quoted_name(values[i].name), " is not supported");
    }
  }
}

}  // namespace

Kernel::Kernel(Lanes& lanes, const host::Graph& graph, const host::Node& fused)
    : ComputeInfo{.ort_version_supported = host::kApiVersion,
                  .CreateState = [](ComputeInfo* self, host::ComputeContext*, void** state) -> host::Status* {
                    *state = self;
                    return nullptr;
                  },
                  .Compute =
                      [](ComputeInfo* self, void*, host::KernelContext* context) {
                        return callback([&] { static_cast<Kernel*>(self)->compute(*context); });
                      },
                  .ReleaseState = [](ComputeInfo*, void*) {}},
      lanes_(lanes) {
  std::map<std::string, size_t> places;
  size_t count = 0;
  for (const std::string& name : input_names(fused)) places[name] = count++;
  const auto keeping = [&](const std::string& name) {
    return places.contains(name) ? Keeping::kLeaveEmpty : Keeping::kCopy;
  };
  source_ = describe(graph, keeping, Keeping::kCopy).model;

  Graph& part = source_.graphs[0];
  for (size_t i = 0; i < part.initializers.size(); ++i) {
    const auto place = places.find(part.initializers[i].name);
    if (place != places.end() && part.initializers[i].type != DataType::kString) awaited_constants_[i] = place->second;
  }
  // Shapes that a file declares for its inner values are often wrong, and the host does not hold a run to them.
  for (ValueInfo& input : part.inputs) {
    if (!places.contains(input.name)) model::refuse("the host does not pass ", model::quoted_name(input.name), " on");
    input_places_.push_back(places[input.name]);
    input.dims.reset();
  }
  std::map<std::string, DataType> types;
  for (const ValueInfo& value : part.value_infos) types[value.name] = value.type;
  part.outputs.clear();
  for (const std::string& name : output_names(fused)) part.outputs.push_back({name, types[name]});
}

void Kernel::make_network_once(const host::KernelContext& context) {
  const std::scoped_lock lock(mutex_);
  if (network_) return;
  Model source = source_;
  for (const auto& [index, place] : awaited_constants_) {
    source.graphs[0].initializers[index].data = bytes_of(host_input(context, place));
    source.sources.push_back(source.graphs[0].initializers[index].data);
  }
  std::shared_ptr<const model::Network> network = make_network(std::move(source));
  check_ports(source_.graphs[0].inputs, network->signatures[0].inputs);
  check_ports(source_.graphs[0].outputs, network->signatures[0].outputs);
  // With a cache, the lanes share its file instead.
  if (lanes_.options().cache_folder.empty()) {
    weft_weights* weights = nullptr;
    model::require(weft_create_weights(nullptr, &weights));
    weights_.reset(weights);
  }
  network_ = std::move(network);
  source_ = {};
}

Lane::Instance Kernel::make_instance(Lane& lane) {
  make_network_once(*lane.context);
  weft_model_options options = lanes_.options_for(lane);
  options.runtime.weights = weights_.get();
  return {model::make_model(network_, options), std::vector<weft_model_input>(input_places_.size()),
          std::vector<weft_model_output>(network_->signatures[0].outputs.size())};
}

void Kernel::compute(host::KernelContext& context) {
  const Lanes::Lease lane = lanes_.take(context);
  Lane::Instance& instance = lane->instances[this];
  if (!instance.model) instance = make_instance(*lane);
  for (size_t i = 0; i < input_places_.size(); ++i) {
    instance.inputs[i] = describe_input(host_input(context, input_places_[i]));
  }
  const weft_model_call call{.input_count = instance.inputs.size(),
                             .inputs = instance.inputs.data(),
                             .output_count = instance.outputs.size(),
                             .outputs = instance.outputs.data(),
                             .provide = provide_output,
                             .context = &context};
  model::require(weft_run_model(instance.model.get(), &call));
}

}  // namespace weft::onnx
