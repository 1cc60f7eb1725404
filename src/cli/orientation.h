// Turns a photo as its Exif data says.
#pragma once

#include <string_view>

#include "cli/image.h"

namespace weft::cli {

// A camera stores pixels as its sensor lay, and notes in the file's Exif data how to turn them. Without a readable note
// the image is returned as it is.
Image turned_upright(Image image, std::string_view file);

}  // namespace weft::cli
