#include "cli/orientation.h"

#include <algorithm>

namespace weft::cli {
namespace {

// 0 past the end.
size_t number_at(std::string_view bytes, size_t offset, size_t width, bool big_endian) {
  if (offset > bytes.size() || width > bytes.size() - offset) return 0;
  size_t number = 0;
  for (size_t i = 0; i < width; ++i) {
    number = number << 8 | static_cast<unsigned char>(bytes[offset + (big_endian ? i : width - 1 - i)]);
  }
  return number;
}

// The TIFF structure in a JPEG's Exif segment, or nothing.
std::string_view jpeg_exif(std::string_view file) {
  constexpr std::string_view kSignature("Exif\0\0", 6);
  constexpr size_t kFirstSegment = 0xFFC0, kExifSegment = 0xFFE1, kStartOfScan = 0xFFDA;
  for (size_t at = 2; at + 4 <= file.size(); at += 2 + number_at(file, at + 2, 2, true)) {
    const size_t marker = number_at(file, at, 2, true);
    if (marker < kFirstSegment || marker == kStartOfScan) break;
    const std::string_view contents = file.substr(at + 4);
    if (marker == kExifSegment && contents.starts_with(kSignature)) return contents.substr(kSignature.size());
  }
  return {};
}

// The same from a PNG's chunks, each of which is a length, a name, the contents and a checksum.
std::string_view png_exif(std::string_view file) {
  constexpr size_t kSignatureBytes = 8, kFrameBytes = 12;
  for (size_t at = kSignatureBytes; at + kFrameBytes <= file.size();) {
    const size_t length = std::min(number_at(file, at, 4, true), file.size());
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, length);
    at += kFrameBytes + length;
  }
  return {};
}

std::string_view exif_of(std::string_view file) {
  if (file.starts_with("\xFF\xD8")) return jpeg_exif(file);
  return file.starts_with("\x89PNG") ? png_exif(file) : std::string_view();
}

size_t orientation_of(std::string_view tiff) {
  constexpr size_t kOrientationTag = 0x112, kEntryBytes = 12;
  const auto number = [&](size_t offset, size_t width) {
    return number_at(tiff, offset, width, tiff.starts_with("MM"));
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) return number(entry + 8, 2);
  }
  return 1;
}

}  // namespace

Image turned_upright(Image image, std::string_view file) {
  const size_t code = orientation_of(exif_of(file));
  if (code < 2 || code > 8) return image;
  const bool transposed = code >= 5;
  const bool rows_reversed = code == 3 || code == 4 || code == 6 || code == 7;
  const bool columns_reversed = code == 2 || code == 3 || code == 7 || code == 8;
  Image upright = image;
  if (transposed) std::swap(upright.height, upright.width);
  for (size_t row = 0; row < image.height; ++row) {
    for (size_t column = 0; column < image.width; ++column) {
      const size_t y = rows_reversed ? image.height - 1 - row : row;
      const size_t x = columns_reversed ? image.width - 1 - column : column;
      const size_t target = transposed ? x * upright.width + y : y * upright.width + x;
      std::copy_n(&image.values[(row * image.width + column) * image.channels], image.channels,
                  &upright.values[target * image.channels]);
    }
  }
  return upright;
}

}  // namespace weft::cli
