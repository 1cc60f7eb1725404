// From an image file to a model's input: layout, size and scale, and what the model's metadata says of them.
#include "cli/photo.h"

#include <minizip/zip.h>

#include "cli/files.h"
#include "cli/harness.h"
#include "cli/metadata.h"
#include "metadata_generated.h"

namespace weft::cli {
namespace {

constexpr weft_shape kPhotoShape{4, {1, 4, 8, 3}};

Array fitted(const Port& port, const PhotoOptions& options = {}, const PhotoHints& hints = {}) {
  return fit_photo(read_file(image_path("rgb.png")), port, options, [&] { return hints; });
}

// The first pixel, which is red.
Values red(const Port& port, const PixelScaling& given = {}, const PixelScaling& stated = {}) {
  const Array array = fitted(port, {given}, {stated});
  return {array.get(0), array.get(1), array.get(2)};
}

const PhotoOptions kUnitRange{{PixelRange{0, 1}}};

TEST(FitPhoto, NeverGuessesTheScaleOfFloats) {
  for (const Element element : {kFloat32, Element{Element::kFloat, 2}}) {
    EXPECT_TRUE(refuses([&] { red({"x", element, kPhotoShape}); }, "give --range"));
  }
}

TEST(FitPhoto, ScalesAsTheOptionsOrElseTheMetadataSay) {
  const Port port{"x", kFloat32, kPhotoShape};
  const PixelScaling stated{PixelRange::bytes(), {127.5}, {127.5}};
  EXPECT_EQ(red(port, {}, stated), (Values{1, -1, -1}));
  EXPECT_EQ(red(port, {PixelRange{0, 255}}, stated), (Values{255, 0, 0}));
  EXPECT_EQ(red(port, {.mean = {0.5, 0.25, 0.75}, .deviation = {0.25, 0.5, 0.125}}), (Values{2, -0.5, -6}));
  EXPECT_EQ(red(port, {.mean = {55, 10, 20}, .deviation = {2}}), (Values{100, -5, -10}));
  EXPECT_EQ(red(port, {PixelRange{0, 1}, {2}}), (Values{-1, -2, -2}));
  EXPECT_TRUE(refuses([&] { red(port, {.deviation = {0}}); }, "cannot be scaled with 0"));
  EXPECT_TRUE(refuses([&] { red(port, {}, {PixelRange::bytes(), {1, 2}}); }, "metadata: 2 numbers"));
}

TEST(FitPhoto, GivesIntegersAllTheirCodesUnlessTold) {
  const Port codes{"x", kInt8, kPhotoShape, {{0.1, 7}}};
  EXPECT_EQ(red({"x", kUint8, kPhotoShape, {{0.1, 7}}}), (Values{255, 0, 0}));
  EXPECT_EQ(red(codes), (Values{127, -128, -128}));
  EXPECT_EQ(red(codes, {PixelRange{-1, 100}}), (Values{127, -3, -3}));
  EXPECT_EQ(red(codes, {}, {PixelRange::bytes(), {0}, {255}}), (Values{17, 7, 7}));
  EXPECT_EQ(red({"x", kInt64, kPhotoShape}), (Values{255, 0, 0}));
}

TEST(FitPhoto, FillsPlanesForAnInputWithChannelsFirst) {
  const Array pixels = fitted({"x", kFloat32, kPhotoShape}, kUnitRange);
  const Array planes = fitted({"x", kFloat32, {4, {1, 3, 4, 8}}}, kUnitRange);
  ASSERT_EQ(planes.description(), "float32 [1, 3, 4, 8]");
  for (size_t i = 0; i < pixels.size(); ++i) EXPECT_EQ(planes.get(i % 3 * 32 + i / 3), pixels.get(i));
  EXPECT_TRUE(refuses([] { fitted({"x", kFloat32, {4, {1, 4, 8, 5}}}, kUnitRange); }, "'x' is float32 [1, 4, 8, 5]"));
}

TEST(FitPhoto, KeepsItsSizeOrProportionsWhereTheModelLeavesThemOpen) {
  const auto shape_for = [](const weft_shape& declared, uint32_t open_axes, const PhotoHints& hints = {}) {
    return fitted({"x", kUint8, declared, {}, open_axes}, {}, hints).description();
  };
  EXPECT_EQ(shape_for({4, {1, 1, 1, 1}}, 0), "uint8 [1, 16, 32, 1]");
  EXPECT_EQ(shape_for({4, {1, 3, 1, 1}}, 0b1100), "uint8 [1, 3, 16, 32]");
  EXPECT_EQ(shape_for({4, {1, 5, 1, 3}}, 0b0100), "uint8 [1, 5, 10, 3]");
  EXPECT_EQ(shape_for({4, {1, 1, 1, 3}}, 0b0110, {.height = 6, .width = 7}), "uint8 [1, 6, 7, 3]");
}

// Metadata for one photo input and one output of classes.
std::string metadata_table() {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<float> mean{1, 2, 3}, deviation{4};
  const auto statistics = schema::CreateMeanAndDeviationDirect(builder, &mean, &deviation).Union();
  const std::vector steps{schema::CreateStep(builder, schema::StepOptions::MeanAndDeviation, statistics)};
  const auto picture = schema::CreatePicture(builder, schema::CreateSize(builder, 7, 6)).Union();
  const auto content = schema::CreateContent(builder, schema::Properties::Picture, picture);
  const std::vector files{schema::CreateAttachedFileDirect(builder, "notes.txt"),
                          schema::CreateAttachedFileDirect(builder, "labels.txt", schema::FileKind::AXIS_LABELS)};
  const std::vector inputs{schema::CreateTensorDirect(builder, content, &steps)};
  const std::vector outputs{schema::CreateTensorDirect(builder, 0, nullptr, &files)};
  const std::vector subgraphs{schema::CreateSubgraphDirect(builder, &inputs, &outputs)};
  schema::FinishMetadataBuffer(builder, schema::CreateMetadataDirect(builder, &subgraphs));
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

void append_zip(const std::string& path, const char* name, std::string_view contents) {
  zipFile zip = zipOpen(path.c_str(), APPEND_STATUS_CREATEAFTER);
  ASSERT_EQ(zipOpenNewFileInZip(zip, name, nullptr, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED, 1), ZIP_OK);
  ASSERT_EQ(zipWriteInFileInZip(zip, contents.data(), contents.size()), ZIP_OK);
  ASSERT_EQ(zipClose(zip, nullptr), ZIP_OK);
}

TEST(ModelMetadata, GivesScaleSizeAndLabels) {
  const ScratchFolder folder;
  const std::string path = folder.write("m.tflite", "the model");
  const Metadata metadata(metadata_table(), path);
  const PhotoHints hints = metadata.photo_hints(0);
  EXPECT_EQ(hints.scaling.mean, (Values{1, 2, 3}));
  EXPECT_EQ(hints.scaling.deviation, Values{4});
  EXPECT_EQ(hints.height, 6);
  EXPECT_EQ(hints.width, 7);
  EXPECT_FALSE(metadata.photo_hints(1).scaling.is_given());
  EXPECT_TRUE(refuses([&] { metadata.label_file(); }, "does not hold the file labels.txt"));
  append_zip(path, "labels.txt", "cat\ndog\n");
  EXPECT_EQ(metadata.label_file(), "cat\ndog\n");
}

TEST(ModelMetadata, MayBeAbsentOrDamaged) {
  EXPECT_FALSE(Metadata().label_file());
  EXPECT_FALSE(Metadata().photo_hints(0).scaling.is_given());
  EXPECT_TRUE(refuses([] { Metadata(metadata_table().substr(0, 40), "").photo_hints(0); }, "metadata is damaged"));
}

}  // namespace
}  // namespace weft::cli
