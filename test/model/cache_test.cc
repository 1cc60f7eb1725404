// Whatever happens to the cache's folder or to the model's file, the answer stays right.
#include "model/cache.h"

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include "base/system/system.h"
#include "support/scratch_folder.h"
#include "support/test_graph.h"

namespace weft::test {
namespace {

class CacheFolder : public testing::Test {
 protected:
  using Path = std::filesystem::path;
  static constexpr size_t kSide = 64, kModelBytes = kSide * kSide * sizeof(float);

  struct Outcome {
    float answer;
    bool packed;

    bool operator==(const Outcome&) const = default;
  };

  void SetUp() override {
    root_ = os::path_of(scratch_.path(""));
    folder_ = root_ / "made" / "cache";
    write_model(1);
  }

  // The model is a square filter whose weights are all equal. Its time of modification never changes.
  void write_model(float weight) const {
    const std::vector weights(kSide * kSide, weight);
    // In place, since Windows cannot cut a mapped file short.
    const auto mode = std::filesystem::exists(root_ / "model") ? std::ios::in : std::ios::out;
    std::ofstream(root_ / "model", std::ios::binary | mode)
        .write(reinterpret_cast<const char*>(weights.data()), kModelBytes);
    std::filesystem::last_write_time(root_ / "model", modified_);
  }

  // Does what a process would. The answer is the weight that the runtime computes with.
  Outcome start(
      const char* level = nullptr, const std::function<void()>& before_packing = [] {}) const {
    const os::File file(scratch_.path("model"), os::File::kRead);
    const auto mapping = file.map(kModelBytes);
    model::WeightsCache cache(os::text_of(folder_));
    cache.load("model", cache.key_of_file("model", file, {static_cast<const std::byte*>(mapping.get()), kModelBytes}));
    before_packing();

    TestGraph graph;
    graph.input(make_tensor({kSide}, std::vector(kSide, 1.0 / kSide)));
    graph.define({}, WEFT_OUTPUT);
    const DefinedGraph defined(graph);
    const weft_tensor filter{.shape = {2, {kSide, kSide}}, .role = WEFT_CONSTANT, .data = mapping.get(), .key = 1};
    const weft_node node{.op = WEFT_OP_FULLY_CONNECTED};
    weft_id inputs[2] = {}, output = 1;
    require_ok(weft_define_tensor(defined.subgraph.get(), &filter, &inputs[1]));
    require_ok(weft_define_node(defined.subgraph.get(), &node, 2, inputs, 1, &output));
    const weft_runtime_options options{.max_isa = level, .weights = cache.store()};
    weft_runtime* created = nullptr;
    require_ok(weft_create_runtime(defined.subgraph.get(), &options, &created));
    const RuntimeHandle runtime(created, weft_delete_runtime);
    cache.save();

    const std::vector<double> answers = invoke(runtime.get(), graph)[0].values();
    EXPECT_EQ(answers, std::vector(kSide, answers[0]));
    weft_weights_info info;
    require_ok(weft_get_weights_info(cache.store(), &info));
    return {static_cast<float>(answers[0]), info.packed_count != 0};
  }

  // Starts until the files are old enough for their hashes to be remembered, and have been.
  void settle(float answer) const {
    EXPECT_EQ(start().answer, answer);
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    EXPECT_EQ(start(), (Outcome{answer, false}));
  }

  std::vector<Path> files(const std::string& extension) const {
    std::vector<Path> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      if (entry.path().extension() == extension) found.push_back(entry.path());
    }
    return found;
  }

  // Leaves its size and its time of modification as they were.
  static void damage(const Path& path, size_t offset) {
    const auto modified = std::filesystem::last_write_time(path);
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
    file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ 0x40)).flush();
    std::filesystem::last_write_time(path, modified);
  }

  ScratchFolder scratch_;
  Path root_, folder_;
  const std::filesystem::file_time_type modified_ =
      std::filesystem::file_time_type::clock::now() - std::chrono::hours(1);
};

TEST_F(CacheFolder, SparesTheNextStartItsPacking) {
  EXPECT_EQ(start(), (Outcome{1, true}));
  const auto written = std::filesystem::last_write_time(files(".weights").at(0));
  settle(1);
  EXPECT_EQ(start(), (Outcome{1, false}));
  EXPECT_EQ(std::filesystem::last_write_time(files(".weights").at(0)), written);
}

TEST_F(CacheFolder, HoldsSeveralLevelsInOneFile) {
  for (const char* level : {"scalar", ""}) EXPECT_EQ(start(level).answer, 1);
  for (const char* level : {"scalar", ""}) EXPECT_EQ(start(level), (Outcome{1, false}));
  EXPECT_EQ(files(".weights").size(), 1U);
}

TEST_F(CacheFolder, NoticesAModelRewrittenWithTheSameSizeAndTime) {
  settle(1);
  for (const float weight : {2.0F, 3.0F, 4.0F}) {
    write_model(weight);
    EXPECT_EQ(start(), (Outcome{weight, true}));
  }
  EXPECT_EQ(files(".weights").size(), 1U);
}

TEST_F(CacheFolder, SavesNothingOfAModelThatChangedWhileItWasPacked) {
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  start(nullptr, [&] { write_model(2); });
  write_model(1);
  EXPECT_EQ(start(), (Outcome{1, true}));
}

TEST_F(CacheFolder, ReplacesAFileThatIsCutShortOrDamaged) {
  settle(1);
  const Path path = files(".weights").at(0);
  const size_t size = std::filesystem::file_size(path);
  for (const size_t place : {size_t{0}, size_t{40}, size / 2, size - 9, size - 1}) {
    damage(path, place);
    EXPECT_EQ(start(), (Outcome{1, true})) << "damaged at " << place;
    settle(1);
    std::filesystem::resize_file(path, place);
    EXPECT_EQ(start(), (Outcome{1, true})) << "cut at " << place;
    settle(1);
  }
}

TEST_F(CacheFolder, IgnoresDamagedNotes) {
  if (os::boot_identity().empty()) GTEST_SKIP() << "this system keeps no notes";
  settle(1);
  for (const size_t place : {0, 8, 16}) {
    damage(files(".model-hash").at(0), place);
    damage(files(".weights-hash").at(0), place);
    EXPECT_EQ(start(), (Outcome{1, false}));
  }
}

TEST_F(CacheFolder, IsReadWhenItCannotBeWritten) {
  start();
  std::filesystem::permissions(folder_, std::filesystem::perms{0555});
  EXPECT_EQ(start(), (Outcome{1, false}));
  write_model(2);
  EXPECT_EQ(start(), (Outcome{2, true}));
  std::filesystem::permissions(folder_, std::filesystem::perms{0755});

  folder_ = root_ / "model" / "cannot be made";
  EXPECT_EQ(start(), (Outcome{2, true}));
}

TEST_F(CacheFolder, LeavesTheFileToAnotherWriter) {
  start();
  const Path draft = files(".weights").at(0).replace_extension(".draft");
  std::ofstream(draft) << std::string(2 * kModelBytes, 'x');
  std::optional<os::File> other(std::in_place, os::text_of(draft), os::File::kCreateNoLink);
  ASSERT_TRUE(other->try_lock());
  write_model(2);
  EXPECT_EQ(start(), (Outcome{2, true}));
  EXPECT_EQ(std::filesystem::file_size(draft), 2 * kModelBytes);

  other.reset();  // As when that writer dies.
  EXPECT_EQ(start(), (Outcome{2, true}));
  EXPECT_EQ(start(), (Outcome{2, false}));
  EXPECT_TRUE(files(".draft").empty());
}

TEST_F(CacheFolder, ServesManyStartsAtOnce) {
  std::vector<std::thread> threads;
  for (const char* level : {"scalar", "", "scalar", ""}) {
    threads.emplace_back([this, level] {
      for (int i = 0; i < 5; ++i) EXPECT_EQ(start(level).answer, 1);
    });
  }
  for (std::thread& thread : threads) thread.join();
  settle(1);
}

TEST(CacheKeys, CoverAConstantsBytesAndScales) {
  Tensor tensor = Tensor{.type = WEFT_QI8, .scales = {1, 2}, .zero_points = {0, 1}}.resize({2, 3});
  const auto key = [&] { return model::key_of_constant(tensor.describe(WEFT_CONSTANT)); };
  const uint64_t first = key();
  EXPECT_EQ(key(), first);
  tensor.bytes[5] = 1;
  const uint64_t second = key();
  tensor.scales[1] = 3;
  const uint64_t third = key();
  tensor.zero_points[1] = 2;
  EXPECT_TRUE(first != second && second != third && third != key());
}

}  // namespace
}  // namespace weft::test
