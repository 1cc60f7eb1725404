#include "model/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>
#include <utility>

namespace weft::model {
namespace {

// Closes its file.
class CacheDescriptor {
 public:
  explicit CacheDescriptor(int number) : number_(number) {}
  CacheDescriptor(CacheDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~CacheDescriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

// A link or a pipe that lies in the folder under one of our names must neither redirect a write nor block.
CacheDescriptor open_in_folder(const std::string& path, int flags) {
  constexpr mode_t kAsUmaskAllows = 0666;
  return CacheDescriptor(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, kAsUmaskAllows));
}

bool write_whole(int descriptor, const void* data, size_t bytes) {
  for (const auto* next = static_cast<const char*>(data); bytes != 0;) {
    const ssize_t written = write(descriptor, next, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    next += written;
    bytes -= static_cast<size_t>(written);
  }
  return true;
}

void make_cache_folder(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
}

uint64_t nonzero_key(uint64_t hash) { return std::max<uint64_t>(hash, 1); }

uint64_t key_of_text(std::string_view text) { return key_of_bytes(std::as_bytes(std::span(text))); }

// A crash can leave a file with its times but without its contents, and disks decay. So what is known about a file is
// trusted only until the system starts again, when its pages have to be read from the disk in any case.
uint64_t key_of_this_boot() {
  static const uint64_t key = [] {
    char text[64] = {};
    const CacheDescriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
    const ssize_t bytes = read(file.number(), text, sizeof text);
    return bytes > 0 ? key_of_text({text, static_cast<size_t>(bytes)}) : 0;
  }();
  return key;
}

// Changes whenever a file does. A program can set the time of modification, but not the time of the status change.
struct FileStamp {
  uint64_t key = 0;  // 0 for anything but a regular file.
  size_t bytes = 0;
  bool settled = false;  // Its last change is so long ago that another could not get the same time.
};

FileStamp stamp_of(int descriptor) {
  using namespace std::chrono;
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const auto since_epoch = [](const timespec& time) { return seconds(time.tv_sec) + nanoseconds(time.tv_nsec); };
  const nanoseconds changed = since_epoch(status.st_ctim);
  uint64_t key = key_of_this_boot();
  for (const auto field :
       {static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino), static_cast<int64_t>(status.st_size),
        static_cast<int64_t>(changed.count()), static_cast<int64_t>(since_epoch(status.st_mtim).count())}) {
    key = combine_keys(key, static_cast<uint64_t>(field));
  }
  // Times advance by a tick of the kernel's clock, or on the coarsest file systems by two seconds.
  const nanoseconds tick = status.st_ctim.tv_nsec == 0 ? milliseconds(2100) : milliseconds(25);
  return {key, static_cast<size_t>(status.st_size), system_clock::now().time_since_epoch() - changed > tick};
}

// The hash that a file had under one stamp. The check makes a torn or damaged note harmless.
struct HashNote {
  uint64_t stamp, hash, check;
};

// Hashes `contents`, which lie in a file of this stamp, unless the note at `path` says what that would give.
uint64_t remembered_hash(const std::string& path, const FileStamp& stamp, std::span<const std::byte> contents) {
  const bool trusted = stamp.settled && key_of_this_boot() != 0;
  const uint64_t subject = combine_keys(stamp.key, contents.size());
  HashNote note{};
  const bool found = read(open_in_folder(path, O_RDONLY).number(), &note, sizeof note) == sizeof note;
  if (trusted && found && note.stamp == subject && note.check == combine_keys(subject, note.hash)) return note.hash;

  const uint64_t hash = key_of_bytes(contents);
  note = {subject, hash, combine_keys(subject, hash)};
  if (trusted) write_whole(open_in_folder(path, O_WRONLY | O_CREAT).number(), &note, sizeof note);
  return hash;
}

// Follows the store's image in the file.
struct CacheTrailer {
  uint64_t model_key, image_hash;
};

struct CacheMapping {
  void* data = MAP_FAILED;
  size_t bytes = 0;

  ~CacheMapping() {
    if (data != MAP_FAILED) munmap(data, bytes);
  }
};

// Hashes an image on its way into a file.
struct ImageSink {
  XXH3_state_t hash;
  int descriptor;

  static weft_status take(void* context, const void* data, size_t bytes) {
    auto& sink = *static_cast<ImageSink*>(context);
    XXH3_64bits_update(&sink.hash, data, bytes);
    return write_whole(sink.descriptor, data, bytes) ? WEFT_OK : WEFT_INVALID_STATE;
  }
};

// Whether this process alone may write the draft. Another writer may have renamed it between the open and the lock.
bool claim_draft(const CacheDescriptor& draft, const std::string& path) {
  struct stat opened {};
  struct stat named {};
  if (flock(draft.number(), LOCK_EX | LOCK_NB) != 0) return false;
  if (fstat(draft.number(), &opened) != 0 || lstat(path.c_str(), &named) != 0) return false;
  return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino && ftruncate(draft.number(), 0) == 0;
}

weft_weights* new_weights_store() {
  weft_weights* store = nullptr;
  if (weft_create_weights(nullptr, &store) != WEFT_OK) throw std::bad_alloc();
  return store;
}

}  // namespace

uint64_t key_of_bytes(std::span<const std::byte> bytes, uint64_t seed) {
  return nonzero_key(XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed));
}

uint64_t combine_keys(uint64_t first, uint64_t second) {
  const uint64_t both[] = {first, second};
  return key_of_bytes(std::as_bytes(std::span(both)));
}

uint64_t key_of_constant(const weft_tensor& constant) {
  const weft_quantization& quantization = constant.quantization;
  size_t bytes = 0;
  if (!constant.data || weft_get_byte_size(constant.type, &constant.shape, &bytes) != WEFT_OK) return 0;
  uint64_t key = 0;
  const auto add = [&](const void* data, size_t size) {
    if (data) key = combine_keys(key, key_of_bytes({static_cast<const std::byte*>(data), size}));
  };
  add(constant.data, bytes);
  add(quantization.scales, quantization.scale_count * (quantization.scale_type == WEFT_F32 ? 4 : 2));
  add(quantization.zero_points, quantization.scale_count * sizeof(int32_t));
  return combine_keys(key, quantization.scale_type);
}

// A model's file as it was when its key was made.
struct WeightsCache::KeyedFile {
  CacheDescriptor descriptor;
  uint64_t stamp;
};

WeightsCache::WeightsCache(std::string folder)
    : folder_(std::move(folder)), store_(new_weights_store(), weft_delete_weights) {}

WeightsCache::~WeightsCache() = default;

std::string WeightsCache::path_of(uint64_t name, const char* suffix) const {
  char digits[2 * sizeof name + 1];
  std::snprintf(digits, sizeof digits, "%016" PRIx64, name);
  return folder_ + "/" + digits + suffix;
}

uint64_t WeightsCache::key_of_memory(std::span<const std::byte> bytes) {
  if (has_folder()) return key_of_bytes(bytes);
  const std::lock_guard lock(mutex_);
  return ++memory_keys_;
}

uint64_t WeightsCache::key_of_file(std::string_view name, int descriptor, std::span<const std::byte> mapping) {
  const FileStamp stamp = has_folder() ? stamp_of(descriptor) : FileStamp{};
  if (stamp.key == 0 || stamp.bytes != mapping.size()) return key_of_memory(mapping);
  make_cache_folder(folder_);
  const uint64_t key = remembered_hash(path_of(key_of_text(name), ".model-hash"), stamp, mapping);
  const std::lock_guard lock(mutex_);
  keyed_files_.push_back({CacheDescriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), stamp.key});
  return key;
}

void WeightsCache::load(std::string_view name, uint64_t model_key) {
  if (!has_folder()) return;
  const std::lock_guard lock(mutex_);
  file_name_ = nonzero_key(name.empty() ? model_key : key_of_text(name));
  model_key_ = model_key;

  const CacheDescriptor file = open_in_folder(path_of(file_name_, ".weights"), O_RDONLY);
  const FileStamp stamp = stamp_of(file.number());
  CacheTrailer trailer{};
  if (stamp.bytes <= sizeof trailer) return;
  const size_t image_bytes = stamp.bytes - sizeof trailer;
  if (pread(file.number(), &trailer, sizeof trailer, static_cast<off_t>(image_bytes)) != sizeof trailer) return;
  if (trailer.model_key != model_key) return;

  auto mapping = std::make_unique<CacheMapping>();
  mapping->bytes = image_bytes;
  mapping->data = mmap(nullptr, image_bytes, PROT_READ, MAP_SHARED, file.number(), 0);
  if (mapping->data == MAP_FAILED) return;
  const std::span image(static_cast<const std::byte*>(mapping->data), image_bytes);
  if (remembered_hash(path_of(file_name_, ".weights-hash"), stamp, image) != trailer.image_hash) return;

  const auto unmap = [](void* context) { delete static_cast<CacheMapping*>(context); };
  const weft_weights_image imported{image.size(), image.data(), unmap, mapping.release()};
  if (weft_import_weights(store(), &imported) != WEFT_OK) unmap(imported.context);
}

// Readers never see a part of a file, and keep the one that they have mapped: a draft takes its place when it is whole.
void WeightsCache::write_file() const {
  make_cache_folder(folder_);
  const std::string draft_path = path_of(file_name_, ".draft"), path = path_of(file_name_, ".weights");
  const CacheDescriptor draft = open_in_folder(draft_path, O_WRONLY | O_CREAT);
  if (!claim_draft(draft, draft_path)) return;

  ImageSink sink{.descriptor = draft.number()};
  XXH3_64bits_reset(&sink.hash);
  const weft_writer writer{ImageSink::take, &sink};
  const bool exported = weft_export_weights(store(), &writer) == WEFT_OK;
  const CacheTrailer trailer{model_key_, nonzero_key(XXH3_64bits_digest(&sink.hash))};
  const bool whole = exported && write_whole(draft.number(), &trailer, sizeof trailer);
  if (!whole || rename(draft_path.c_str(), path.c_str()) != 0) unlink(draft_path.c_str());
}

void WeightsCache::save() noexcept {
  if (!has_folder()) return;
  const std::lock_guard lock(mutex_);
  weft_weights_info info{};
  if (file_name_ == 0 || weft_get_weights_info(store(), &info) != WEFT_OK) return;
  // A failure is not tried again until there is more to save.
  if (std::exchange(saved_count_, info.packed_count) == info.packed_count) return;
  // What was packed from a file that changed meanwhile may belong to neither of its versions.
  const auto is_unchanged = [](const KeyedFile& file) { return stamp_of(file.descriptor.number()).key == file.stamp; };
  if (!std::ranges::all_of(keyed_files_, is_unchanged)) return;
  try {
    write_file();
  } catch (const std::bad_alloc&) {
    return;  // The next process packs the weights again.
  }
}

}  // namespace weft::model
