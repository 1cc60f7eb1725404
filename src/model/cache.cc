#include "model/cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>
#include <utility>

#include "base/system/system.h"

namespace weft::model {
namespace {

void make_cache_folder(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(os::path_of(folder), ignored);
}

uint64_t nonzero_key(uint64_t hash) { return std::max<uint64_t>(hash, 1); }

uint64_t key_of_text(std::string_view text) { return key_of_bytes(std::as_bytes(std::span(text))); }

// A crash can leave a file with its times but without its contents, and disks decay. So what is known about a file is
// trusted only until the system starts again, when its pages have to be read from the disk in any case.
uint64_t key_of_this_boot() {
  static const uint64_t key = [] {
    const std::string identity = os::boot_identity();
    return identity.empty() ? 0 : key_of_text(identity);
  }();
  return key;
}

// Changes whenever a file does. A program can set the time of modification, but not the time of the status change.
struct FileStamp {
  uint64_t key = 0;  // 0 for anything but a regular file.
  size_t bytes = 0;
  bool settled = false;  // Its last change is so long ago that another could not get the same time.
};

FileStamp stamp_of(const os::File& file) {
  using namespace std::chrono;
  const std::optional<os::FileStatus> status = file.status();
  if (!status || !status->is_regular) return {};
  uint64_t key = key_of_this_boot();
  for (const uint64_t field :
       {status->device, status->number, status->bytes, static_cast<uint64_t>(status->changed.count()),
        static_cast<uint64_t>(status->modified.count())}) {
    key = combine_keys(key, field);
  }
  // Times advance by a tick of the kernel's clock, or on the coarsest file systems by two seconds.
  const nanoseconds tick = status->changed % seconds(1) == seconds(0) ? milliseconds(2100) : milliseconds(25);
  return {key, static_cast<size_t>(status->bytes), system_clock::now().time_since_epoch() - status->changed > tick};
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
  const bool found = os::File(path, os::File::kReadNoLink).read(0, &note, sizeof note);
  if (trusted && found && note.stamp == subject && note.check == combine_keys(subject, note.hash)) return note.hash;

  const uint64_t hash = key_of_bytes(contents);
  note = {subject, hash, combine_keys(subject, hash)};
  if (trusted) os::File(path, os::File::kCreateNoLink).write(&note, sizeof note);
  return hash;
}

// Follows the store's image in the file.
struct CacheTrailer {
  uint64_t model_key, image_hash;
};

// Hashes an image on its way into a file.
struct ImageSink {
  XXH3_state_t hash;
  const os::File& file;

  static weft_status take(void* context, const void* data, size_t bytes) {
    auto& sink = *static_cast<ImageSink*>(context);
    XXH3_64bits_update(&sink.hash, data, bytes);
    return sink.file.write(data, bytes) ? WEFT_OK : WEFT_INVALID_STATE;
  }
};

// Whether this process alone may write the draft. Another writer may have renamed it between the open and the lock.
bool claim_draft(const os::File& draft, const std::string& path) {
  if (!draft.try_lock()) return false;
  const std::optional<os::FileStatus> opened = draft.status(), named = os::File(path, os::File::kReadNoLink).status();
  return opened && named && opened->device == named->device && opened->number == named->number && draft.truncate();
}

weft_weights* new_weights_store(const weft_allocator& allocator) {
  weft_weights* store = nullptr;
  require(weft_create_weights(&allocator, &store));
  return store;
}

}  // namespace

// A model's file as it was when its key was made.
struct WeightsCache::KeyedFile {
  os::File file;
  uint64_t stamp;
};

WeightsCache::WeightsCache(std::string folder, const weft_allocator& allocator)
    : folder_(std::move(folder)), store_(new_weights_store(allocator), weft_delete_weights) {}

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

uint64_t WeightsCache::key_of_file(std::string_view name, const os::File& file, std::span<const std::byte> mapping) {
  const FileStamp stamp = has_folder() ? stamp_of(file) : FileStamp{};
  if (stamp.key == 0 || stamp.bytes != mapping.size()) return key_of_memory(mapping);
  make_cache_folder(folder_);
  const uint64_t key = remembered_hash(path_of(key_of_text(name), ".model-hash"), stamp, mapping);
  const std::lock_guard lock(mutex_);
  keyed_files_.push_back({file.duplicate(), stamp.key});
  return key;
}

void WeightsCache::load(std::string_view name, uint64_t model_key) {
  if (!has_folder()) return;
  const std::lock_guard lock(mutex_);
  file_name_ = nonzero_key(name.empty() ? model_key : key_of_text(name));
  model_key_ = model_key;

  const os::File file(path_of(file_name_, ".weights"), os::File::kReadNoLink);
  const FileStamp stamp = stamp_of(file);
  CacheTrailer trailer{};
  if (stamp.bytes <= sizeof trailer) return;
  const size_t image_bytes = stamp.bytes - sizeof trailer;
  if (!file.read(image_bytes, &trailer, sizeof trailer)) return;
  if (trailer.model_key != model_key) return;

  using Mapping = std::shared_ptr<const void>;
  auto mapping = std::make_unique<Mapping>(file.map(image_bytes));
  if (!*mapping) return;
  const std::span image(static_cast<const std::byte*>(mapping->get()), image_bytes);
  if (remembered_hash(path_of(file_name_, ".weights-hash"), stamp, image) != trailer.image_hash) return;

  const auto unmap = [](void* context) { delete static_cast<Mapping*>(context); };
  const weft_weights_image imported{image.size(), image.data(), unmap, mapping.release()};
  if (weft_import_weights(store(), &imported) != WEFT_OK) unmap(imported.context);
}

// Readers never see a part of a file, and keep the one that they have mapped: a draft takes its place when it is whole.
void WeightsCache::write_file() const {
  make_cache_folder(folder_);
  const std::string draft_path = path_of(file_name_, ".draft"), path = path_of(file_name_, ".weights");
  const os::File draft(draft_path, os::File::kCreateNoLink);
  if (!claim_draft(draft, draft_path)) return;

  ImageSink sink{.file = draft};
  XXH3_64bits_reset(&sink.hash);
  const weft_writer writer{ImageSink::take, &sink};
  const bool exported = weft_export_weights(store(), &writer) == WEFT_OK;
  const CacheTrailer trailer{model_key_, nonzero_key(XXH3_64bits_digest(&sink.hash))};
  const bool whole = exported && draft.write(&trailer, sizeof trailer);
  std::error_code ignored;
  if (!whole || !os::replace_file(draft_path, path)) std::filesystem::remove(os::path_of(draft_path), ignored);
}

void WeightsCache::save() noexcept {
  if (!has_folder()) return;
  const std::lock_guard lock(mutex_);
  weft_weights_info info{};
  if (file_name_ == 0 || weft_get_weights_info(store(), &info) != WEFT_OK) return;
  // A failure is not tried again until there is more to save.
  if (std::exchange(saved_count_, info.packed_count) == info.packed_count) return;
  // What was packed from a file that changed meanwhile may belong to neither of its versions.
  const auto is_unchanged = [](const KeyedFile& keyed) { return stamp_of(keyed.file).key == keyed.stamp; };
  if (!std::ranges::all_of(keyed_files_, is_unchanged)) return;
  try {
    write_file();
  } catch (const std::bad_alloc&) {
    return;  // The next process packs the weights again.
  }
}

}  // namespace weft::model
