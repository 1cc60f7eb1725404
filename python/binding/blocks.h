// Memory for results. Nothing here needs the GIL.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace weft::python {

class SpareBlocks;

struct BlockRelease {
  std::weak_ptr<SpareBlocks> home;
  size_t bytes = 0;

  void operator()(void* data) const noexcept;
};

using Block = std::unique_ptr<void, BlockRelease>;

// Null if there is no memory left.
Block allocate_block(size_t bytes);

// The system clears new pages, which for a large result can take longer than computing it. So a model takes back the
// large blocks of arrays that are gone, up to as many bytes as its latest run gave out.
class SpareBlocks : public std::enable_shared_from_this<SpareBlocks> {
 public:
  void begin_run();
  Block take(size_t bytes) noexcept;  // Null if there is no memory left.

 private:
  friend BlockRelease;
  void keep(Block block) noexcept;

  std::mutex mutex_;
  std::vector<Block> blocks_;  // They have no home, so they are freed when they leave.
  size_t kept_bytes_ = 0, given_bytes_ = 0;
};

}  // namespace weft::python
