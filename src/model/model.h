// A Network, ready to run: what weft_model.h calls a model. A reader or a plug-in makes one, and then uses it through
// the calls of weft_model.h.
#pragma once

#include "model/network.h"
#include "weft_model.h"

namespace weft::model {

using ModelHandle = std::unique_ptr<weft_model, HandleDeleter<weft_delete_model>>;

// Checks the network's structure, and translates nothing yet. Throws an Error.
ModelHandle make_model(std::shared_ptr<const Network> network, const weft_model_options& options);

// A variable's present value, for a host that keeps a copy. It moves with every run. Null if it has none.
void* variable_data(weft_model& model, size_t variable);

}  // namespace weft::model
