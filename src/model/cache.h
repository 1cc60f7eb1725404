// A model's store of packed weights, and the file in a folder that keeps it between processes. Whatever goes wrong with
// the folder costs time and nothing else, so no failure of it is reported. docs/weights.md describes the files.
//
//   WeightsCache cache(folder);
//   const uint64_t model_key = cache.key_of_file(path, file, mapping);
//   cache.load(path, model_key);
//   tensor.key = combine_keys(model_key, the tensor's number);  options.weights = cache.store();
//   cache.save();  // After each create or reshape.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/system/file.h"
#include "model/keys.h"
#include "weft_weights.h"

namespace weft::model {

// Every call is thread-safe.
class WeightsCache {
 public:
  // With no folder the store lives in memory alone. A folder is made when it is first needed.
  explicit WeightsCache(std::string folder = {}, const weft_allocator& allocator = {});
  ~WeightsCache();
  WeightsCache(const WeightsCache&) = delete;
  WeightsCache& operator=(const WeightsCache&) = delete;

  weft_weights* store() const { return store_.get(); }
  bool has_folder() const { return !folder_.empty(); }

  // A key for all of an open file, of which `mapping` is a mapping. The folder remembers it under `name`, such as the
  // file's path, so that an unchanged file is not read again. With no folder it is merely a new number.
  uint64_t key_of_file(std::string_view name, const os::File& file, std::span<const std::byte> mapping);
  // The same for a model that is only in memory.
  uint64_t key_of_memory(std::span<const std::byte> bytes);

  // Maps the file that the folder keeps under `name`, if it is whole and was saved for this key. Otherwise `save` will
  // replace it. A model without a name passes an empty one, and is filed under its key.
  void load(std::string_view name, uint64_t model_key);

  // Writes that file, if something has been packed since it was loaded or saved. Otherwise it is cheap.
  void save() noexcept;

 private:
  struct KeyedFile;

  std::string path_of(uint64_t name, const char* suffix) const;
  void write_file() const;

  const std::string folder_;
  const std::unique_ptr<weft_weights, void (*)(weft_weights*)> store_;
  std::mutex mutex_;
  std::vector<KeyedFile> keyed_files_;
  uint64_t file_name_ = 0, model_key_ = 0;  // Set by `load`.
  uint64_t memory_keys_ = 0, saved_count_ = 0;
};

}  // namespace weft::model
