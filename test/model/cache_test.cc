// Whatever happens to the cache's folder or to the model's file, the answer stays right.
#include "model/cache.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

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
    std::string pattern = testing::TempDir() + "weft_cache_XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    folder_ = root_ / "made" / "cache";
    write_model(1);
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  // The model is a square filter whose weights are all equal. Its time of modification never changes.
  void write_model(float weight) const {
    const std::vector weights(kSide * kSide, weight);
    std::ofstream(root_ / "model", std::ios::binary).write(reinterpret_cast<const char*>(weights.data()), kModelBytes);
    const timespec times[] = {{1000000000, 0}, {1000000000, 0}};
    utimensat(AT_FDCWD, (root_ / "model").c_str(), times, 0);
  }

  // Does what a process would. The answer is the weight that the runtime computes with.
  Outcome start(
      const char* level = nullptr, const std::function<void()>& before_packing = [] {}) const {
    const int file = open((root_ / "model").c_str(), O_RDONLY);
    void* mapping = mmap(nullptr, kModelBytes, PROT_READ, MAP_PRIVATE, file, 0);
    model::WeightsCache cache(folder_);
    cache.load("model", cache.key_of_file("model", file, {static_cast<const std::byte*>(mapping), kModelBytes}));
    close(file);
    before_packing();

    TestGraph graph;
    graph.input(make_tensor({kSide}, std::vector(kSide, 1.0 / kSide)));
    graph.define({}, WEFT_OUTPUT);
    const DefinedGraph defined(graph);
    const weft_tensor filter{.shape = {2, {kSide, kSide}}, .role = WEFT_CONSTANT, .data = mapping, .key = 1};
    const weft_node node{.op = WEFT_OP_FULLY_CONNECTED};
    weft_id inputs[2] = {}, output = 1;
    require_ok(weft_define_tensor(defined.subgraph.get(), &filter, &inputs[1]));
    require_ok(weft_define_node(defined.subgraph.get(), &node, 2, inputs, 1, &output));
    const weft_runtime_options options{.max_isa = level, .weights = cache.store()};
    weft_runtime* created = nullptr;
    require_ok(weft_create_runtime(defined.subgraph.get(), &options, &created));
    const RuntimeHandle runtime(created, weft_delete_runtime);
    cache.save();
    munmap(mapping, kModelBytes);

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

  Path root_, folder_;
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
  settle(1);
  for (const size_t place : {0, 8, 16}) {
    damage(files(".model-hash").at(0), place);
    damage(files(".weights-hash").at(0), place);
    EXPECT_EQ(start(), (Outcome{1, false}));
  }
}

TEST_F(CacheFolder, IsReadWhenItCannotBeWritten) {
  start();
  chmod(folder_.c_str(), 0555);
  EXPECT_EQ(start(), (Outcome{1, false}));
  write_model(2);
  EXPECT_EQ(start(), (Outcome{2, true}));
  chmod(folder_.c_str(), 0755);

  folder_ = root_ / "model" / "cannot be made";
  EXPECT_EQ(start(), (Outcome{2, true}));
}

TEST_F(CacheFolder, LeavesTheFileToAnotherWriter) {
  start();
  const Path draft = files(".weights").at(0).replace_extension(".draft");
  std::ofstream(draft) << std::string(2 * kModelBytes, 'x');
  const int other = open(draft.c_str(), O_WRONLY);
  ASSERT_EQ(flock(other, LOCK_EX), 0);
  write_model(2);
  EXPECT_EQ(start(), (Outcome{2, true}));
  EXPECT_EQ(std::filesystem::file_size(draft), 2 * kModelBytes);

  close(other);  // As when that writer dies.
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
