// Read-only files in memory: a model, and the files beside it that hold its weights.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/system/file.h"
#include "model/types.h"

namespace weft::model {

class WeightsCache;

// Of a file that was just opened from `path`. Refuses one that did not open, or that is not a regular file.
size_t readable_bytes(const os::File& file, const std::string& path);

class MappedFile {
 public:
  explicit MappedFile(const std::string& path);

  Bytes bytes() const { return bytes_; }
  // Names the contents for a cache of weights.
  uint64_t key(WeightsCache& cache) const;
  void close_file() { file_.reset(); }

 private:
  std::string path_;
  std::optional<os::File> file_;  // Tells the cache which file this is, whatever the path names by then.
  std::shared_ptr<const void> mapping_;
  Bytes bytes_;
};

// What a reader is given. Everything that it hands out lasts as long as it does.
class ModelFiles {
 public:
  static std::unique_ptr<ModelFiles> map(const std::string& path);
  // Bytes that are not aligned for every type are copied.
  static std::unique_ptr<ModelFiles> borrow(Bytes bytes);

  Bytes bytes() const { return bytes_; }

  // A file that the model names. It must lie within the model's folder: "..", an absolute path and a link that leaves
  // the folder are refused, and so is every name for a model that came from memory.
  Bytes beside(std::string_view name);

  // The model, and each file that beside() has given.
  std::vector<Bytes> all() const;
  // Those of them that are mappings.
  std::vector<Bytes> mapped() const;

  // Makes the cache load what it holds for just these files.
  void load_cache(WeightsCache& cache) const;

 private:
  Bytes bytes_;
  std::string path_;
  std::unique_ptr<MappedFile> mapping_;
  std::vector<uint64_t> aligned_copy_;
  std::map<std::string, const MappedFile*, std::less<>> by_name_;
  std::map<std::string, MappedFile> by_path_;
};

}  // namespace weft::model
