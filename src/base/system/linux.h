// What linux.cc reads from /proc and /sys. `root` is put before every path.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace weft::os {

// The processors' worth of time that this process's cgroups and their ancestors allow, if any sets a quota. It rounds
// down, to at least 1, since a throttled thread stalls all the others.
std::optional<size_t> cgroup_processor_limit(const std::string& root);

// How many of these processors are not little: a tile that a core of under half the fastest one's capacity took would
// keep the others waiting.
size_t count_big_processors(const std::string& root, std::span<const size_t> processors);

}  // namespace weft::os
