#include "cli/metadata.h"

#include <minizip/unzip.h>

#include <memory>

#include "cli/text.h"
#include "metadata_generated.h"

namespace weft::cli {
namespace {

constexpr size_t kMostLabelBytes = 64 << 20;

// Null if there is no such element.
template <class Table>
const Table* element_at(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list, size_t index) {
  return list && index < list->size() ? list->Get(index) : nullptr;
}

const schema::Subgraph* first_subgraph(const std::string& table) {
  if (table.empty()) return nullptr;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(table.data()), table.size());
  if (!schema::VerifyMetadataBuffer(verifier)) throw Error("the model's metadata is damaged");
  return element_at(schema::GetMetadata(table.data())->subgraphs(), 0);
}

std::vector<double> numbers_of(const flatbuffers::Vector<float>* list) {
  return list ? std::vector<double>(list->begin(), list->end()) : std::vector<double>();
}

std::string file_in_zip(const std::string& path, const std::string& name) {
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen64(path.c_str()), unzClose);
  unz_file_info64 entry{};
  const bool found = zip && unzLocateFile(zip.get(), name.c_str(), /*iCaseSensitivity=*/1) == UNZ_OK &&
                     unzGetCurrentFileInfo64(zip.get(), &entry, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK;
  if (!found) throw Error("the model does not hold the file " + name + " that its metadata names");
  if (entry.uncompressed_size > kMostLabelBytes) {
    throw Error(format("the model's %s is past the limit of %zu MiB", name.c_str(), kMostLabelBytes >> 20));
  }
  std::string contents(entry.uncompressed_size, '\0');
  // Closing compares the checksum.
  const bool sound = unzOpenCurrentFile(zip.get()) == UNZ_OK &&
                     unzReadCurrentFile(zip.get(), contents.data(), contents.size()) == std::ssize(contents) &&
                     unzCloseCurrentFile(zip.get()) == UNZ_OK;
  if (!sound) throw Error("the model's " + name + " is damaged");
  return contents;
}

}  // namespace

Metadata::Metadata(std::string_view table, std::string path) : table_(table), path_(std::move(path)) {}

PhotoHints Metadata::photo_hints(size_t input) const {
  const schema::Subgraph* subgraph = first_subgraph(table_);
  const schema::Tensor* tensor = subgraph ? element_at(subgraph->inputs(), input) : nullptr;
  PhotoHints hints;
  if (!tensor) return hints;
  const schema::Picture* picture = tensor->content() ? tensor->content()->properties_as_Picture() : nullptr;
  if (picture && picture->default_size()) {
    hints.height = picture->default_size()->height();
    hints.width = picture->default_size()->width();
  }
  for (size_t i = 0; const schema::Step* step = element_at(tensor->steps(), i); ++i) {
    if (const schema::MeanAndDeviation* stated = step->options_as_MeanAndDeviation()) {
      hints.scaling = {PixelRange::bytes(), numbers_of(stated->mean()), numbers_of(stated->deviation())};
    }
  }
  return hints;
}

std::optional<std::string> Metadata::label_file() const {
  const schema::Subgraph* subgraph = first_subgraph(table_);
  const schema::Tensor* tensor = subgraph ? element_at(subgraph->outputs(), 0) : nullptr;
  if (!tensor) return {};
  for (size_t i = 0; const schema::AttachedFile* file = element_at(tensor->files(), i); ++i) {
    if (file->kind() == schema::FileKind::AXIS_LABELS && file->name()) return file_in_zip(path_, file->name()->str());
  }
  return {};
}

}  // namespace weft::cli
