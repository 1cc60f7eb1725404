#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "support/scratch_folder.h"
#include "tflite/opened_model.h"

namespace weft::test {
namespace {

using schema::Builtin;
using schema::Type;
using Rows = std::vector<std::vector<float>>;

TEST(Reader, RunsAModelAtAnyAlignment) {
  for (size_t misalignment = 0; misalignment < 8; ++misalignment) {
    EXPECT_EQ(OpenedModel(addition_model().serialize(), misalignment).run({1, 2, 3}), (Rows{{11, 22, 33}}));
  }
}

TEST(Reader, DescribesInputsAndOutputs) {
  const FileModel model{
      .tensors = {{.dims = {4, 2}, .type = Type::INT8, .name = "codes", .scales = {0.5F}, .zero_points = {-3}},
                  {.dims = {7}, .type = Type::UINT8, .name = "bytes"},
                  {.type = Type::INT32, .name = "shape"}},
      .operators = {{Builtin::SHAPE, {0}, {2}}},
      .inputs = {1, 0},
      .outputs = {2}};
  const OpenedModel opened(model);
  const weft_tflite_info& info = opened.info;
  ASSERT_EQ(opened.status, WEFT_OK) << opened.error;
  ASSERT_EQ(info.input_count, 2);
  ASSERT_EQ(info.output_count, 1);
  EXPECT_STREQ(info.inputs[0].name, "bytes");
  EXPECT_EQ(info.inputs[0].type, WEFT_U8);
  EXPECT_EQ(info.inputs[1].type, WEFT_QI8);
  EXPECT_EQ(info.inputs[1].quantization.scale, 0.5F);
  EXPECT_EQ(info.inputs[1].quantization.zero_point, -3);
  EXPECT_STREQ(info.outputs[0].type_name, "INT32");
  EXPECT_EQ(info.outputs[0].shape.rank, 1);
  EXPECT_EQ(info.outputs[0].shape.dims[0], 2);
}

TEST(Reader, AnyTensorCanBeAnOutput) {
  FileModel model = addition_model();
  model.outputs = {2, 0, 1, 2};
  EXPECT_EQ(OpenedModel(model).run({1, 2, 3}), (Rows{{11, 22, 33}, {1, 2, 3}, {10, 20, 30}, {11, 22, 33}}));
}

TEST(Reader, ExpandsSparseConstants) {
  EXPECT_EQ(OpenedModel(sparse_model()).run({1, 1, 1}), (Rows{{1, 6, 1, 7, 1, 8}}));
  FileModel by_columns = sparse_model();
  by_columns.tensors[1].sparse = {{0, 1, 2, 3}, {1, 0, 1}, {1, 0}};
  EXPECT_EQ(OpenedModel(by_columns).run({1, 1, 1}), (Rows{{1, 7, 1, 6, 1, 8}}));
}

TEST(Reader, FindsAnUnalignedBufferAfterTheFlatbuffer) {
  FileModel model = addition_model();
  model.tensors[1] = {.dims = {3}, .offset = 2001, .size = 12};
  std::vector<uint8_t> bytes = model.serialize();
  bytes.resize(2001);
  for (const uint8_t byte : bytes_of<float>({4, 5, 6})) bytes.push_back(byte);
  EXPECT_EQ(OpenedModel(bytes).run({1, 2, 3}), (Rows{{5, 7, 9}}));
}

// Each of `depth` subgraphs calls the next one twice, and the last adds {10, 20, 30}.
FileModel doubling_calls(int32_t depth) {
  const auto calling = [](int32_t next) {
    const auto call = [&](int32_t from, int32_t to) {
      return FileModel::Operator{Builtin::STABLEHLO_COMPOSITE, {from}, {to}, 1, "twice", 0, next};
    };
    return FileModel{std::vector<FileModel::Tensor>(3, {.dims = {1, 3}}), {call(0, 1), call(1, 2)}, {0}, {2}};
  };
  FileModel model = calling(1);
  for (int32_t next = 2; next <= depth; ++next) model.later_subgraphs.push_back(calling(next));
  model.later_subgraphs.push_back(addition_model());
  return model;
}

TEST(Reader, InlinesCompositesUpToALimit) {
  EXPECT_EQ(OpenedModel(doubling_calls(3)).run({1, 2, 3}), (Rows{{81, 162, 243}}));
  FileModel endless = doubling_calls(30);
  endless.later_subgraphs.back().operators.clear();
  endless.later_subgraphs.back().outputs = {0};
  EXPECT_TRUE(OpenedModel(endless).fails(WEFT_UNSUPPORTED, "(twice) cannot run: the calls add up"));
}

TEST(Reader, RefusesNothingOnAPlaceholder) {
  FileModel model{.tensors = {{.dims = {1, 1}, .signature = {1, -1}},
                              {.dims = {2}, .type = Type::INT32, .data = bytes_of<int32_t>({-1, 4})},
                              {},
                              {}},
                  .operators = {{Builtin::RESHAPE, {0, 1}, {2}}, {Builtin::NEG, {2}, {3}}},
                  .inputs = {0},
                  .outputs = {3}};
  OpenedModel opened(model);
  ASSERT_EQ(opened.status, WEFT_OK) << opened.error;
  const size_t length = opened.info.inputs[0].shape.dims[1];
  EXPECT_EQ(opened.run(std::vector<float>(length, 2)), (Rows{std::vector<float>(length, -2)}));
  model.tensors[0].signature.clear();
  EXPECT_TRUE(OpenedModel(model).fails(WEFT_UNSUPPORTED, "(RESHAPE)"));
}

TEST(Reader, ListsEveryUnsupportedOperator) {
  FileModel model = addition_model();
  model.tensors.resize(8, {.dims = {1, 3}});
  model.tensors[5].type = Type::STRING;
  model.operators = {{Builtin::SKIP_GRAM, {0}, {3}},
                     {Builtin::ADD, {3, 1}, {4}},
                     {Builtin::ABS, {4}, {5}},
                     {.code = Builtin::CUSTOM, .inputs = {5}, .outputs = {6}, .custom_name = "Mine"},
                     {.code = Builtin::ADD, .inputs = {6, 1}, .outputs = {7}, .version = 99},
                     {static_cast<Builtin>(5000), {7}, {2}}};
  const OpenedModel opened(model);
  EXPECT_TRUE(
      opened.fails(WEFT_UNSUPPORTED, "operator 0 (SKIP_GRAM) cannot run: Weft has no such operator (and 4 more"));
  std::vector<std::string> lines;
  for (const auto& [index, name, reason] : std::span(opened.info.unsupported, opened.info.unsupported_count)) {
    lines.push_back(std::to_string(index) + " " + name + ": " + reason);
  }
  const std::vector<std::string> wanted = {
      "0 SKIP_GRAM: Weft has no such operator", "2 ABS: tensor 5 has the unsupported type STRING",
      "3 Mine: Weft has no such operator", "4 ADD: it has version 99, and Weft knows 6",
      "5 BUILTIN_5000: Weft has no such operator"};
  EXPECT_EQ(lines, wanted);
}

TEST(Reader, NamesAnUnsupportedInputThatNothingReads) {
  FileModel model = addition_model();
  model.tensors.push_back({.type = Type::STRING, .name = std::string(5000, 'n')});
  model.inputs.push_back(3);
  const OpenedModel opened(model);
  EXPECT_TRUE(opened.fails(WEFT_UNSUPPORTED, "STRING"));
  EXPECT_EQ(opened.info.inputs[1].id, WEFT_NO_ID);
}

TEST(Reader, OpensOnlyRegularFiles) {
  const test::ScratchFolder folder;
  const std::vector<uint8_t> bytes = addition_model().serialize();
  std::vector refusals{std::pair("", "regular"), {"absent", "No such file"}};
#ifndef _WIN32
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), 0600), 0);
  refusals.emplace_back("pipe", "regular");
#endif

  weft_tflite_model* model = nullptr;
  for (const auto& [name, words] : refusals) {
    EXPECT_EQ(weft_tflite_open_file(folder.path(name).c_str(), &model), WEFT_INVALID_ARGUMENT);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, weft_last_error());
    EXPECT_EQ(model, nullptr);
  }
  const std::string path = folder.write("model", {bytes.begin(), bytes.end()});
  EXPECT_EQ(weft_tflite_open_file(path.c_str(), &model), WEFT_OK) << weft_last_error();
  weft_tflite_delete_model(model);
}

TEST(Reader, RefusesNullArguments) {
  const OpenedModel opened(addition_model());
  weft_tflite_model* model = nullptr;
  const weft_subgraph* subgraph = nullptr;
  weft_tflite_info info;
  for (const weft_status status :
       {weft_tflite_open_file(nullptr, &model), weft_tflite_open_file("x", nullptr),
        weft_tflite_open_memory(8, nullptr, &model), weft_tflite_open_memory(1, "x", nullptr),
        weft_tflite_get_subgraph(nullptr, &subgraph), weft_tflite_get_subgraph(opened.model.get(), nullptr),
        weft_tflite_get_info(nullptr, &info), weft_tflite_get_info(opened.model.get(), nullptr)}) {
    EXPECT_EQ(status, WEFT_INVALID_ARGUMENT);
  }
  weft_tflite_delete_model(nullptr);
}

}  // namespace
}  // namespace weft::test
