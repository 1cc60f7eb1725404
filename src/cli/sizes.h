// Decides which input sizes a model may run on. Its operators accept many that it was not made for: a pooling window
// of 49 frames takes 90 too, and ignores the last 41.
#pragma once

#include <vector>

#include "cli/port.h"

namespace weft::cli {

// A file that marks some axes of an input as open means the others to be fixed, and so does --shape. The batch is free.
void check_fixed_sizes(const weft_shape& found, const Port& port);

// Many converters mark nothing, though the model works at other sizes. An input may then be longer than declared if
// that makes an output grow too.
void check_outputs_follow(const std::vector<Port>& input_ports, const std::vector<Array>& inputs,
                          const std::vector<Port>& output_ports, const std::vector<Array>& outputs);

}  // namespace weft::cli
