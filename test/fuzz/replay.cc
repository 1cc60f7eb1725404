// Stands in for libFuzzer's main(): gives each file on the command line to the target once.
#include <cstdint>
#include <cstdio>
#include <vector>

#include "cli/files.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::fprintf(stderr, "%s\n", argv[i]);
    const std::string file = weft::cli::read_file(argv[i]);
    const std::vector<uint8_t> exact_size(file.begin(), file.end());
    LLVMFuzzerTestOneInput(exact_size.data(), exact_size.size());
  }
  return 0;
}
