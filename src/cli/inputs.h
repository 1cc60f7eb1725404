#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/array.h"
#include "cli/image.h"
#include "cli/network.h"

namespace weft::cli {

// The real values that black and white become.
struct PixelRange {
  double black, white;
};

// The array as the port takes it. Where that would take a guess, throws with what was found and what is wanted.
Array fit_array(Array array, const Port& port);

// Without a range, a float port gets -1 to 1 and an 8-bit one all of its codes.
Array fit_image(std::string_view file, const Port& port, std::optional<PixelRange> range);

// One .npy file or image for each port.
std::vector<Array> read_inputs(const std::vector<std::string>& paths, const std::vector<Port>& ports,
                               std::optional<PixelRange> range);

// Seeded values for timing. Wide integers are all 1, since they may be indices.
std::vector<Array> sample_inputs(const std::vector<Port>& ports);

}  // namespace weft::cli
