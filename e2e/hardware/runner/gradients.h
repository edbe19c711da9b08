// Checks and times the kernels of benchmark/gradients.cu, in each build that has them.
#pragma once

#include "builds.h"
#include "device.h"

#include "../benchmark/inputs.h"
#include "../benchmark/workloads.h"

// Returns whether all are right.
inline bool run_gradients(const std::vector<Modules> &builds) {
  bool has_passed = true;
  for (auto &build : builds) {
    void *kernels[] = {build.find_kernel("enzyme_atomic"), build.find_kernel("enzyme_annotated")};
    if (!kernels[0] || !kernels[1]) continue;
    std::printf("\n## A gradient from Enzyme by %s, in microseconds\n\n", build.name.c_str());
    std::printf("| size | atomic | annotated | speed-up |\n|---|---|---|---|\n");
    for (Size size : SIZES) {
      std::vector<f32> x = values_for(size), found(size.items);
      device::Buffer device_x(size.items * sizeof(f32)), dx(size.items * sizeof(f32));
      device_x.write(x.data());
      auto time = [&](void *kernel) {
        double median = median_of([&] {
          return dx.clear(), device::launch(kernel, BENCHMARK_BLOCKS, {dx.address(), device_x.address(), size.items});
        });
        dx.read(found.data());
        has_passed &= found == x;
        if (found == x) std::printf(" %.1f |", median);
        else std::printf(" wrong |");
        return median;
      };
      std::printf("| %s |", size.name);
      double atomic = time(kernels[0]);
      std::printf(" %.2fx |\n", atomic / time(kernels[1]));
    }
  }
  return has_passed;
}
