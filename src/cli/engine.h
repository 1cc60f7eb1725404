#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/array.h"
#include "cli/network.h"
#include "weft_threads.h"

namespace weft::cli {

struct EngineOptions {
  size_t threads = 0;  // 0 means one for each core that the process may use.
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
  const std::vector<Array>& inputs() const { return inputs_; }
  const std::vector<Array>& outputs() const { return outputs_; }

  weft_runtime_info info() const;
  std::vector<weft_operator_profile> operators() const;

 private:
  Network network_;
  std::vector<Array> inputs_, outputs_;
  std::unique_ptr<weft_runtime, void (*)(weft_runtime*)> runtime_{nullptr, weft_delete_runtime};
};

}  // namespace weft::cli
