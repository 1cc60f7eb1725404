// Runs a network that was built through weft.h, for the demo and the benchmarks.
#pragma once

#include <memory>
#include <vector>

#include "cli/array.h"
#include "cli/engine.h"

namespace weft::cli {

struct Network {
  std::shared_ptr<const weft_subgraph> subgraph;  // Keeps its constants alive too.
  std::vector<Port> inputs, outputs;
  std::vector<weft_id> input_ids, output_ids;
};

// A runtime with its threads, on seeded inputs of the declared shapes.
class SubgraphEngine : public Engine {
 public:
  SubgraphEngine(const Network& network, const EngineOptions& options);

  void invoke() override;
  Plan plan() override;
  const std::vector<Array>& outputs() const { return outputs_; }

 private:
  std::vector<Array> inputs_, outputs_;
  std::vector<weft_operator_profile> operators_;
  std::unique_ptr<weft_runtime, void (*)(weft_runtime*)> runtime_{nullptr, weft_delete_runtime};
};

}  // namespace weft::cli
