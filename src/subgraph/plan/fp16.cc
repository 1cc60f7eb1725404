#include "subgraph/plan/fp16.h"

#include <algorithm>
#include <utility>

#include "operators/elementwise/conversion.h"
#include "operators/elementwise/elementwise.h"
#include "subgraph/graph/fusion.h"
#include "subgraph/graph/lowering.h"
#include "subgraph/kinds/elementwise.h"
#include "subgraph/kinds/fp16_range.h"
#include "ukernels/binary.h"
#include "ukernels/fp16.h"
#include "ukernels/unary.h"

namespace weft {
namespace {

bool has_fp16_weights(const Node& node) { return node.packed && node.packed->is_fp16(); }

// The same function by an fp16 kernel, if there is one.
std::optional<ElementwiseFunction> fp16_function(const ElementwiseFunction& function, const Kernels& kernels) {
  const Fp16Kernels& fp16 = kernels.fp16;
  const std::pair<ElementwiseKernel, ElementwiseKernel> twins[] = {{kernels.binary.add, fp16.add},
                                                                   {kernels.binary.subtract, fp16.subtract},
                                                                   {kernels.binary.multiply, fp16.multiply},
                                                                   {kernels.binary.prelu, fp16.prelu},
                                                                   {kernels.unary.clamp, fp16.clamp},
                                                                   {kernels.unary.leaky_relu, fp16.leaky_relu},
                                                                   {kernels.unary.hard_swish, fp16.hard_swish}};
  for (const auto& [wide, narrow] : twins) {
    if (function.kernel == wide) {
      return ElementwiseFunction{narrow, function.params, function.name + " fp16", function.cycles_per_element / 2};
    }
  }
  return std::nullopt;
}

// An epilogue works in place, so a stage without an fp16 kernel widens and narrows each piece.
std::shared_ptr<const Fusion> fp16_epilogue(Fusion fusion, const Kernels& kernels) {
  fusion.result.type = WEFT_F16;
  for (EpilogueStage& stage : fusion.stages) {
    stage.residual_bounds.reset();
    const std::vector inputs(stage.input ? 2 : 1, widening_stage(fusion.result, kernels));
    stage.function =
        fp16_function(stage.function, kernels)
            .value_or(staged_function(inputs, stage.function, narrowing_stage(fusion.result, {}, kernels)));
  }
  return std::make_shared<const Fusion>(std::move(fusion));
}

void lower_in_fp16(const NodeView& node, Lowering& lowering) {
  if (node.node.packed) return kind_of(node.params.op)->lower(node, lowering);
  std::vector<TensorInfo> inputs;
  for (size_t i = 0; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  lowering.add(make_elementwise(*node.node.fusion->function, inputs, node.output()), node);
}

const NodeKind kFp16Kind = {.takes_halves = true, .takes_pixel_strides = true, .lower = lower_in_fp16};

// A value of another float type gets a twin in fp16. One that is computed as its twin is converted only on demand.
class Fp16Pass {
 public:
  Fp16Pass(Graph& graph, const Target& target) : graph_(graph), target_(target), twins_(graph.values.size()) {}

  Schedule run(const Schedule& given) {
    for (Node& node : copy_nodes(given)) {
      // Inference has computed some nodes already.
      if (graph_.values[node.outputs[0]].data) continue;
      if (choose_fp16(node)) {
        add_in_fp16(std::move(node));
        continue;
      }
      for (const ValueId id : node.inputs) {
        if (id != kNoValue && std::exchange(twins_[id].is_only_copy, false)) add_conversion(twins_[id].id, id, node);
      }
      nodes_.push_back(std::move(node));
    }
    return share_nodes(std::move(nodes_));
  }

 private:
  struct Twin {
    ValueId id = kNoValue;
    bool is_only_copy = false;
  };

  // Gives the node its fp16 functions, if it is to compute in fp16.
  bool choose_fp16(Node& node) const {
    const Kernels& kernels = *target_.kernels;
    if (has_fp16_weights(node)) {
      if (node.fusion) node.fusion = fp16_epilogue(*node.fusion, kernels);
      return true;
    }
    // Converting an operand just for an elementwise node would cost more than fp16 saves.
    const auto is_at_hand = [&](ValueId id) {
      const Value& value = graph_.values[id];
      return value.data ? fits_fp16(value) : value.type == WEFT_F16 || twins_[id].id != kNoValue;
    };
    if ((node.kind != &kUnaryKind && node.kind != &kBinaryKind) || !std::ranges::all_of(node.inputs, is_at_hand)) {
      return false;
    }
    const NodeView view(graph_, node);
    Fusion fusion = node.fusion ? *node.fusion : Fusion{};
    fusion.function =
        fp16_function((node.kind == &kUnaryKind ? unary_function : binary_function)(view, kernels), kernels);
    if (fusion.function) node.fusion = std::make_shared<const Fusion>(fusion);
    return fusion.function.has_value();
  }

  void add_in_fp16(Node node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != kNoValue && !node.is_packed(i)) node.inputs[i] = narrowed(node.inputs[i], node);
    }
    const ValueId output = node.outputs[0];
    const bool as_twin = graph_.values[output].type != WEFT_F16;
    if (as_twin) node.outputs[0] = add_twin(output);
    node.kind = &kFp16Kind;
    nodes_.push_back(node);
    if (!as_twin) return;
    if (graph_.values[output].is_external()) return add_conversion(node.outputs[0], output, node);
    twins_[output].is_only_copy = true;
  }

  ValueId narrowed(ValueId id, const Node& reader) {
    const Value& value = graph_.values[id];
    if (value.type == WEFT_F16) return id;
    if (twins_[id].id != kNoValue) return twins_[id].id;
    const ValueId twin_id = add_twin(id);
    if (!value.data) {
      add_conversion(id, twin_id, reader);
      return twin_id;
    }
    Value& twin = graph_.values[twin_id];
    twin.storage = target_.allocator.allocate(twin.bytes());
    twin.data = twin.storage.data();
    conversion_function(WEFT_OP_CONVERT, value, twin, {},
                        *target_.kernels)({1, value.shape.elements(), {{value.data}}, twin.storage.data()});
    return twin_id;
  }

  ValueId add_twin(ValueId id) {
    const ValueId twin = graph_.add_value(Value{{WEFT_F16, graph_.values[id].shape}});
    // External buffers may overlap, so each reader must look at the buffer itself.
    if (!graph_.values[id].is_external()) twins_[id].id = twin;
    return twin;
  }

  void add_conversion(ValueId from, ValueId to, const Node& cause) {
    nodes_.push_back({.kind = &kConvertKind,
                      .inputs = {from},
                      .outputs = {to},
                      .index = cause.index,
                      .epoch = cause.epoch,
                      .params = {.op = WEFT_OP_CONVERT}});
  }

  Graph& graph_;
  const Target& target_;
  std::vector<Twin> twins_;
  std::vector<Node> nodes_;
};

}  // namespace

void compute_in_fp16(Graph& graph, Schedule& nodes, const Target& target) {
  if (kMayHaveFp16 && target.fp16_arithmetic) nodes = Fp16Pass(graph, target).run(nodes);
}

}  // namespace weft
