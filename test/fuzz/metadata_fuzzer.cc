// Any bytes, as a model's metadata with a zip at its end, give a photo's scale and labels or are refused with an Error.
#include <cstdlib>

#include "cli/labels.h"
#include "cli/metadata.h"
#include "cli/text.h"
#include "fuzz/libfuzzer.h"
#include "support/scratch_folder.h"

namespace {

using namespace weft::cli;
using namespace std::string_view_literals;

// A BMP file of one red pixel.
constexpr std::string_view kPhoto = "BM\x1E\0\0\0\0\0\0\0\x1A\0\0\0\x0C\0\0\0\1\0\1\0\1\0\x18\0\0\0\xFF\0"sv;
constexpr size_t kMostPixelsTried = 10'000, kClasses = 3;

template <class Action>
void take_or_refuse(Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (!*error.what()) std::abort();
  }
}

void fit_to_open_size(const PhotoHints& hints) {
  const uint64_t pixels = uint64_t{hints.height} * hints.width;
  if (pixels > kMostPixelsTried && pixels <= kMostPixels) return;
  const Port port{.shape = {4, {1, 1, 1, 3}}};
  const Array fitted = fit_photo(kPhoto, port, {}, [&] { return hints; });
  if (fitted.size() != std::max<uint64_t>(pixels, 1) * 3) std::abort();
}

void take_labels(std::string_view file) {
  const std::vector<std::string> labels = decode_labels(file, kClasses);
  if (labels.size() != kClasses) std::abort();
  for (const std::string& label : labels) {
    if (printable(label).find_first_of("\n\x1B") != std::string::npos) std::abort();
  }
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const weft::test::ScratchFolder folder;
  const std::string file(data, data + size);
  const Metadata metadata(file, folder.write("model", file));
  take_or_refuse([&] { fit_to_open_size(metadata.photo_hints(0)); });
  take_or_refuse([&] { take_labels(metadata.label_file().value_or("")); });
  // The zip's checksum keeps damage from the labels in it.
  take_or_refuse([&] { take_labels(file); });
  return 0;
}
