// Linux and Android, beyond posix.cc.
#ifdef __linux__
#include "base/system/linux.h"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "base/system/system.h"

namespace weft::os {
namespace {

bool lists_cpu_controller(const std::string& list) { return ("," + list + ",").find(",cpu,") != std::string::npos; }

// A line is "id:controllers:path". Version 2 lists no controllers.
std::optional<std::string> own_cgroup(const std::string& root, bool version2) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (version2 ? controllers.empty() : lists_cpu_controller(controllers)) return path;
  }
  return std::nullopt;
}

// No quota reads "max" in version 2, which leaves 0 here, and -1 in version 1.
size_t quota_in_folder(const std::string& folder, bool version2) {
  int64_t quota = 0, period = 0;
  if (version2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<size_t>(std::clamp<int64_t>(quota / period, 1, INT32_MAX)) : SIZE_MAX;
}

// A line of mountinfo is "id parent device top point options... - type source options".
size_t quota_under_mount(const std::string& root, const std::string& line) {
  std::istringstream fields(line);
  std::string skipped, top, point, type, options;
  fields >> skipped >> skipped >> skipped >> top >> point;
  while (fields >> skipped && skipped != "-") continue;
  fields >> type >> skipped >> options;
  const bool version2 = type == "cgroup2";
  if (!version2 && !(type == "cgroup" && lists_cpu_controller(options))) return SIZE_MAX;

  // A container sees only the part of the hierarchy below `top`.
  std::string path = own_cgroup(root, version2).value_or("");
  if (top != "/") path = (path + "/").starts_with(top + "/") ? path.substr(top.size()) : "";
  const std::string mount = root + point;
  size_t least = quota_in_folder(mount, version2);
  for (; path.starts_with('/'); path.resize(path.rfind('/'))) {
    least = std::min(least, quota_in_folder(mount + path, version2));
  }
  return least;
}

#if defined(__aarch64__) || defined(__arm__)
constexpr bool kMayHaveLittleCores = true;
#else
constexpr bool kMayHaveLittleCores = false;
#endif

size_t big_processors_in_affinity_mask() {
  cpu_set_t sets[8];  // One holds 1024 processors, and the kernel refuses a mask shorter than its own.
  if (sched_getaffinity(0, sizeof sets, sets) != 0) return std::thread::hardware_concurrency();
  if (!kMayHaveLittleCores) return CPU_COUNT_S(sizeof sets, sets);
  std::vector<size_t> processors;
  for (size_t processor = 0; processor < 8 * sizeof sets; ++processor) {
    if (CPU_ISSET_S(processor, sizeof sets, sets)) processors.push_back(processor);
  }
  return count_big_processors("", processors);
}

}  // namespace

std::optional<size_t> cgroup_processor_limit(const std::string& root) {
  size_t least = SIZE_MAX;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) least = std::min(least, quota_under_mount(root, line));
  return least == SIZE_MAX ? std::nullopt : std::optional(least);
}

size_t count_big_processors(const std::string& root, std::span<const size_t> processors) {
  std::vector<size_t> capacities(processors.size());
  size_t most = 0;
  for (size_t i = 0; i < processors.size(); ++i) {
    std::ifstream(root + "/sys/devices/system/cpu/cpu" + std::to_string(processors[i]) + "/cpu_capacity") >>
        capacities[i];
    most = std::max(most, capacities[i]);
  }
  return std::ranges::count_if(capacities, [&](size_t capacity) { return capacity == 0 || 2 * capacity >= most; });
}

size_t usable_processors() {
  return std::min(big_processors_in_affinity_mask(), cgroup_processor_limit("").value_or(SIZE_MAX));
}

std::string boot_identity() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  return identity;
}

// Older C libraries do not name these bits.
VectorFeatures vector_features() {
  [[maybe_unused]] const auto has = [](int word, int bit) { return (uint64_t{getauxval(word)} >> bit & 1) != 0; };
#if defined(__aarch64__)
  return {.fp16 = has(AT_HWCAP, /*FPHP*/ 9) && has(AT_HWCAP, /*ASIMDHP*/ 10),
          .dot = has(AT_HWCAP, 20),
          .i8mm = has(AT_HWCAP2, 13),
          .sme2 = has(AT_HWCAP2, 37)};
#elif defined(__arm__)
  return {.neon = has(AT_HWCAP, 12)};
#elif defined(__riscv)
  return {.rvv = has(AT_HWCAP, 'V' - 'A')};
#else
  return {};
#endif
}

bool request_tile_state() {
#if defined(__x86_64__) && !defined(__ANDROID__)
  constexpr int kRequestPermission = 0x1023, kTileData = 18;
  static const bool is_granted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return is_granted;
#else
  return false;
#endif
}

}  // namespace weft::os
#endif
