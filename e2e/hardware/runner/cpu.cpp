// The host. A module is a shared library, whose kernels start their own threads.
#include <dlfcn.h>

#include <chrono>
#include <cstring>
#include <new>

#include "device.h"

std::string device::open() { return "the CPU"; }

void *device::load_module(const std::string &path) {
  if (void *module = dlopen(path.c_str(), RTLD_NOW)) return module;
  throw std::runtime_error(dlerror());
}

void *device::find_kernel(void *module, const char *name) { return dlsym(module, name); }

constexpr std::align_val_t ALIGNMENT{256};

device::Buffer::Buffer(std::size_t size) : start(operator new(size, ALIGNMENT)), size(size) {}
device::Buffer::~Buffer() { operator delete(start, ALIGNMENT); }
void device::Buffer::clear() const { std::memset(start, 0, size); }
void device::Buffer::write(const void *from) const { std::memcpy(start, from, size); }
void device::Buffer::read(void *to) const { std::memcpy(to, start, size); }

// There are always BLOCKS blocks. Each argument is in a register, whatever its type.
double device::launch(void *kernel, u32, Arguments arguments) {
  auto start = std::chrono::steady_clock::now();
  reinterpret_cast<void (*)(u64, u64, u64, u64)>(kernel)(arguments[0], arguments[1], arguments[2], arguments[3]);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}
