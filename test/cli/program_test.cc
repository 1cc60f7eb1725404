// The whole program, from its command line to its files and messages.
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/system/file.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/harness.h"
#include "cli/npy.h"
#include "tflite/model_builder.h"

namespace weft::cli {
namespace {

namespace schema = tflite::schema;

std::string file_of(const test::FileModel& model) {
  const std::vector<uint8_t> bytes = model.serialize();
  return {bytes.begin(), bytes.end()};
}

// A model of one float input, and of one operator and one output for each code. Every tensor has the same name.
std::string fan_model(const std::vector<schema::Builtin>& codes, const std::vector<int32_t>& dims,
                      const char* name = "x") {
  test::FileModel model{.inputs = {0}};
  model.tensors.assign(codes.size() + 1, {.dims = dims, .name = name});
  for (const schema::Builtin code : codes) {
    model.outputs.push_back(static_cast<int32_t>(model.outputs.size()) + 1);
    model.operators.push_back({.code = code, .inputs = {0}, .outputs = {model.outputs.back()}, .custom_name = name});
  }
  return file_of(model);
}

class Program : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  int call(const Words& words) {
    std::vector<const char*> argv{"weft"};
    for (const std::string& word : words) argv.push_back(word.c_str());
    std::ostringstream out_stream, error_stream;
    const int status = run_program(static_cast<int>(argv.size()), argv.data(), out_stream, error_stream);
    out = out_stream.str();
    errors = error_stream.str();
    return status;
  }

  std::string succeed(const Words& words) {
    EXPECT_EQ(call(words), 0) << errors;
    EXPECT_EQ(errors, "");
    return out;
  }

  testing::AssertionResult fails(const Words& words, const std::string& cause, int status = 1) {
    EXPECT_EQ(call(words), status);
    EXPECT_EQ(out, "");
    EXPECT_TRUE(errors.starts_with("weft: ") && errors.find('\n') == errors.size() - 1) << errors;
    return has(errors, cause);
  }

  std::string save(const Array& array) { return folder.write("array.npy", encode_npy(array)); }
  Array load(const std::string& name) { return decode_npy(read_file(folder.path(name))); }

  ScratchFolder folder;
  std::string out, errors;
  const std::string model = folder.write("m.tflite", fan_model({schema::Builtin::NEG, schema::Builtin::ABS}, {1, 3}));
  const std::string input = folder.write("x.npy", encode_npy(array_of(kFloat32, {2, {1, 3}}, {1, -3, 2})));
};

TEST_F(Program, WritesEachOutputInOrder) {
  EXPECT_TRUE(
      has(succeed({"run", "--input", input, model, "--output-dir", folder.path("a/b"), "--threads", "2"}), "-1 3 -2"));
  EXPECT_EQ(folder.list("a/b"), (Words{"output_0.npy", "output_1.npy"}));
  EXPECT_EQ(values_of(load("a/b/output_0.npy")), (std::vector<double>{-1, 3, -2}));
  EXPECT_EQ(values_of(load("a/b/output_1.npy")), (std::vector<double>{1, 3, 2}));
}

TEST_F(Program, FollowsTheShapeOfItsInput) {
  succeed({"run", model, "--input", save(Array::zeros(kFloat32, {2, {4, 5}})), "--output-dir", folder.path("")});
  EXPECT_EQ(load("output_1.npy").description(), "float32 [4, 5]");
  succeed({"run", model, "--input", save(Array::zeros(kFloat32, {2, {0, 3}})), "--output-dir", folder.path("")});
  EXPECT_EQ(load("output_1.npy").description(), "float32 [0, 3]");
  const std::string clean = succeed({"run", model, "--input", input});
  EXPECT_EQ(succeed({"run", model, "--input", save(array_of(kFloat64, {1, {3}}, {1, -3, 2}))}), clean);
}

TEST_F(Program, ScalesAPhoto) {
  const std::string photo_model = folder.write("p.tflite", fan_model({schema::Builtin::NEG}, {1, 4, 8, 3}));
  const std::string photo = image_path("rgb.png");
  EXPECT_TRUE(fails({"run", photo_model, "--input", photo}, "give --range"));
  EXPECT_TRUE(has(succeed({"run", photo_model, "--input", photo, "--mean", "55, 10,20", "--std", "5"}), " -40 2 4 "));
  EXPECT_TRUE(
      has(succeed({"run", photo_model, "--input", photo, "--range", "1,2", "--resize", "pad", "--shape", "1,8,8,3"}),
          "[1, 8, 8, 3]  -1 -1 -1 "));
  EXPECT_TRUE(has(succeed({"run", photo_model, "--input", photo, "--range", "-2,5"}), "  -5 2 2 "));
  EXPECT_TRUE(fails({"run", photo_model, "--input", photo, "--range", "0,1", "--top", "1"}, "need a classifier"));
  EXPECT_TRUE(fails({"run", model, "--input", photo}, "rgb.png: an image needs"));
}

TEST_F(Program, NamesTheBestClasses) {
  EXPECT_EQ(succeed({"run", model, "--input", input, "--labels", folder.write("l.txt", "ant\r\nbee\r\ncat\r\n")}),
            "    score  class\n   3.0000      1  bee\n  -1.0000      0  ant\n  -2.0000      2  cat\n");
  EXPECT_EQ(succeed({"run", model, "--input", save(array_of(kFloat32, {2, {2, 2}}, {-1, -2, -4, -3})), "--top", "1"}),
            "   score  class\n  2.0000      1\n\n   score  class\n  4.0000      0\n");
  EXPECT_TRUE(fails({"run", model, "--input", input, "--labels", folder.write("l.txt", "ant\nbee\n")},
                    "l.txt: it has 2 labels, but the model has 3 classes"));
}

TEST_F(Program, RefusesToClassifyAnImageThatSpillsIntoTheBatch) {
  const test::FileModel flatten{
      .tensors = {{.dims = {1, 1, 2, 1}},
                  {.dims = {2}, .type = schema::Type::INT32, .data = test::bytes_of<int32_t>({-1, 2})},
                  {}},
      .operators = {{schema::Builtin::RESHAPE, {0, 1}, {2}}},
      .inputs = {0},
      .outputs = {2}};
  const std::string path = folder.write("f.tflite", file_of(flatten));
  succeed({"run", path, "--input", save(Array::zeros(kFloat32, {4, {3, 1, 2, 1}})), "--top", "1"});
  const std::string taller = save(Array::zeros(kFloat32, {4, {1, 3, 2, 1}}));
  EXPECT_TRUE(fails({"run", path, "--input", taller, "--top", "1"}, "on [1, 3, 2, 1] it gives 3 rows of scores"));
  EXPECT_TRUE(has(succeed({"run", path, "--input", taller}), "float32 [3, 2]"));
}

TEST_F(Program, RefusesBadFilesInOneLineAndWritesNothing) {
  const std::string whole = read_file(model), results = folder.path("results");
  const auto running = [&](const std::string& a_model, const std::string& an_input) {
    return Words{"run", a_model, "--input", an_input, "--output-dir", results};
  };
  EXPECT_TRUE(fails(running(folder.write("cut.tflite", whole.substr(0, whole.size() / 2)), input),
                    "cut.tflite: the model is damaged"));
  EXPECT_TRUE(fails(running(folder.write("m.onnx", "\x08\x09\x12\x07pytorch"), input), "m.onnx: "));
  EXPECT_TRUE(fails(running(folder.write("empty", ""), input), "is empty"));
  EXPECT_TRUE(fails(running(folder.path(""), input), "not a regular file"));
  EXPECT_TRUE(fails(running(folder.path("absent"), input), "No such file"));
  EXPECT_TRUE(fails(running(model, folder.path("")), "directory"));
  EXPECT_TRUE(fails(running(model, folder.write("x.npz", "PK\x03\x04")), "numpy.save"));
  EXPECT_TRUE(fails(running(model, folder.write("x.csv", "1,2,3")), "x.csv: it is not a .npy, PNG, JPEG or BMP file"));
  EXPECT_TRUE(
      fails({"run", model, "--output-dir", results}, "got 0 --input, but the model takes 1: 'x' float32 [1, 3]"));
  EXPECT_FALSE(std::filesystem::exists(os::path_of(results)));
}

TEST_F(Program, LeavesNoHalfWrittenOutput) {
  const auto running = [&](const std::string& name) {
    return Words{"run", model, "--input", input, "--output-dir", folder.path(name)};
  };
  EXPECT_TRUE(fails(running("x.npy/below"), "cannot create the folder"));

  std::filesystem::create_directories(os::path_of(folder.path("blocked/output_1.npy")));
  EXPECT_TRUE(fails(running("blocked"), "output_1.npy: it is a folder"));
  EXPECT_EQ(folder.list("blocked"), Words{"output_1.npy"});

#ifndef _WIN32
  // A limit on the size of files stands for a full disk. It also binds root, as permissions do not.
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{100, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const int status = call(running("full"));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(status, 1);
  EXPECT_TRUE(has(errors, "cannot write"));
  EXPECT_EQ(folder.list("full"), Words{});
#endif
}

TEST_F(Program, RefusesAWrongCommandLine) {
  EXPECT_TRUE(fails({}, "name a command", 2));
  EXPECT_TRUE(fails({"run"}, "model is required", 2));
  EXPECT_TRUE(fails({"bench", model, "--threads", "-1"}, "--threads", 2));
  EXPECT_TRUE(fails({"bench", model, "--seconds", "nan"}, "--seconds", 2));
  EXPECT_TRUE(fails({"run", model, "--range", "255"}, "two numbers", 2));
  EXPECT_TRUE(fails({"run", model, "--mean", "1,2"}, "one number or three", 2));
  EXPECT_TRUE(fails({"run", model, "--resize", "fit"}, "stretch", 2));
  EXPECT_TRUE(fails({"bench", model, "--isa", "z80"}, "z80"));
  EXPECT_TRUE(has(succeed({"--version"}), weft_version()));
  EXPECT_TRUE(has(succeed({"bench", "--help"}), "--no-winograd"));
}

TEST_F(Program, BenchReportsItsFigures) {
  const auto report =
      nlohmann::json::parse(succeed({"bench", model, "--seconds", "0", "--json", "--profile", "--isa", "scalar"}));
  for (const char* key : {"median_ms", "min_ms", "load_ms", "create_ms", "workspace_bytes", "weight_bytes"}) {
    EXPECT_TRUE(report.at(key).is_number()) << key;
  }
  EXPECT_EQ(report.at("isa"), "scalar");
  EXPECT_EQ(report.at("runs"), 3);
  EXPECT_EQ(report.at("threads"), weft_default_thread_count());
  ASSERT_EQ(report.at("operators").size(), 2);
  EXPECT_TRUE(has(report.at("operators")[1].at("name"), "abs"));
  EXPECT_TRUE(has(succeed({"bench", model, "--seconds", "0", "--profile", "--input", input}), "GMAC/s"));
}

TEST_F(Program, InspectShowsThePlanOrWhatIsUnsupported) {
  succeed({"inspect", model});
  for (const char* words : {"x  float32 [1, 3]", "negate", "abs", "workspace"}) EXPECT_TRUE(has(out, words));
  const std::string partial =
      folder.write("u.tflite", fan_model({schema::Builtin::NEG, schema::Builtin::HASHTABLE}, {1, 3}));
  EXPECT_TRUE(has(succeed({"inspect", partial}), "Unsupported: 1 of the file's 2 operators\n  1  HASHTABLE"));
  EXPECT_TRUE(fails({"run", partial, "--input", input}, "HASHTABLE"));
}

TEST_F(Program, NamesFromAModelStayText) {
  const char* name = "\"%s\\\x1B[31m\n\xFF";
  const std::string sound = folder.write("n.tflite", fan_model({schema::Builtin::NEG}, {1, 3}, name));
  const std::string custom = folder.write("c.tflite", fan_model({schema::Builtin::CUSTOM}, {1, 3}, name));
  for (const Words& words : {Words{"inspect", sound}, Words{"inspect", custom}, Words{"run", sound, "--input", input},
                             Words{"run", sound}, Words{"run", custom}}) {
    call(words);
    EXPECT_TRUE(has(out + errors, "%s"));
    EXPECT_EQ((out + errors).find_first_of("\x1B\xFF"), std::string::npos);
  }
#ifndef _WIN32  // It has no such names.
  const std::string odd_path = folder.write(name, read_file(sound));
  const auto report = nlohmann::json::parse(succeed({"bench", odd_path, "--seconds", "0", "--json", "--profile"}));
  EXPECT_TRUE(has(report.at("model"), "\"%s\\\x1B[31m\n\uFFFD"));
#endif
}

TEST_F(Program, DemoChecksItselfAndSaysThatItIsUntrained) {
  succeed({"demo", "--seconds", "0", "--threads", "2"});
  for (const char* words : {"seeded weights", "Agrees with the portable kernels", "[1, 1000]"}) {
    EXPECT_TRUE(has(out, words));
  }
}

}  // namespace
}  // namespace weft::cli
