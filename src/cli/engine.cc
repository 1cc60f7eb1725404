#include "cli/engine.h"

#include "cli/text.h"

namespace weft::cli {

Engine::Engine(const Network& network, const EngineOptions& options) : network_(network) {
  const weft_threads_options wanted{.thread_count = options.threads};
  weft_threads* created = nullptr;
  check(weft_create_threads(&wanted, &created));
  const std::unique_ptr<weft_threads, void (*)(weft_threads*)> threads(created, weft_delete_threads);
  const weft_runtime_options settings{.max_isa = options.isa.empty() ? nullptr : options.isa.c_str(),
                                      .disabled_optimizations = options.disabled_optimizations,
                                      .profile = options.profile,
                                      .scheduler = weft_get_scheduler(threads.get()),
                                      .fp16_arithmetic = options.fp16_arithmetic};
  weft_runtime* runtime = nullptr;
  check(weft_create_runtime(network.subgraph.get(), &settings, &runtime));
  runtime_.reset(runtime);
}

void Engine::set_inputs(std::vector<Array> inputs) {
  inputs_ = std::move(inputs);
  std::vector<weft_binding> bindings;
  std::string found, declared;
  for (size_t i = 0; i < network_.inputs.size(); ++i) {
    check(weft_reshape_input(runtime_.get(), network_.input_ids[i], &inputs_[i].shape));
    bindings.push_back({network_.input_ids[i], inputs_[i].bytes.data()});
    found += " " + shape_text(inputs_[i].shape);
    declared += " " + shape_text(network_.inputs[i].shape);
  }
  about("the model declares" + declared + " and cannot run on" + found,
        [&] { check(weft_reshape_runtime(runtime_.get())); });
  outputs_.assign(network_.outputs.size(), {});
  for (size_t i = 0; i < network_.outputs.size(); ++i) {
    weft_shape shape;
    check(weft_get_runtime_shape(runtime_.get(), network_.output_ids[i], &shape));
    outputs_[i] = Array::zeros(network_.outputs[i].element, shape);
    bindings.push_back({network_.output_ids[i], outputs_[i].bytes.data()});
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
