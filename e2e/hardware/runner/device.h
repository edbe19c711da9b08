// What the runner needs of a device. cuda.cpp, hip.cpp and cpu.cpp each give it. Failures are exceptions.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "../vocabulary.h"

namespace device {

struct Absent : std::runtime_error {
  using runtime_error::runtime_error;
};

// Returns its name.
std::string open();
void *load_module(const std::string &path);
// Null if the module lacks it.
void *find_kernel(void *module, const char *name);
// Runs the kernel on a copy of `before`, which it leaves in `after` unless that is null.
// Returns the kernel's time in microseconds.
double launch(void *kernel, u32 rounds, const void *before, void *after, std::size_t size);

} // namespace device
