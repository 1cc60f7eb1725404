// Something that the program can time: a model from a file, or a network that it has built itself.
#pragma once

#include <span>
#include <string>

#include "weft.h"

namespace weft::cli {

struct EngineOptions {
  size_t threads = 0;  // 0 means one for each core that the process may use.
  std::string isa;
  uint32_t disabled_optimizations = 0;
  bool profile = false;
  bool fp16_arithmetic = false;
  weft_precision precision = WEFT_PRECISION_FP32;

  size_t thread_count() const { return threads != 0 ? threads : weft_default_thread_count(); }
  // All but the threads. They point into this object.
  weft_runtime_options runtime_options() const {
    return {.max_isa = isa.empty() ? nullptr : isa.c_str(),
            .disabled_optimizations = disabled_optimizations,
            .profile = profile,
            .fp16_arithmetic = fp16_arithmetic,
            .precision = precision};
  }
};

// It lasts until the next call on its engine.
struct Plan {
  weft_runtime_info totals;
  std::span<const weft_operator_profile> operators;
};

class Engine {
 public:
  virtual ~Engine() = default;

  virtual void invoke() = 0;
  // With the latest invoke's times, if the options ask for a profile.
  virtual Plan plan() = 0;
};

}  // namespace weft::cli
