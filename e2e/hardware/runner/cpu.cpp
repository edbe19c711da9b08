// The host. A module is a shared library, whose kernels start their own threads.
#include <dlfcn.h>

#include <chrono>
#include <cstring>

#include "device.h"
#include "memory.h"

std::string device::open() { return "the CPU"; }

void *device::load_module(const std::string &path) {
  if (void *module = dlopen(path.c_str(), RTLD_NOW)) return module;
  throw std::runtime_error(dlerror());
}

void *device::find_kernel(void *module, const char *name) { return dlsym(module, name); }

double device::launch(void *kernel, u32 rounds, const void *before, void *after, std::size_t size) {
  Memory memory(size);
  std::memcpy(memory.data(), before, size);
  auto start = std::chrono::steady_clock::now();
  reinterpret_cast<void (*)(void *, u32)>(kernel)(memory.data(), rounds);
  std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  if (after) std::memcpy(after, memory.data(), size);
  return time.count();
}
