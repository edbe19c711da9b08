// What the runner needs of a device. cuda.cpp, hip.cpp and cpu.cpp each give it. Failures are exceptions.
#pragma once

#include <algorithm>
#include <array>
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

// The device's own memory, aligned for any problem.
class Buffer {
  void *start;
  std::size_t size;

public:
  explicit Buffer(std::size_t size);
  Buffer(const Buffer &) = delete;
  ~Buffer();
  u64 address() const { return reinterpret_cast<u64>(start); }
  void clear() const;
  void write(const void *from) const;
  void read(void *to) const;
};

// A kernel may take fewer, and each may be narrower.
using Arguments = std::array<u64, 4>;

// Returns the kernel's time in microseconds. A block has THREADS lanes.
double launch(void *kernel, u32 blocks, Arguments arguments);

} // namespace device

template <class Launch> double median_of(Launch launch) {
  std::array<double, 7> times;
  std::generate(times.begin(), times.end(), launch);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}
