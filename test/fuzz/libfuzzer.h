// The functions through which a fuzz target and libFuzzer, or replay.cc in its place, call each other.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

// Both damage the bytes in place, and return their new size.
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed);
}
