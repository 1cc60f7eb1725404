#include "base/thread_count.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>

#include "weft.h"

namespace weft {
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

size_t processors_in_affinity_mask() {
#if defined(__linux__)
  cpu_set_t sets[8];  // One holds 1024 processors, and the kernel refuses a mask shorter than its own.
  if (sched_getaffinity(0, sizeof sets, sets) == 0) return CPU_COUNT_S(sizeof sets, sets);
#endif
  return std::thread::hardware_concurrency();
}

}  // namespace

std::optional<size_t> cgroup_processor_limit(const std::string& root) {
  size_t least = SIZE_MAX;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) least = std::min(least, quota_under_mount(root, line));
  return least == SIZE_MAX ? std::nullopt : std::optional(least);
}

}  // namespace weft

size_t weft_default_thread_count() noexcept {
  const size_t processors = std::clamp<size_t>(weft::processors_in_affinity_mask(), 1, WEFT_MAX_THREADS);
  try {
    return std::min(processors, weft::cgroup_processor_limit("").value_or(processors));
  } catch (const std::bad_alloc&) {
    return 1;
  }
}
