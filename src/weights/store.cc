#include "weights/store.h"

#include <utility>
#include <vector>

#include "base/arithmetic.h"

namespace weft {
namespace {

// An image is a header, a record for each entry, and then the entries, each on a multiple of kAlignment. Numbers are in
// the host's byte order, so an image of the other order fails on its signature.
struct ImageHeader {
  uint64_t signature = 0x5354475754464557;  // "WEFTWGTS"
  uint32_t format_version = kWeightsFormatVersion;
  uint32_t library_version = WEFT_VERSION_MAJOR << 20 | WEFT_VERSION_MINOR << 10 | WEFT_VERSION_PATCH;
  uint64_t entry_count = 0, image_bytes = 0;
};

struct ImageRecord {
  Digest key;
  uint64_t offset, bytes;
};

Status bad_image(const char* cause) { return {WEFT_INVALID_DATA, {"the image of weights ", cause}}; }

Result<std::span<const ImageRecord>> image_records(const weft_weights_image& image) {
  if (reinterpret_cast<uintptr_t>(image.data) % kAlignment != 0) {
    return invalid("the image is not aligned to ", kAlignment, " bytes");
  }
  if (image.bytes < sizeof(ImageHeader)) return bad_image("is cut short");
  const auto* header = static_cast<const ImageHeader*>(image.data);
  constexpr ImageHeader kOwn;
  if (header->signature != kOwn.signature) return bad_image("lacks its signature");
  if (header->format_version != kOwn.format_version || header->library_version != kOwn.library_version) {
    return bad_image("is of another version");
  }
  const size_t most_records = (image.bytes - sizeof(ImageHeader)) / sizeof(ImageRecord);
  if (header->image_bytes != image.bytes || header->entry_count > most_records) return bad_image("has the wrong size");
  const std::span records(reinterpret_cast<const ImageRecord*>(header + 1), static_cast<size_t>(header->entry_count));
  for (const ImageRecord& record : records) {
    const bool inside = record.offset <= image.bytes && record.bytes <= image.bytes - record.offset;
    if (!inside || record.offset % kAlignment != 0) return bad_image("has a misplaced entry");
  }
  return records;
}

// Releases the caller's image when the last entry in it goes.
struct ImageOwner {
  weft_weights_image image{};

  ~ImageOwner() {
    if (image.release) image.release(image.context);
  }
};

}  // namespace

Buffer WeightStore::find(const Digest& key, size_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found != entries_.end() && found->second.data.size() == bytes ? found->second.data : Buffer();
}

Buffer WeightStore::insert(const Digest& key, Buffer packed) {
  Entry replaced;  // Freed after the lock is, since that calls the host.
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[key];
  if (entry.data.data() && entry.data.size() == packed.size()) return entry.data;
  replaced = std::exchange(entry, {std::move(packed)});
  ++packed_count_;
  return entry.data;
}

void WeightStore::trim() {
  std::map<Digest, Entry> unused;
  const std::lock_guard lock(mutex_);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (!entry->second.imported && !entry->second.data.is_shared()) unused.insert(entries_.extract(entry));
  }
}

weft_weights_info WeightStore::info() const {
  const std::lock_guard lock(mutex_);
  weft_weights_info info{.entry_count = entries_.size(), .packed_count = packed_count_};
  for (const auto& [key, entry] : entries_) {
    size_t& total = entry.imported ? info.imported_bytes : info.allocated_bytes;
    total += entry.data.size();
  }
  return info;
}

Status WeightStore::export_image(const Writer& write) const {
  std::unique_lock lock(mutex_);
  const std::map<Digest, Entry> entries = entries_;
  lock.unlock();

  std::vector<ImageRecord> records;
  const uint64_t index_bytes = sizeof(ImageHeader) + entries.size() * sizeof(ImageRecord);
  const auto padding_after = [](uint64_t bytes) { return static_cast<size_t>(-bytes % kAlignment); };
  uint64_t end = index_bytes;
  for (const auto& [key, entry] : entries) {
    records.push_back({key, end + padding_after(end), entry.data.size()});
    end = records.back().offset + records.back().bytes;
  }

  const ImageHeader header{.entry_count = records.size(), .image_bytes = end};
  uint64_t written = 0;
  const auto append = [&](const void* data, size_t bytes) {
    written += bytes;
    return bytes == 0 ? Status() : write(data, bytes);
  };
  WEFT_TRY(append(&header, sizeof header));
  WEFT_TRY(append(records.data(), records.size() * sizeof(ImageRecord)));
  constexpr std::byte kZeros[kAlignment] = {};
  for (const auto& [key, entry] : entries) {
    WEFT_TRY(append(kZeros, padding_after(written)));
    WEFT_TRY(append(entry.data.data(), entry.data.size()));
  }
  return {};
}

Status WeightStore::import_image(const weft_weights_image& image) {
  WEFT_TRY_LET(records, image_records(image));
  const auto owner = std::make_shared<ImageOwner>();
  std::map<Digest, Entry> added;
  for (const ImageRecord& record : records) {
    const std::byte* data = static_cast<const std::byte*>(image.data) + record.offset;
    added[record.key] = {Buffer::borrowed(owner, data, static_cast<size_t>(record.bytes)), true};
  }

  // Nothing fails from here on.
  owner->image = image;
  const std::lock_guard lock(mutex_);
  entries_.merge(added);
  return {};
}

}  // namespace weft
