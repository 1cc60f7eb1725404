#include "tflite/reader/container.h"

#include <cstring>

#include "container_generated.h"

namespace weft::tflite {
namespace {

using model::Bytes;
using model::damaged;

constexpr std::string_view kContainerMagic = "LITERTLM";
constexpr uint32_t kContainerVersion = 1;
constexpr size_t kMaxSections = 256;
constexpr std::string_view kMainModelType = "tf_lite_prefill_decode";

// The index follows it.
struct ContainerHeader {
  char magic[8];
  uint32_t major, minor, patch, unused;
  uint64_t index_end;
};

const container::Sections& verified_sections(Bytes file) {
  ContainerHeader header{};
  if (file.size() < sizeof header) damaged("the container is too short");
  std::memcpy(&header, file.data(), sizeof header);
  if (header.major != kContainerVersion) model::refuse("the container has format version ", header.major, ", not 1");
  if (header.index_end < sizeof header || header.index_end > file.size()) damaged("the container's index is cut short");
  const Bytes bytes = file.subspan(sizeof header, header.index_end - sizeof header);
  flatbuffers::Verifier verifier(bytes.data(), std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!container::VerifyIndexBuffer(verifier)) damaged("the container's index is not sound");
  const container::Sections* contents = container::GetIndex(bytes.data())->contents();
  if (!contents || !contents->sections()) damaged("the container has no sections");
  if (contents->sections()->size() > kMaxSections) model::refuse("the container has over ", kMaxSections, " sections");
  return *contents;
}

std::string model_type(const container::Section& section) {
  if (!section.items()) return "";
  for (const container::Item* item : *section.items()) {
    const container::Text* text = item->value_as_Text();
    if (item->key() && item->key()->string_view() == "model_type" && text && text->value()) return text->value()->str();
  }
  return "";
}

}  // namespace

bool is_container(Bytes file) {
  return file.size() >= kContainerMagic.size() &&
         std::ranges::equal(file.first(kContainerMagic.size()), kContainerMagic);
}

std::vector<ContainedModel> list_container(Bytes file) {
  std::vector<ContainedModel> models;
  std::vector<ContainedModel> weights;
  uint64_t model_bytes = 0;
  for (const container::Section* section : *verified_sections(file).sections()) {
    if (section->begin() > section->end() || section->end() > file.size()) {
      damaged("a section ends past the end of the container, which may be truncated");
    }
    const Bytes bytes = file.subspan(section->begin(), section->end() - section->begin());
    if (section->type() == container::SectionType::WEIGHTS) weights.push_back({model_type(*section), {}, bytes});
    if (section->type() != container::SectionType::MODEL) continue;
    model_bytes += bytes.size();
    if (section->begin() % sizeof(uint64_t) != 0 || model_bytes > file.size()) {
      damaged("the container's models overlap or are not aligned");
    }
    models.push_back({model_type(*section), bytes});
  }
  if (models.empty()) model::refuse("the container holds no TFLite model");
  for (ContainedModel& contained : models) {
    const auto own = std::ranges::find(weights, contained.name, &ContainedModel::name);
    if (own != weights.end()) contained.weights = own->weights;
  }
  const auto main = std::ranges::find(models, kMainModelType, &ContainedModel::name);
  if (main != models.end()) std::rotate(models.begin(), main, main + 1);
  return models;
}

}  // namespace weft::tflite
