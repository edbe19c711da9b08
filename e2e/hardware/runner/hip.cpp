// An AMD GPU.
#include <hip/hip_runtime_api.h>

#include "device.h"

namespace {

hipEvent_t start, stop;

#define CALL(name, ...) require(name(__VA_ARGS__), #name)

void require(hipError_t result, const std::string &what) {
  if (result != hipSuccess) throw std::runtime_error(what + ": " + hipGetErrorName(result));
}

} // namespace

std::string device::open() {
  int count = 0;
  if (hipGetDeviceCount(&count) != hipSuccess || count == 0) throw Absent("There is no AMD GPU here.");
  hipDeviceProp_t properties;
  CALL(hipGetDeviceProperties, &properties, 0);
  CALL(hipEventCreate, &start);
  CALL(hipEventCreate, &stop);
  return std::string(properties.name) + " " + properties.gcnArchName;
}

void *device::load_module(const std::string &path) {
  hipModule_t module;
  CALL(hipModuleLoad, &module, path.c_str());
  return module;
}

void *device::find_kernel(void *module, const char *name) {
  hipFunction_t kernel;
  hipError_t found = hipModuleGetFunction(&kernel, static_cast<hipModule_t>(module), name);
  return found == hipSuccess ? kernel : nullptr;
}

// Coarse-grained, and the GPU's own, so that every promise about memory holds.
device::Buffer::Buffer(std::size_t size) : size(size) { CALL(hipMalloc, &start, size); }
device::Buffer::~Buffer() { (void)hipFree(start); }
void device::Buffer::clear() const { CALL(hipMemset, start, 0, size); }
void device::Buffer::write(const void *from) const { CALL(hipMemcpy, start, from, size, hipMemcpyHostToDevice); }
void device::Buffer::read(void *to) const { CALL(hipMemcpy, to, start, size, hipMemcpyDeviceToHost); }

double device::launch(void *kernel, u32 blocks, Arguments arguments) {
  void *pointers[] = {&arguments[0], &arguments[1], &arguments[2], &arguments[3]};
  CALL(hipEventRecord, start, nullptr);
  CALL(hipModuleLaunchKernel, static_cast<hipFunction_t>(kernel), blocks, 1, 1, THREADS, 1, 1, 0, nullptr,
       pointers, nullptr);
  CALL(hipEventRecord, stop, nullptr);
  CALL(hipEventSynchronize, stop);
  float milliseconds;
  CALL(hipEventElapsedTime, &milliseconds, start, stop);
  return milliseconds * 1e3;
}
