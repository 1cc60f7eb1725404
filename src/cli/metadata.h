// What a .tflite file's metadata says about its first subgraph's photos and classes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/photo.h"

namespace weft::cli {

// It is read when asked, so that damaged metadata does not stop a command that needs none.
class Metadata {
 public:
  Metadata() = default;
  // `table` is the entry TFLITE_METADATA of the model at `path`. The files that it names are in a zip at that file's
  // end.
  Metadata(std::string_view table, std::string path);

  PhotoHints photo_hints(size_t input) const;
  // The contents of the first output's label file. Of several languages, the first.
  std::optional<std::string> label_file() const;

 private:
  std::string table_;  // A copy, which is aligned as FlatBuffers need.
  std::string path_;
};

}  // namespace weft::cli
