// The input is a list of edits to the files of a sound cache. After any of them a model gives the results that it gives
// without a cache. If an edit also forges the checksum, which lets it reach the index, the model must still run.
#include <cstring>
#include <map>

#include "cli/files.h"
#include "cli/model_engine.h"
#include "fuzz/libfuzzer.h"
#include "model/keys.h"
#include "support/scratch_folder.h"

namespace {

using namespace weft;

struct Edit {
  enum Kind : uint8_t { kOverwrite, kResize, kForgeChecksum, kKindCount };

  uint8_t file, kind;
  uint16_t place;
  char bytes[4];
};

class CachedModel {
 public:
  explicit CachedModel(const char* name) {
    arguments_.model = std::string(WEFT_CORPUS "/") + name;
    arguments_.engine.threads = 1;
    uncached_ = run();
    arguments_.cache = folder_.path("");
    run();
    for (const std::string& file : folder_.list("")) sound_files_[file] = cli::read_file(folder_.path(file));
    if (sound_files_.empty()) std::abort();
  }

  void run_after(std::span<const Edit> edits) const {
    std::map<std::string, std::string> files = sound_files_;
    bool forged = false;
    for (const Edit& edit : edits) {
      auto& [name, contents] = *std::next(files.begin(), edit.file % std::ssize(files));
      apply(edit, contents);
      forged |= edit.kind % Edit::kKindCount == Edit::kForgeChecksum && name.ends_with(".weights");
    }
    for (const auto& [name, contents] : files) folder_.write(name, contents);
    if (run() != uncached_ && !forged) std::abort();
  }

 private:
  static void apply(const Edit& edit, std::string& contents) {
    constexpr size_t kTrailerBytes = 2 * sizeof(uint64_t);
    const size_t place = edit.place % (contents.size() + sizeof edit.bytes);
    const auto kind = edit.kind % Edit::kKindCount;
    if (kind == Edit::kResize) {
      contents.resize(place);
    } else if (kind == Edit::kOverwrite && place < contents.size()) {
      std::copy_n(edit.bytes, std::min(sizeof edit.bytes, contents.size() - place), &contents[place]);
    } else if (kind == Edit::kForgeChecksum && contents.size() > kTrailerBytes) {
      const uint64_t hash =
          model::key_of_bytes(std::as_bytes(std::span(contents).first(contents.size() - kTrailerBytes)));
      std::memcpy(&contents[contents.size() - sizeof hash], &hash, sizeof hash);
    }
  }

  // The bytes of all outputs.
  std::string run() const {
    cli::ModelEngine engine(arguments_);
    engine.set_inputs(cli::sample_inputs(engine.signature().inputs));
    engine.invoke();
    std::string results;
    for (const cli::Array& output : engine.outputs()) results.append(output.bytes.begin(), output.bytes.end());
    return results;
  }

  test::ScratchFolder folder_;
  cli::Arguments arguments_;
  std::string uncached_;
  std::map<std::string, std::string> sound_files_;  // By name.
};

}  // namespace

// The size chooses the model.
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const CachedModel models[] = {CachedModel("tflite/float.tflite"), CachedModel("tflite/int8_by_channel.tflite"),
                                       CachedModel("tflite/int4_in_blocks.tflite"), CachedModel("tflite/lstm.tflite")};
  std::vector<Edit> edits(size / sizeof(Edit));
  std::ranges::copy(std::as_bytes(std::span(data, edits.size() * sizeof(Edit))),
                    std::as_writable_bytes(std::span(edits)).begin());
  models[size % std::size(models)].run_after(edits);
  return 0;
}
