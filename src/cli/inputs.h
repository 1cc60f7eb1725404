// Makes a model's input arrays from the command line's files, or from noise.
#pragma once

#include <string>
#include <vector>

#include "cli/metadata.h"
#include "cli/photo.h"

namespace weft::cli {

// Gives ports the shapes that the user asks for. Each word is "1,224,224,3" for the next port, or "NAME=1,224,224,3".
void apply_shapes(const std::vector<std::string>& words, std::vector<Port>& ports);

// The array as the port takes it. Where that would take a guess, throws with what was found and what is wanted.
Array fit_array(Array array, const Port& port);

// One .npy file or image for each port. Each word is "FILE" for the next port, or "NAME=FILE".
std::vector<Array> read_inputs(const std::vector<std::string>& words, const std::vector<Port>& ports,
                               const PhotoOptions& options, const Metadata& metadata);

// Seeded values for timing. Wide integers are all 1, since they may be indices.
std::vector<Array> sample_inputs(const std::vector<Port>& ports);

}  // namespace weft::cli
