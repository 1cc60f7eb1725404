// The program's commands, and the command line that they are given.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "cli/engine.h"
#include "cli/inputs.h"

namespace weft::cli {

// The command line. Each command reads the part that it offers.
struct Arguments {
  std::string model, cache;
  std::optional<std::string> signature;
  EngineOptions engine;
  std::vector<std::string> inputs, shapes;
  PhotoOptions photo;
  std::string output_dir, labels;
  size_t top = 0;
  double seconds = 1;
  bool json = false, profile = false;
};

// Each prints its result, or throws an Error.
void run_command(const Arguments& arguments, std::ostream& out);
void bench_command(const Arguments& arguments, std::ostream& out);
void inspect_command(const Arguments& arguments, std::ostream& out);
void demo_command(const Arguments& arguments, std::ostream& out);

// The whole program. Returns 0, 1 if the command failed, or 2 if the command line is wrong.
int run_program(int argc, const char* const* argv, std::ostream& out, std::ostream& errors);

}  // namespace weft::cli
