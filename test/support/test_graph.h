// A graph as plain data, which both the library and the reference can run.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "support/guarded_buffer.h"
#include "support/random.h"

namespace weft::test {

using SubgraphHandle = std::unique_ptr<weft_subgraph, decltype(&weft_delete_subgraph)>;
using RuntimeHandle = std::unique_ptr<weft_runtime, decltype(&weft_delete_runtime)>;

struct StatusError : std::runtime_error {
  explicit StatusError(weft_status status) : std::runtime_error(weft_last_error()), status(status) {}
  weft_status status;
};

// Throws a StatusError unless the call succeeded.
void require_ok(weft_status status);

// Whether a level, or the best one, multiplies 8-bit weights as 16 bits.
bool multiplies_shorts(const char* level);

// A graph with its input values, which both the library and the reference can run.
struct TestGraph {
  struct Entry {
    Tensor tensor;
    weft_role role;
  };
  struct Operation {
    weft_node node;
    std::vector<weft_id> inputs, outputs;
  };

  weft_id define(Tensor tensor, weft_role role);
  weft_id input(Tensor tensor) { return define(std::move(tensor), WEFT_INPUT); }
  weft_id constant(Tensor tensor) { return define(std::move(tensor), WEFT_CONSTANT); }
  // Makes an internal tensor an output.
  weft_id output(weft_id id);

  // Adds a node with one new, internal output: of this type and quantisation, or else of its first input's.
  weft_id add(const weft_node& node, const std::vector<weft_id>& inputs, const Tensor& encoding);
  weft_id add(const weft_node& node, const std::vector<weft_id>& inputs);

  // Every tensor's final value, by id, according to the reference, for this level or else the best.
  std::vector<Tensor> reference_values(const char* level = nullptr) const;
  // The outputs alone, in the order of their ids. All results below have this form.
  std::vector<Tensor> reference_outputs(const char* level = nullptr) const;

  std::vector<Entry> tensors;
  std::vector<Operation> operations;
  uint32_t exclusive_bits = 0;  // By id, modulo 32: the tensors that are declared exclusive.
};

// A TestGraph recorded through the C API, with its constants against no-access pages.
struct DefinedGraph {
  explicit DefinedGraph(const TestGraph& graph, Guard guard = Guard::kAfter);

  SubgraphHandle subgraph{nullptr, weft_delete_subgraph};
  std::vector<GuardedBuffer> constants;
  weft_status status = WEFT_OK;  // Of the first call that failed.
};

// The subgraph and its constants are gone by the time this returns.
RuntimeHandle create_runtime(const TestGraph& graph, const weft_runtime_options& options = {},
                             Guard guard = Guard::kAfter);

// Reshapes to the graph's inputs, binds buffers against no-access pages, and invokes.
std::vector<Tensor> invoke(weft_runtime* runtime, const TestGraph& graph, Guard guard = Guard::kAfter);

std::vector<Tensor> run(const TestGraph& graph, const weft_runtime_options& options = {});

weft_runtime_info info_of(const weft_runtime* runtime);
inline weft_runtime_info info_of(const TestGraph& graph) { return info_of(create_runtime(graph).get()); }

// "name: kernel" for each operator of the plan, one to a line.
std::string describe_plan(const weft_runtime* runtime);

}  // namespace weft::test
