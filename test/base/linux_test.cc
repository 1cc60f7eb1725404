#include "base/system/linux.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "support/scratch_folder.h"
#include "weft.h"

namespace weft {
namespace {

// A folder that stands for a machine's /proc and /sys.
class LinuxProcessors : public testing::Test {
 protected:
  void write(const std::string& path, const std::string& contents) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << contents << '\n';
  }
  std::optional<size_t> limit() const { return os::cgroup_processor_limit(root_); }
  size_t big_among(std::vector<size_t> processors) const { return os::count_big_processors(root_, processors); }

 private:
  test::ScratchFolder folder_;
  std::string root_ = folder_.path("root");
};

TEST_F(LinuxProcessors, IsTheLeastOfAllAncestorsInVersion2) {
  EXPECT_EQ(limit(), std::nullopt);
  write("/proc/self/mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/sda rw\n30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 none rw");
  write("/proc/self/cgroup", "0::/pod/box");
  write("/sys/fs/cgroup/pod/box/cpu.max", "max 100000");
  EXPECT_EQ(limit(), std::nullopt);
  write("/sys/fs/cgroup/pod/cpu.max", "450000 100000");
  EXPECT_EQ(limit(), 4U);
  write("/sys/fs/cgroup/pod/box/cpu.max", "600000 100000");
  EXPECT_EQ(limit(), 4U);
  write("/sys/fs/cgroup/pod/box/cpu.max", "20000 100000");
  EXPECT_EQ(limit(), 1U);
}

TEST_F(LinuxProcessors, LeavesOutLittleCores) {
  EXPECT_EQ(big_among({0, 1, 2, 3}), 4U);
  const char* capacities[] = {"280", "280", "855", "1024"};
  for (size_t i = 0; i < 4; ++i) {
    write("/sys/devices/system/cpu/cpu" + std::to_string(i) + "/cpu_capacity", capacities[i]);
  }
  EXPECT_EQ(big_among({0, 1, 2, 3}), 2U);
  EXPECT_EQ(big_among({0, 1}), 2U);
}

TEST_F(LinuxProcessors, FindsAContainersOwnPartInVersion1) {
  write("/proc/self/mountinfo",
        "31 20 0:27 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 20 0:28 /docker/a /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct");
  write("/proc/self/cgroup", "5:cpuset:/docker/a/other\n4:cpu,cpuacct:/docker/a/job");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(limit(), std::nullopt);
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000");
  EXPECT_EQ(limit(), 3U);
  write("/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "50000");
  write("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "100000");
  EXPECT_EQ(limit(), 2U);
}

TEST_F(LinuxProcessors, IgnoresWhatItCannotRead) {
  write("/proc/self/mountinfo", "\n- -\n30 20 0:26 / /groups rw - cgroup2");
  write("/proc/self/cgroup", "nonsense");
  for (const char* contents : {"", "100000", "100000 0", "many few"}) {
    write("/groups/cpu.max", contents);
    EXPECT_EQ(limit(), std::nullopt) << contents;
  }
}

TEST(DefaultThreadCount, FollowsTheAffinityMask) {
  std::thread([] {
    cpu_set_t set;
    ASSERT_EQ(sched_getaffinity(0, sizeof set, &set), 0);
    const auto allowed = static_cast<size_t>(CPU_COUNT(&set));
    EXPECT_EQ(weft_default_thread_count(), std::min(allowed, os::cgroup_processor_limit("").value_or(allowed)));
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    ASSERT_EQ(sched_setaffinity(0, sizeof set, &set), 0);
    EXPECT_EQ(weft_default_thread_count(), 1U);
  }).join();
}

}  // namespace
}  // namespace weft
