// An NVIDIA GPU. The driver is opened at run time, so the runner starts on a machine without one.
#include <cuda.h>
#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "device.h"

namespace {

void *driver;
CUevent start, stop;

void *symbol(const char *name) {
  if (void *found = dlsym(driver, name)) return found;
  throw std::runtime_error(std::string("the driver lacks ") + name);
}

// cuda.h's macros add a version to some names, so they are expanded before they are quoted.
#define QUOTED(name) #name
#define DRIVER(name) reinterpret_cast<decltype(&name)>(symbol(QUOTED(name)))
#define CALL(name, ...) require(DRIVER(name)(__VA_ARGS__), #name)

void require(CUresult result, const std::string &what) {
  if (result == CUDA_SUCCESS) return;
  const char *name = nullptr;
  DRIVER(cuGetErrorName)(result, &name);
  throw std::runtime_error(what + ": " + (name ? name : std::to_string(result)));
}

} // namespace

std::string device::open() {
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) throw Absent("There is no NVIDIA GPU here: no driver is installed.");
  CUresult started = DRIVER(cuInit)(0);
  if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY)
    throw Absent("There is no NVIDIA GPU here: the driver finds none.");
  require(started, "cuInit");

  CUdevice gpu;
  CUcontext context;
  char name[256];
  CALL(cuDeviceGet, &gpu, 0);
  CALL(cuDeviceGetName, name, sizeof name, gpu);
  CALL(cuDevicePrimaryCtxRetain, &context, gpu);
  CALL(cuCtxSetCurrent, context);
  CALL(cuEventCreate, &start, CU_EVENT_DEFAULT);
  CALL(cuEventCreate, &stop, CU_EVENT_DEFAULT);
  return name;
}

void *device::load_module(const std::string &path) {
  std::stringstream ptx;
  if (!(ptx << std::ifstream(path).rdbuf())) throw std::runtime_error("cannot read " + path);
  char log[4096] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, reinterpret_cast<void *>(sizeof log)};
  CUmodule module;
  CUresult loaded = DRIVER(cuModuleLoadDataEx)(&module, ptx.str().c_str(), 2, options, values);
  require(loaded, "loading " + path + " " + log);
  return module;
}

void *device::find_kernel(void *module, const char *name) {
  CUfunction kernel;
  CUresult found = DRIVER(cuModuleGetFunction)(&kernel, static_cast<CUmodule>(module), name);
  if (found == CUDA_ERROR_NOT_FOUND) return nullptr;
  require(found, "cuModuleGetFunction");
  return kernel;
}

device::Buffer::Buffer(std::size_t size) : size(size) {
  CUdeviceptr allocated;
  CALL(cuMemAlloc, &allocated, size);
  start = reinterpret_cast<void *>(allocated);
}
device::Buffer::~Buffer() { DRIVER(cuMemFree)(address()); }
void device::Buffer::clear() const { CALL(cuMemsetD8, address(), 0, size); }
void device::Buffer::write(const void *from) const { CALL(cuMemcpyHtoD, address(), from, size); }
void device::Buffer::read(void *to) const { CALL(cuMemcpyDtoH, to, address(), size); }

double device::launch(void *kernel, u32 blocks, Arguments arguments) {
  void *pointers[] = {&arguments[0], &arguments[1], &arguments[2], &arguments[3]};
  // Looked up here, where it is not timed.
  auto launch_kernel = DRIVER(cuLaunchKernel);
  auto record = DRIVER(cuEventRecord);
  require(record(start, nullptr), "cuEventRecord");
  require(launch_kernel(static_cast<CUfunction>(kernel), blocks, 1, 1, THREADS, 1, 1, 0, nullptr, pointers,
                        nullptr),
          "cuLaunchKernel");
  require(record(stop, nullptr), "cuEventRecord");
  CALL(cuEventSynchronize, stop);
  float milliseconds;
  CALL(cuEventElapsedTime, &milliseconds, start, stop);
  return milliseconds * 1e3;
}
