#include "cli/engine.h"

#include "cli/text.h"

namespace weft::cli {

Engine::Engine(const Network& network, const EngineOptions& options)
    : input_ports_(network.inputs), output_ports_(network.outputs) {
  if (options.threads > 1) {
    pool_.reset(pthreadpool_create(options.threads));
    if (!pool_) throw Error(format("cannot start %zu threads", options.threads));
  }
  const weft_runtime_options settings{.threadpool = pool_.get(),
                                      .max_isa = options.isa.empty() ? nullptr : options.isa.c_str(),
                                      .disabled_optimizations = options.disabled_optimizations,
                                      .profile = options.profile,
                                      .fp16_arithmetic = options.fp16_arithmetic};
  weft_runtime* runtime = nullptr;
  check(weft_create_runtime(network.subgraph.get(), &settings, &runtime));
  runtime_.reset(runtime);
}

void Engine::set_inputs(std::vector<Array> inputs) {
  inputs_ = std::move(inputs);
  std::vector<weft_binding> bindings;
  std::string found, declared;
  for (size_t i = 0; i < input_ports_.size(); ++i) {
    check(weft_reshape_input(runtime_.get(), input_ports_[i].id, &inputs_[i].shape));
    bindings.push_back({input_ports_[i].id, inputs_[i].bytes.data()});
    found += " " + shape_text(inputs_[i].shape);
    declared += " " + shape_text(input_ports_[i].shape);
  }
  about("the model declares" + declared + " and cannot run on" + found,
        [&] { check(weft_reshape_runtime(runtime_.get())); });
  outputs_.assign(output_ports_.size(), {});
  for (size_t i = 0; i < output_ports_.size(); ++i) {
    weft_shape shape;
    check(weft_get_runtime_shape(runtime_.get(), output_ports_[i].id, &shape));
    outputs_[i] = Array::zeros(element_of(output_ports_[i].type), shape);
    bindings.push_back({output_ports_[i].id, outputs_[i].bytes.data()});
  }
  check(weft_setup_runtime(runtime_.get(), bindings.size(), bindings.data()));
}

void Engine::invoke() { check(weft_invoke_runtime(runtime_.get())); }

weft_runtime_info Engine::info() const {
  weft_runtime_info info;
  check(weft_get_runtime_info(runtime_.get(), &info));
  return info;
}

std::vector<weft_operator_profile> Engine::operators() const {
  std::vector<weft_operator_profile> operators(info().operator_count);
  for (size_t i = 0; i < operators.size(); ++i) check(weft_get_operator_profile(runtime_.get(), i, &operators[i]));
  return operators;
}

}  // namespace weft::cli
