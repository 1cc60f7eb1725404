#include "model/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

namespace weft::model {
namespace {

namespace fs = std::filesystem;

// Each costs a mapping, of which Linux allows a process about 65,000.
constexpr size_t kMostFilesBeside = 16384;

class Descriptor {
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

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  const auto fail = [&] { invalid("cannot read ", path, ": ", std::generic_category().message(errno)); };
  const Descriptor file(path);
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
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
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
  const Bytes bytes = by_path_.try_emplace(file.string(), file.string()).first->second.bytes();
  return by_name_[std::string(name)] = bytes;
}

std::vector<Bytes> ModelFiles::all() const {
  std::vector<Bytes> bytes{bytes_};
  for (const auto& [name, contents] : by_name_) bytes.push_back(contents);
  return bytes;
}

}  // namespace weft::model
