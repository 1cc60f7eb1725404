// Runs one signature of the model that the command line names.
#pragma once

#include <vector>

#include "cli/commands.h"
#include "client/model.h"

namespace weft::cli {

client::Model open_model(const Arguments& arguments);

// The signature of --signature, with the shapes of --shape.
client::Signature chosen_signature(const client::Model& model, const Arguments& arguments);

class ModelEngine : public Engine {
 public:
  explicit ModelEngine(const Arguments& arguments);

  const client::Signature& signature() const { return signature_; }
  Metadata metadata() const;

  // One array for each input, of its type. Packs and plans for their shapes.
  void set_inputs(std::vector<Array> inputs);
  const std::vector<Array>& inputs() const { return inputs_; }
  void invoke() override;
  Plan plan() override;
  // Copies of the latest invoke's results.
  std::vector<Array> outputs() const;

 private:
  std::string path_;
  client::Model model_;
  client::Signature signature_;
  std::vector<Array> inputs_;
  std::vector<weft_model_input> input_views_;
  std::vector<weft_model_output> results_;
};

}  // namespace weft::cli
