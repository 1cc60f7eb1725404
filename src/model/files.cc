#include "model/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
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
  const fs::path absolute = fs::absolute(path, error);
  return error ? path : absolute.lexically_normal().string();
}

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

class MappedFile::Descriptor {
 public:
  // Opening a pipe would otherwise wait for a writer.
  explicit Descriptor(const std::string& path) : number(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  const int number;
};

MappedFile::MappedFile(const std::string& path) : path_(path), descriptor_(std::make_unique<Descriptor>(path)) {
  const auto fail = [&] { invalid("cannot read ", path, ": ", std::generic_category().message(errno)); };
  const Descriptor& file = *descriptor_;
  struct stat status {};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail();
  if (!S_ISREG(status.st_mode)) invalid("cannot read ", path, ": it is not a regular file");
  if (status.st_size == 0) return;
  if (static_cast<uintmax_t>(status.st_size) > PTRDIFF_MAX) throw std::bad_alloc();
  const auto size = static_cast<size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (start == MAP_FAILED) fail();
  bytes_ = {static_cast<const uint8_t*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<uint8_t*>(bytes_.data()), bytes_.size());
}

void MappedFile::close_descriptor() { descriptor_.reset(); }

void drop_mapped_pages(Bytes part) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE)), start = reinterpret_cast<uintptr_t>(part.data());
  const uintptr_t first = (start + page - 1) / page * page, last = (start + part.size()) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
}

uint64_t MappedFile::key(WeightsCache& cache) const {
  const std::span<const std::byte> contents = std::as_bytes(bytes_);
  return descriptor_ ? cache.key_of_file(lasting_name(path_), descriptor_->number, contents)
                     : cache.key_of_memory(contents);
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

  const fs::path relative(name);
  const bool climbs = std::find(relative.begin(), relative.end(), "..") != relative.end();
  if (name.empty() || name.find('\0') != std::string_view::npos) damaged(subject, ", which is no file's name");
  if (relative.has_root_path() || climbs) damaged(subject, ", which is outside its folder");

  std::error_code error;
  const auto resolve = [&](const fs::path& path) {
    fs::path real = fs::canonical(path, error);
    if (error) invalid(subject, ", which cannot be read: ", error.message());
    return real;
  };
  const fs::path folder = resolve(fs::path(path_).parent_path() / ".");
  const fs::path file = resolve(folder / relative);
  // A download cache links a model and its data into one folder from another, so the model's real folder counts too.
  if (!lies_within(file, folder) && !lies_within(file, resolve(path_).parent_path())) {
    damaged(subject, ", which is a link that leaves its folder");
  }
  MappedFile& mapping = by_path_.try_emplace(file.string(), file.string()).first->second;
  if (by_path_.size() > kMostFilesKeptOpen) mapping.close_descriptor();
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
