#pragma once

#include <pthreadpool.h>

#include <memory>
#include <string>
#include <vector>

#include "cli/array.h"
#include "cli/network.h"

namespace weft::cli {

struct EngineOptions {
  size_t threads = 1;
  std::string isa;
  uint32_t disabled_optimizations = 0;
  bool profile = false;
  bool fp16_arithmetic = false;
};

// A runtime with its threads and its buffers.
class Engine {
 public:
  Engine(const Network& network, const EngineOptions& options);

  // One array for each input, of its type. The runtime follows their shapes.
  void set_inputs(std::vector<Array> inputs);
  void invoke();
  const std::vector<Array>& outputs() const { return outputs_; }

  weft_runtime_info info() const;
  std::vector<weft_operator_profile> operators() const;

 private:
  std::vector<Port> input_ports_, output_ports_;
  std::vector<Array> inputs_, outputs_;
  std::unique_ptr<pthreadpool, void (*)(pthreadpool_t)> pool_{nullptr, pthreadpool_destroy};
  std::unique_ptr<weft_runtime, void (*)(weft_runtime*)> runtime_{nullptr, weft_delete_runtime};
};

}  // namespace weft::cli
