// An open model: weft_model.h with exceptions and with the checks of sizes.h.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "client/port.h"
#include "weft_model.h"

namespace weft::client {

struct Signature {
  size_t index;
  std::string name;
  std::vector<Port> inputs, outputs;
};

class Model {
 public:
  Model(const std::string& path, const weft_model_options& options);
  // The bytes outlive the model.
  Model(std::span<const char> bytes, const weft_model_options& options);

  weft_model* handle() const { return model_.get(); }
  const weft_model_info& info() const { return info_; }
  const std::vector<Signature>& signatures() const { return signatures_; }
  // Without a name, the first.
  const Signature& signature(std::optional<std::string_view> name) const;
  // Empty if the file has no such entry.
  std::string_view metadata(std::string_view name) const;
  std::span<const weft_model_unsupported> unsupported();

  // These take one of signatures(), or a copy in which the user has set shapes, and an entry for each of its ports.

  // Refuses sizes that the operators would take, but the model was not made for. The message ends with `remedy`.
  void check_sizes(const Signature& signature, std::span<const weft_model_input> inputs, std::string_view remedy);
  // Packs and plans, without reading the inputs' data. Returns the outputs' shapes, as far as they are known.
  std::vector<weft_shape> prepare(const Signature& signature, std::span<const weft_model_input> inputs);
  void run(const Signature& signature, const weft_model_call& call);

  weft_model_profile profile();

 private:
  void adopt(weft_model* model);

  std::unique_ptr<weft_model, void (*)(weft_model*)> model_{nullptr, weft_delete_model};
  weft_model_info info_{};
  std::vector<Signature> signatures_;
};

}  // namespace weft::client
