#include <functional>

#include "support/expect.h"
#include "tflite/opened_model.h"

namespace weft::test {
namespace {

struct Fault {
  const char* words;
  std::function<void(FileModel&)> apply;
};

void expect_faults(const FileModel& sound, weft_status status, std::initializer_list<Fault> faults) {
  ASSERT_EQ(OpenedModel(sound).status, WEFT_OK) << weft_last_error();
  for (const Fault& fault : faults) {
    FileModel model = sound;
    fault.apply(model);
    EXPECT_TRUE(OpenedModel(model).fails(status, fault.words)) << "fault " << &fault - faults.begin();
  }
}

TEST(BadFiles, ForeignFormatsAreNamed) {
  for (const auto& [start, words] : {std::pair<std::string, std::string>("", "empty"),
                                     {"TFL3", "too short"},
                                     {"\x08\x07\x12\x07pytorch", "ONNX"},
                                     {"PK\3\4 and more", "archive"},
                                     {"version 1 of a pointer", "Git LFS"},
                                     {"some other text", "identifier"}}) {
    EXPECT_TRUE(OpenedModel(std::vector<uint8_t>(start.begin(), start.end())).fails(WEFT_INVALID_DATA, words));
  }
}

TEST(BadFiles, EveryTruncationIsRefused) {
  const std::vector<uint8_t> bytes = sparse_model().serialize();
  for (auto end = bytes.begin(); end != bytes.end(); ++end) {
    EXPECT_EQ(OpenedModel(std::vector(bytes.begin(), end)).status, WEFT_INVALID_DATA) << end - bytes.begin();
  }
}

TEST(BadFiles, BrokenStructure) {
  expect_faults(addition_model(), WEFT_INVALID_DATA,
                {{"no subgraph", [](FileModel& m) { m.subgraph_count = 0; }},
                 {"names tensor 3", [](FileModel& m) { m.operators[0].inputs[1] = 3; }},
                 {"names tensor -2", [](FileModel& m) { m.operators[0].outputs[0] = -2; }},
                 {"names tensor -1", [](FileModel& m) { m.outputs[0] = -1; }},
                 {"names buffer 9", [](FileModel& m) { m.tensors[1].buffer = 9; }},
                 {"list of codes", [](FileModel& m) { m.operators[0].code_index = 1; }},
                 {"two sources", [](FileModel& m) { m.inputs.push_back(0); }},
                 {"two sources", [](FileModel& m) { m.operators.push_back(m.operators[0]); }},
                 {"read before it is written", [](FileModel& m) { m.operators[0].inputs[0] = 2; }},
                 {"has 11 bytes, but its shape needs 12", [](FileModel& m) { m.tensors[1].data.pop_back(); }},
                 {"past the end", [](FileModel& m) { m.tensors[1] = {.offset = 1 << 20, .size = 4}; }},
                 {"past the end", [](FileModel& m) { m.tensors[1] = {.offset = 8, .size = UINT64_MAX - 3}; }}});
}

TEST(BadFiles, BrokenSparseLayouts) {
  expect_faults(sparse_model(), WEFT_INVALID_DATA,
                {{"sparse layout", [](FileModel& m) { m.tensors[1].sparse.columns[0] = 3; }},
                 {"sparse layout", [](FileModel& m) { m.tensors[1].sparse.columns[0] = -1; }},
                 {"sparse layout", [](FileModel& m) { m.tensors[1].sparse.segments[2] = 4; }},
                 {"sparse layout", [](FileModel& m) { m.tensors[1].sparse.segments[1] = -1; }},
                 {"sparse layout", [](FileModel& m) { m.tensors[1].sparse.segments.pop_back(); }},
                 {"sparse layout", [](FileModel& m) { m.tensors[1].sparse.order[1] = 0; }},
                 {"sparse layout", [](FileModel& m) { m.tensors[1].data.resize(8); }}});
}

TEST(BadFiles, UnusableOperands) {
  const FileModel::Tensor codes{.dims = {3}, .type = schema::Type::INT8, .data = {1, 2, 3}, .scales = {1, 1, 1}};
  expect_faults(addition_model(), WEFT_UNSUPPORTED,
                {{"format version 4", [](FileModel& m) { m.version = 4; }},
                 {"input 1 is missing", [](FileModel& m) { m.operators[0].inputs[1] = -1; }},
                 {"output 0 is missing", [](FileModel& m) { m.operators[0].outputs[0] = -1; }},
                 {"has no value", [](FileModel& m) { m.tensors[1].data.clear(); }},
                 {"a variable with a value", [](FileModel& m) { m.tensors[1].variable = true; }},
                 {"needs weft_model.h", [](FileModel& m) { m.tensors[1] = {.dims = {3}, .variable = true}; }},
                 {"rank 9", [](FileModel& m) { m.tensors[0].dims.resize(9, 1); }},
                 {"dimension -1", [](FileModel& m) { m.tensors[0].dims[0] = -1; }},
                 {"(ADD)", [](FileModel& m) { m.tensors[1].dims.assign(6, INT32_MAX); }},
                 {"(ADD)", [](FileModel& m) { m.tensors[0].dims[1] = 2; }},
                 {"the stride is 0", [](FileModel& m) { m.operators[0].code = schema::Builtin::MAX_POOL_2D; }},
                 {"2 scales", [&](FileModel& m) { (m.tensors[1] = codes).scales.pop_back(); }},
                 {"2 zero points", [&](FileModel& m) {
                    (m.tensors[1] = codes).zero_points = {0, 1};
                  }}});
}

TEST(BadFiles, ASmallFileCannotAskForMuchMemory) {
  FileModel sparse = sparse_model();
  sparse.tensors[1].dims[1] = 50'000'000;
  EXPECT_TRUE(OpenedModel(sparse).fails(WEFT_UNSUPPORTED, "far more memory"));
  FileModel shared = addition_model();
  shared.tensors.back().name.assign(100'000, 'n');
  shared.extra_tensors = 50'000;
  EXPECT_TRUE(OpenedModel(shared).fails(WEFT_INVALID_DATA, "far longer than the file"));
}

// With wrong operands, no rule may crash, and each refusal has its reason.
TEST(BadFiles, EveryOperatorOnRandomOperands) {
  for_each_seed(40, [](Random& random) {
    const auto up_to = [&](int highest) { return static_cast<int32_t>(random.between(0, highest)); };
    FileModel model{.inputs = {0, 1}, .outputs = {8}};
    for (int i = 0; i < 10; ++i) {
      FileModel::Tensor tensor{.type = up_to(1) ? schema::Type::INT32 : schema::Type::FLOAT32};
      for (int rank = up_to(1) ? up_to(1) : up_to(6); rank > 0; --rank) tensor.dims.push_back(up_to(3));
      std::vector<int32_t> values(729);
      for (int32_t& value : values) value = up_to(15) ? up_to(5) - 2 : INT32_MAX;
      tensor.data = bytes_of(values);
      model.tensors.push_back(tensor);
    }
    for (const schema::Builtin code : schema::EnumValuesBuiltin()) {
      model.operators = {{code, std::vector<int32_t>(up_to(5)), up_to(5) ? std::vector{8} : std::vector{8, 9}}};
      for (int32_t& input : model.operators[0].inputs) input = up_to(8) - 1;
      const OpenedModel opened(model);
      if (opened.status != WEFT_OK && opened.status != WEFT_INVALID_DATA) {
        EXPECT_TRUE(opened.fails(WEFT_UNSUPPORTED, "cannot run: "));
      }
    }
  });
}

TEST(BadFiles, ChangedBytesGiveAStatus) {
  const std::vector<uint8_t> sound = sparse_model().serialize();
  for (size_t i = 0; i < sound.size(); ++i) {
    for (const int flipped : {0x01, 0x04, 0x80, 0xFF}) {
      std::vector<uint8_t> bytes = sound;
      bytes[i] ^= flipped;
      const weft_status status = OpenedModel(bytes).status;
      EXPECT_TRUE(status == WEFT_OK || status == WEFT_INVALID_DATA || status == WEFT_UNSUPPORTED) << "byte " << i;
    }
  }
}

}  // namespace
}  // namespace weft::test
