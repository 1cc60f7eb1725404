#include "cli/orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <string>

namespace weft::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifSignature = "Exif\0\0"sv;
constexpr size_t kMostExifBytes = 1 << 16;  // libexif reads no more.
constexpr int kUpright = 1;

// libexif's own search stops at a comment or a table, so the block is found here and handed over.
std::string_view exif_in_jpeg(std::string_view file) {
  constexpr unsigned char kExifMarker = 0xE1, kStartOfScan = 0xDA;
  constexpr size_t kStartOfImageBytes = 2, kMarkerAndLengthBytes = 3;
  const auto byte = [&](size_t at) -> size_t { return static_cast<unsigned char>(file[at]); };
  for (size_t at = kStartOfImageBytes;; at += 1 + (byte(at + 1) << 8 | byte(at + 2))) {
    at = file.find_first_not_of('\xFF', file.find('\xFF', at));
    if (at == file.npos || file.size() - at < kMarkerAndLengthBytes || byte(at) == kStartOfScan) return {};
    const std::string_view contents = file.substr(at + kMarkerAndLengthBytes);
    if (byte(at) == kExifMarker && contents.starts_with(kExifSignature)) return contents.substr(kExifSignature.size());
  }
}

// The chunk's name and the start of its contents are 8 bytes, too many to occur by chance.
std::string_view exif_in_png(std::string_view file) {
  const size_t at = std::min(file.find("eXIfMM\0*"sv), file.find("eXIfII*\0"sv));
  return at == file.npos ? std::string_view() : file.substr(at + "eXIf"sv.size());
}

int orientation_of(std::string_view file) {
  std::string block(kExifSignature);
  if (file.starts_with("\xFF\xD8")) block += exif_in_jpeg(file).substr(0, kMostExifBytes);
  if (file.starts_with("\x89PNG")) block += exif_in_png(file).substr(0, kMostExifBytes);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()), exif_data_unref);
  if (!exif) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < sizeof(ExifShort)) return kUpright;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

}  // namespace

Image turned_upright(Image image, std::string_view file) {
  const int code = orientation_of(file);
  if (code <= kUpright || code > 8) return image;
  const bool transposed = code >= 5;
  const bool rows_reversed = code == 3 || code == 4 || code == 6 || code == 7;
  const bool columns_reversed = code == 2 || code == 3 || code == 7 || code == 8;
  Image upright = image;
  if (transposed) std::swap(upright.height, upright.width);
  for (size_t row = 0; row < image.height; ++row) {
    for (size_t column = 0; column < image.width; ++column) {
      const size_t y = rows_reversed ? image.height - 1 - row : row;
      const size_t x = columns_reversed ? image.width - 1 - column : column;
      const size_t target = transposed ? upright.offset(x, y) : upright.offset(y, x);
      std::copy_n(&image.values[image.offset(row, column)], image.channels, &upright.values[target]);
    }
  }
  return upright;
}

}  // namespace weft::cli
