#pragma once

#include "subgraph/executor.h"

namespace weft {

// A model, a plan for the present shapes, and the memory that the plan runs on.
class Runtime {
 public:
  static Result<Runtime> create(const Graph& graph, const weft_runtime_options& options);

  Status reshape_input(weft_id id, const Shape& shape);
  Status reshape();
  Result<Shape> shape_of(weft_id id) const;
  Status setup(std::span<const weft_binding> bindings);
  Status invoke();

  weft_runtime_info info() const;
  Result<weft_operator_profile> profile(size_t index) const;

 private:
  Runtime(std::shared_ptr<const Model> model, const weft_runtime_options& options);
  const std::vector<External>& externals() const { return model_->graph.externals; }
  Result<size_t> find_external(weft_id id) const;
  bool planned() const { return plan_ && wanted_shapes_ == planned_shapes_; }
  Status require_plan() const;

  std::shared_ptr<const Model> model_;
  pthreadpool* pool_;
  size_t threads_;
  bool profile_;

  std::vector<Shape> wanted_shapes_, planned_shapes_;  // By external; those of inputs count.
  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Executor> executor_;
  Buffer workspace_;
  std::vector<std::byte*> bases_;  // By Address::base.
};

}  // namespace weft
