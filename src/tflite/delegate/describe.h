// From the host's graphs to the plain description that the file reader fills too.
#pragma once

#include "tflite/delegate/host.h"
#include "tflite/mapping/network.h"

namespace weft::tflite {

// One of an interpreter's subgraphs. Its operators are numbered in the order of `nodes`.
struct HostGraph {
  host::Context* context;
  std::vector<int> nodes;
};

// Has a signature for each graph that can have one, and points to the host's constants.
std::shared_ptr<Network> describe_model(std::span<const HostGraph> graphs);

// Fills in `op` from the host's parameter struct. `rank` is its first input's. Returns false if there is a struct whose
// meaning is unknown.
bool describe_parameters(const void* data, size_t rank, Operator& op);

// Adds what only the model's file tells, if the host was made from one. Returns whether it was.
bool complete_from_file(std::span<const HostGraph> graphs, Description& description);

// Refuses if a call into the host failed.
void require_host(host::Status status, const char* action);

std::vector<int> execution_plan(host::Context& context);

// The parts that the host would make of these nodes. They last until the next call.
std::span<const host::Partition> preview_parts(host::Context& context, const std::vector<int>& nodes);

}  // namespace weft::tflite
