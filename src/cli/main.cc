#include <iostream>

#include "cli/commands.h"

int main(int argc, char** argv) { return weft::cli::run_program(argc, argv, std::cout, std::cerr); }
