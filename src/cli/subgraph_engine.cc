#include "cli/subgraph_engine.h"

#include "cli/inputs.h"
#include "cli/text.h"
#include "weft_threads.h"

namespace weft::cli {

SubgraphEngine::SubgraphEngine(const Network& network, const EngineOptions& options)
    : inputs_(sample_inputs(network.inputs)) {
  const weft_threads_options wanted{.thread_count = options.thread_count()};
  weft_threads* pool = nullptr;
  check(weft_create_threads(&wanted, &pool));
  const std::unique_ptr<weft_threads, void (*)(weft_threads*)> threads(pool, weft_delete_threads);
  weft_runtime_options settings = options.runtime_options();
  settings.scheduler = weft_get_scheduler(pool);
  weft_runtime* runtime = nullptr;
  check(weft_create_runtime(network.subgraph.get(), &settings, &runtime));
  runtime_.reset(runtime);

  std::vector<weft_binding> bindings;
  for (size_t i = 0; i < inputs_.size(); ++i) bindings.push_back({network.input_ids[i], inputs_[i].bytes.data()});
  for (const Port& port : network.outputs) outputs_.push_back(Array::zeros(port.element, port.shape));
  for (size_t i = 0; i < outputs_.size(); ++i) bindings.push_back({network.output_ids[i], outputs_[i].bytes.data()});
  check(weft_reshape_runtime(runtime));
  check(weft_setup_runtime(runtime, bindings.size(), bindings.data()));
}

void SubgraphEngine::invoke() { check(weft_invoke_runtime(runtime_.get())); }

Plan SubgraphEngine::plan() {
  weft_runtime_info totals;
  check(weft_get_runtime_info(runtime_.get(), &totals));
  operators_.resize(totals.operator_count);
  for (size_t i = 0; i < operators_.size(); ++i) check(weft_get_operator_profile(runtime_.get(), i, &operators_[i]));
  return {totals, operators_};
}

}  // namespace weft::cli
