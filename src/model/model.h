// A Network, ready to run: what weft_model.h calls a model. A reader or a plug-in makes one, and then uses it through
// the calls of weft_model.h.
#pragma once

#include "model/files.h"
#include "model/network.h"
#include "weft_model.h"

namespace weft::model {

using ModelHandle = std::unique_ptr<weft_model, HandleDeleter<weft_delete_model>>;

// Translates nothing yet. Throws an Error. A cache folder knows the network by the
// files that it was read from, or without those by its `sources`.
ModelHandle make_model(std::shared_ptr<const Network> network, const weft_model_options& options,
                       const ModelFiles* files = nullptr);

// A variable's present value, for a host that keeps a copy. It moves with every run. Null if it has none.
void* variable_data(weft_model& model, size_t variable);

}  // namespace weft::model
