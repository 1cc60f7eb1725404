// Decides which input sizes a model may run on. Its operators accept many that it was not made for: a pooling window
// of 49 frames takes 90 too, and ignores the last 41.
#pragma once

#include <span>
#include <string_view>

#include "client/port.h"

namespace weft::client {

bool same_shape(const weft_shape& a, const weft_shape& b);

// Where sizes are marked, all but the open ones and a batch of 1 are fixed.
void check_fixed_sizes(const weft_shape& found, const Port& port, std::string_view remedy);

// Many converters mark nothing, though the model works at other sizes. An input may then be longer than declared if
// that makes an output grow too.
bool is_longer_than_declared(const weft_shape& found, const Port& port);
void check_outputs_follow(const weft_shape& found, const Port& port, std::span<const weft_shape> outputs,
                          std::span<const Port> output_ports, std::string_view remedy);

}  // namespace weft::client
