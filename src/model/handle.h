// What a weft_model is: a network, its interpreter, the threads and memory that its runtimes share, and the
// descriptions that the C API hands out.
#pragma once

#include "model/cache.h"
#include "model/files.h"
#include "model/interpreter.h"
#include "model/survey.h"
#include "weft_threads.h"

namespace weft::model {

// A network's signatures and metadata as the C API describes them. It points into the network.
class Description {
 public:
  explicit Description(const Network& network);

  const weft_model_info& info() const { return info_; }

 private:
  const weft_model_port* describe(const std::vector<Port>& ports);

  std::vector<std::vector<weft_model_port>> ports_;
  std::vector<weft_model_signature> signatures_;
  std::vector<weft_model_metadata> metadata_;
  weft_model_info info_{};
};

// Fills in whatever the caller's options leave to the model, and owns that.
class Resources {
 public:
  Resources(const Network& network, const weft_model_options& options, const ModelFiles* files);

  const weft_runtime_options& options() const { return options_; }
  // After a prepare or a run: saves what was packed, and frees what segments that are gone have left in the store.
  void tidy_weights(size_t eviction_count);

 private:
  weft_runtime_options options_;
  std::string max_isa_;
  std::optional<WeightsCache> cache_;
  size_t eviction_count_ = 0;
  std::unique_ptr<weft_threads, HandleDeleter<weft_delete_threads>> threads_;
  std::unique_ptr<weft_workspace, HandleDeleter<weft_delete_workspace>> workspace_;
};

}  // namespace weft::model

struct weft_model {
 public:
  weft_model(std::shared_ptr<const weft::model::Network> network, const weft_model_options& options,
             const weft::model::ModelFiles* files);

  const weft_model_info& info() const { return description_.info(); }
  const std::vector<weft_model_unsupported>& unsupported();
  void prepare(size_t signature, size_t input_count, const weft_shape* inputs, size_t output_count,
               weft_shape* outputs);
  void run(const weft_model_call& call);
  void reset();
  weft_model_profile profile();
  weft::model::Interpreter& interpreter() { return interpreter_; }

 private:
  const weft::model::Signature& checked_signature(size_t index, size_t input_count, size_t output_count);
  template <class Work>
  void with_interpreter(Work work);

  const std::shared_ptr<const weft::model::Network> network_;
  const weft::model::Description description_;
  weft::model::Resources resources_;
  weft::model::Interpreter interpreter_;
  std::vector<bool> checked_;  // For each signature.
  const bool unchecked_sizes_;
  bool busy_ = false;
  std::optional<std::vector<weft::model::Refused>> refused_;
  std::vector<weft_model_unsupported> unsupported_;
  std::vector<weft_operator_profile> operators_;
};
