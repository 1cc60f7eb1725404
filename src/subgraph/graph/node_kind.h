// What an operation must supply to take part in a graph: its checks, its shapes and its lowering to operators. The
// kinds themselves are in subgraph/kinds.
#pragma once

#include <functional>
#include <span>

#include "base/machine.h"
#include "subgraph/graph/graph.h"
#include "subgraph/graph/permutation.h"
#include "ukernels/kernels.h"
#include "weights/digest.h"

namespace weft {

class Lowering;

// What is fixed when a runtime is created.
struct Target {
  const Kernels* kernels;
  Allocator allocator;
  uint32_t disabled_optimizations = 0;
  bool fp16_arithmetic = false;                    // The caller allows it, and the processor and the level have it.
  weft_precision precision = WEFT_PRECISION_FP32;  // Another only if the level has kernels for it.
  Machine machine = host_machine();

  bool allows(uint32_t optimization) const { return !(disabled_optimizations & optimization); }
};

struct Packing {
  std::shared_ptr<const PackedWeights> weights;
  unsigned inputs = 0;         // As bits: those that are not needed again.
  bool follows_shape = false;  // Another shape of the first input might be served better by another layout.
};

// What a kind's `pack` gets its weights from. Constants are loaded and folded only when something is not in the store,
// so their `data` may be read in the callbacks alone. `inputs` names, as bits, those that a callback reads.
class Packer {
 public:
  // The block that `fill` writes. `recipe` is a digest of all that decides its bytes, apart from those inputs.
  virtual Buffer pack(unsigned inputs, const Digest& recipe, size_t bytes,
                      const std::function<void(std::byte*)>& fill) = 0;
  // A number that a choice of layout depends on. It is stored too, so that the choice needs no data either.
  virtual int64_t measure(unsigned inputs, const Digest& recipe, const std::function<int64_t()>& find) = 0;

  const Target& target;
  bool can_repack = false;        // It will be asked again at each reshape, if its packing follows the shape.
  bool filter_is_shared = false;  // Other nodes pack input 1 too.

 protected:
  explicit Packer(const Target& target) : target(target) {}
  ~Packer() = default;
};

constexpr size_t kAnyCount = SIZE_MAX;

// Everything about a family of operations, defined in one file of kinds/. `check` and `infer` are the only validation
// there is, so `pack` and `lower` can fail only by running out of memory.
struct NodeKind {
  struct Count {
    size_t min = 1, max = 1;
  };
  Count inputs, outputs;  // Inputs past `min` may be left out, unless `max` is kAnyCount.

  bool takes_bounds = false;
  // Lowering sends operands through temporaries to spare a kind the cases that it does not claim here.
  bool takes_halves = false;         // Otherwise `lower` sees fp32 in place of 16-bit floats.
  bool takes_pixel_strides = false;  // Otherwise `lower` sees dense tensors.
  bool overwrites_inputs = false;    // An output may be the same external tensor as an input.

  // Types and parameters. Shapes may be unknown, except those of constants.
  Status (*check)(const NodeView& node) = nullptr;
  // The outputs' shapes, for a node that passed `check` and whose inputs' shapes are known.
  Status (*infer)(const NodeView& node, std::span<Shape> outputs) = nullptr;
  // Optional. Runs at create, on constant inputs past the first. Other shapes are hints, and may be unknown.
  // Input 1 may have a filter's encoding.
  Packing (*pack)(const NodeView& node, Packer& packer) = nullptr;
  // Adds operators. Not called when all outputs are empty.
  void (*lower)(const NodeView& node, Lowering& lowering) = nullptr;
  // Optional. Says how a transpose passes through the node, or returns false if it cannot.
  bool (*permute)(const NodeView& node, TransposeMove& move) = nullptr;
};

// Null for a number that names no operation.
const NodeKind* kind_of(weft_op op);

}  // namespace weft
