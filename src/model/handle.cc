#include "model/handle.h"

namespace weft::model {
namespace {

weft_model_port describe_port(const Port& port) {
  weft_model_port described{.name = port.name.c_str(),
                            .type_name = port.type_name.c_str(),
                            .supported = port.supported,
                            .type = port.type.encoding.type,
                            .quantization = port.type.encoding.quantization,
                            .shape = port.type.shape,
                            .open_axes = port.type.open_axes};
  for (size_t axis = 0; axis < WEFT_MAX_RANK; ++axis) {
    described.axis_names[axis] = axis < port.axis_names.size() ? port.axis_names[axis].c_str() : "";
  }
  return described;
}

void check_input_shape(const Port& port, const weft_shape& shape, bool unchecked_sizes) {
  size_t bytes = 0;
  if (weft_get_byte_size(port.type.encoding.type, &shape, &bytes) != WEFT_OK) {
    invalid("the shape of the input ", quoted_name(port.name), " is past the limits of rank or size");
  }
  const weft_shape& declared = port.type.shape;
  if (unchecked_sizes || !port.strict || declared.rank == WEFT_UNKNOWN_RANK) return;
  const auto fail = [&](const std::string& wanted) {
    invalid("the input ", quoted_name(port.name), " has shape ", shape, ", but the model fixes its ", wanted);
  };
  if (shape.rank != declared.rank) fail(sentence("rank at ", declared.rank));
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    const bool open = port.type.open_axes >> axis & 1;
    if (!open && shape.dims[axis] != declared.dims[axis]) fail(sentence("axis ", axis, " at ", declared.dims[axis]));
  }
}

void check_buffer(const char* role, const Port& port, const void* data) {
  const weft_type type = port.type.encoding.type;
  // Every width divides this one.
  if (reinterpret_cast<uintptr_t>(data) % sizeof(int64_t) == 0) return;
  if (reinterpret_cast<uintptr_t>(data) % byte_size(type, {}) == 0) return;
  invalid("the buffer of the ", role, " ", quoted_name(port.name), " is not aligned for ", type);
}

}  // namespace

Description::Description(const Network& network) {
  for (const Signature& signature : network.signatures) {
    signatures_.push_back({signature.name.c_str(), signature.inputs.size(), describe(signature.inputs),
                           signature.outputs.size(), describe(signature.outputs)});
  }
  for (const Metadata& entry : network.metadata) {
    metadata_.push_back({entry.name.c_str(), entry.bytes.size(), entry.bytes.data()});
  }
  info_ = {.format = network.format.c_str(),
           .signature_count = signatures_.size(),
           .signatures = signatures_.data(),
           .metadata_count = metadata_.size(),
           .metadata = metadata_.data(),
           .variable_count = network.variables.size()};
  for (const Graph& graph : network.graphs) info_.operator_count += graph.operators.size();
}

const weft_model_port* Description::describe(const std::vector<Port>& ports) {
  std::vector<weft_model_port>& described = ports_.emplace_back(ports.size());
  std::ranges::transform(ports, described.begin(), describe_port);
  return described.data();
}

Resources::Resources(const Network& network, const weft_model_options& options, const ModelFiles* files)
    : options_(options.runtime) {
  if (options_.max_isa) {
    max_isa_ = options_.max_isa;
    options_.max_isa = max_isa_.c_str();
  }
  if (options.thread_count > 1 && !options_.threadpool && !options_.scheduler.launch) {
    const weft_threads_options wanted{options.thread_count, options_.spin_microseconds};
    weft_threads* threads = nullptr;
    require(weft_create_threads(&wanted, &threads));
    threads_.reset(threads);
    options_.scheduler = weft_get_scheduler(threads);
  }
  // An empty runtime finds a wrong option now, and not in the middle of the first run.
  weft_runtime* trial = nullptr;
  require(weft_create_runtime(Builder().finish({}).subgraph.get(), &options_, &trial));
  weft_delete_runtime(trial);
  if (!options_.workspace) {
    require(weft_create_workspace(&options_.allocator, &options_.workspace));
    workspace_.reset(options_.workspace);
  }
  if (options_.weights && options.cache_folder) invalid("the options name both a cache folder and a store of weights");
  if (options_.weights) return;
  WeightsCache& cache = cache_.emplace(options.cache_folder ? options.cache_folder : "", options_.allocator);
  options_.weights = cache.store();
  if (!cache.has_folder()) return;
  if (files) {
    files->load_cache(cache);
  } else if (!network.sources.empty()) {
    uint64_t key = 0;
    for (const Bytes source : network.sources) key = combine_keys(key, key_of_bytes(std::as_bytes(source)));
    cache.load("", key);
  }
}

void Resources::tidy_weights(size_t eviction_count) {
  if (!cache_) return;
  cache_->save();
  if (std::exchange(eviction_count_, eviction_count) != eviction_count) weft_trim_weights(cache_->store());
}

}  // namespace weft::model

using namespace weft::model;

weft_model::weft_model(std::shared_ptr<const Network> network, const weft_model_options& options,
                       const ModelFiles* files)
    : network_(std::move(network)),
      description_(*network_),
      resources_(*network_, options, files),
      interpreter_(*network_, resources_.options(), files ? files->mapped() : std::vector<Bytes>()),
      checked_(network_->signatures.size()),
      unchecked_sizes_(options.unchecked_sizes) {
  if (network_->signatures.empty()) damaged("it has no graph");
}

const std::vector<weft_model_unsupported>& weft_model::unsupported() {
  if (!refused_) refused_ = survey(*network_);
  unsupported_.reserve(refused_->size());
  for (const Refused& refused : std::span(*refused_).subspan(unsupported_.size())) {
    const Operator& op = network_->graphs[refused.graph].operators[refused.op];
    unsupported_.push_back({refused.graph, refused.op, op.name.c_str(), refused.reason.c_str()});
  }
  return unsupported_;
}

const Signature& weft_model::checked_signature(size_t index, size_t input_count, size_t output_count) {
  if (index >= checked_.size()) invalid("there is no signature ", index, "; the model has ", checked_.size());
  const Signature& signature = network_->signatures[index];
  if (input_count != signature.inputs.size()) {
    invalid("the model has ", signature.inputs.size(), " inputs, not ", input_count);
  }
  if (output_count != signature.outputs.size()) {
    invalid("the model has ", signature.outputs.size(), " outputs, not ", output_count);
  }
  if (checked_[index]) return signature;

  interpreter_.structure().of(signature);
  for (const auto& [role, ports] : {std::pair("input", &signature.inputs), std::pair("output", &signature.outputs)}) {
    for (const Port& port : *ports) {
      if (!port.supported) {
        refuse("the ", role, " ", quoted_name(port.name), " has the unsupported type ", port.type_name);
      }
    }
  }
  checked_[index] = true;
  return signature;
}

template <class Work>
void weft_model::with_interpreter(Work work) {
  if (busy_) throw Error(WEFT_INVALID_STATE, "the model is in the middle of a run");
  struct Busy {
    bool& flag;
    ~Busy() { flag = false; }
  } const busy{busy_ = true};
  work();
  resources_.tidy_weights(interpreter_.eviction_count());
}

void weft_model::prepare(size_t index, size_t input_count, const weft_shape* inputs, size_t output_count,
                         weft_shape* outputs) {
  if (index < checked_.size()) {
    if (!inputs) input_count = network_->signatures[index].inputs.size();
    if (!outputs) output_count = network_->signatures[index].outputs.size();
  }
  const Signature& signature = checked_signature(index, input_count, output_count);
  std::vector<weft_shape> shapes(input_count), results(output_count);
  for (size_t i = 0; i < input_count; ++i) {
    shapes[i] = inputs ? inputs[i] : signature.inputs[i].type.shape;
    if (shapes[i].rank != WEFT_UNKNOWN_RANK) check_input_shape(signature.inputs[i], shapes[i], unchecked_sizes_);
  }
  with_interpreter([&] { interpreter_.prepare(index, shapes, outputs ? results.data() : nullptr); });
  if (outputs) std::ranges::copy(results, outputs);
}

void weft_model::run(const weft_model_call& call) {
  const Signature& signature = checked_signature(call.signature, call.input_count, call.output_count);
  if (call.input_count != 0) require_pointer(call.inputs, "inputs");
  if (call.output_count != 0) require_pointer(call.outputs, "outputs");
  for (size_t i = 0; i < call.input_count; ++i) {
    const weft_model_input& input = call.inputs[i];
    check_input_shape(signature.inputs[i], input.shape, unchecked_sizes_);
    check_buffer("input", signature.inputs[i], input.data);
    if (!input.data && element_count(input.shape) != 0) {
      invalid("the input ", quoted_name(signature.inputs[i].name), " has no data");
    }
  }
  for (size_t i = 0; i < call.output_count; ++i) check_buffer("output", signature.outputs[i], call.outputs[i].data);
  with_interpreter([&] { interpreter_.run(call); });
}

void weft_model::reset() {
  with_interpreter([&] { interpreter_.reset(); });
}

weft_model_profile weft_model::profile() {
  weft_runtime_info totals{.isa = ""};
  operators_.clear();
  for (const std::shared_ptr<Segment>& segment : interpreter_.latest_segments()) {
    weft_runtime_info info{};
    require(weft_get_runtime_info(segment->runtime(), &info));
    totals.isa = info.isa;
    totals.thread_count = info.thread_count;
    totals.workspace_bytes = std::max(totals.workspace_bytes, info.workspace_bytes);
    totals.held_workspace_bytes = info.held_workspace_bytes;
    totals.table_bytes += info.table_bytes;
    for (size_t i = 0; i < info.operator_count; ++i) {
      require(weft_get_operator_profile(segment->runtime(), i, &operators_.emplace_back()));
    }
  }
  for (size_t i = 0; i < network_->variables.size(); ++i) {
    if (const Slot& variable = interpreter_.variable(i); variable.is_set()) totals.state_bytes += variable.bytes();
  }
  // Segments may share weights, which the store counts once.
  weft_weights_info store{};
  require(weft_get_weights_info(resources_.options().weights, &store));
  totals.weight_bytes = store.allocated_bytes + store.imported_bytes;
  totals.operator_count = operators_.size();
  return {totals, operators_.data(), interpreter_.latest_segments().size(), interpreter_.translation_count()};
}
