#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace weft {

// The processors' worth of time that this process's cgroups and their ancestors allow, if any sets a quota. It rounds
// down, to at least 1, since a throttled thread stalls all the others. `root` is put before every path.
std::optional<size_t> cgroup_processor_limit(const std::string& root);

}  // namespace weft
