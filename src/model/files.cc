#include "model/files.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "model/cache.h"

namespace weft::model {
namespace {

namespace fs = std::filesystem;

// Each costs a mapping, of which Linux allows a process about 65,000.
constexpr size_t kMostFilesBeside = 16384;
// A process has few descriptors. Further files are closed once mapped, and a cache then hashes them at every start.
constexpr size_t kMostFilesKeptOpen = 16;

// The same from every working folder.
std::string lasting_name(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(os::path_of(path), error);
  return error ? path : os::text_of(absolute.lexically_normal());
}

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

size_t readable_bytes(const os::File& file, const std::string& path) {
  const std::optional<os::FileStatus> status = file.status();
  if (!status) invalid("cannot read ", path, ": ", os::last_file_error());
  if (!status->is_regular) invalid("cannot read ", path, ": it is not a regular file");
  if (status->bytes > PTRDIFF_MAX) throw std::bad_alloc();
  return static_cast<size_t>(status->bytes);
}

MappedFile::MappedFile(const std::string& path) : path_(path), file_(std::in_place, path, os::File::kRead) {
  const size_t size = readable_bytes(*file_, path);
  if (size == 0) return;
  mapping_ = file_->map(size);
  if (!mapping_) invalid("cannot read ", path, ": ", os::last_file_error());
  bytes_ = {static_cast<const uint8_t*>(mapping_.get()), size};
}

uint64_t MappedFile::key(WeightsCache& cache) const {
  const std::span<const std::byte> contents = std::as_bytes(bytes_);
  return file_ ? cache.key_of_file(lasting_name(path_), *file_, contents) : cache.key_of_memory(contents);
}

std::unique_ptr<ModelFiles> ModelFiles::map(const std::string& path) {
  auto files = std::make_unique<ModelFiles>();
  files->mapping_ = std::make_unique<MappedFile>(path);
  files->bytes_ = files->mapping_->bytes();
  files->path_ = path;
  return files;
}

std::unique_ptr<ModelFiles> ModelFiles::borrow(Bytes bytes) {
  auto files = std::make_unique<ModelFiles>();
  files->bytes_ = bytes;
  if (reinterpret_cast<uintptr_t>(bytes.data()) % sizeof(uint64_t) == 0) return files;
  files->aligned_copy_.resize(bytes.size() / sizeof(uint64_t) + 1);
  const void* copy = std::memcpy(files->aligned_copy_.data(), bytes.data(), bytes.size());
  files->bytes_ = {static_cast<const uint8_t*>(copy), bytes.size()};
  return files;
}

Bytes ModelFiles::beside(std::string_view name) {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second->bytes();
  const std::string subject = sentence("the model keeps data in ", quoted_name(name));
  if (path_.empty()) refuse(subject, ", so it must be opened from a file");
  if (by_name_.size() >= kMostFilesBeside) refuse("the model keeps data in over ", kMostFilesBeside, " files");

  const fs::path relative = os::path_of(name);
  const bool climbs = std::find(relative.begin(), relative.end(), "..") != relative.end();
  if (name.empty() || name.find('\0') != std::string_view::npos) damaged(subject, ", which is no file's name");
  if (relative.has_root_path() || climbs) damaged(subject, ", which is outside its folder");

  std::error_code error;
  const auto resolve = [&](const fs::path& path) {
    fs::path real = fs::canonical(path, error);
    if (error) invalid(subject, ", which cannot be read: ", error.message());
    return real;
  };
  const fs::path folder = resolve(os::path_of(path_).parent_path() / ".");
  const fs::path file = resolve(folder / relative);
  // A download cache links a model and its data into one folder from another, so the model's real folder counts too.
  if (!lies_within(file, folder) && !lies_within(file, resolve(os::path_of(path_)).parent_path())) {
    damaged(subject, ", which is a link that leaves its folder");
  }
  MappedFile& mapping = by_path_.try_emplace(os::text_of(file), os::text_of(file)).first->second;
  if (by_path_.size() > kMostFilesKeptOpen) mapping.close_file();
  return (by_name_[std::string(name)] = &mapping)->bytes();
}

std::vector<Bytes> ModelFiles::all() const { return mapping_ ? mapped() : std::vector{bytes_}; }

std::vector<Bytes> ModelFiles::mapped() const {
  if (!mapping_) return {};
  std::vector<Bytes> bytes{bytes_};
  for (const auto& [path, mapping] : by_path_) bytes.push_back(mapping.bytes());
  return bytes;
}

void ModelFiles::load_cache(WeightsCache& cache) const {
  uint64_t key = mapping_ ? mapping_->key(cache) : cache.key_of_memory(std::as_bytes(bytes_));
  for (const auto& [name, mapping] : by_name_) key = combine_keys(key, mapping->key(cache));
  cache.load(mapping_ ? lasting_name(path_) : "", key);
}

}  // namespace weft::model
