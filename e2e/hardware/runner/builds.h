// A module's file name, up to its first dot, says how it was built. Only a build whose name starts with
// `atomicc` can fail the run.
#pragma once

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "device.h"

// One build's.
struct Modules {
  std::string name;
  std::vector<void *> loaded;

  bool is_ours() const { return name.rfind("atomicc", 0) == 0; }
  bool aggregates() const { return name.find("aggregate") != name.npos; }

  // Null if none has it.
  void *find_kernel(const char *kernel) const {
    for (void *module : loaded)
      if (void *found = device::find_kernel(module, kernel)) return found;
    return nullptr;
  }
};

// Those that aggregate come last. A module that does not load is reported, and its kernels are missing.
inline std::vector<Modules> load_builds(const std::vector<std::string> &paths) {
  std::vector<Modules> builds;
  for (auto &path : paths) {
    std::string file = std::filesystem::path(path).filename(), name = file.substr(0, file.find('.'));
    auto build = std::find_if(builds.begin(), builds.end(), [&](auto &other) { return other.name == name; });
    if (build == builds.end()) {
      Modules added{name, {}};
      auto follows = [&](auto &other) { return other.aggregates() && !added.aggregates(); };
      build = builds.insert(std::find_if(builds.begin(), builds.end(), follows), added);
    }
    try {
      build->loaded.push_back(device::load_module(path));
    } catch (const std::runtime_error &error) {
      std::printf("- %s: loading: %s\n", name.c_str(), error.what());
    }
  }
  if (!paths.empty() && std::none_of(builds.begin(), builds.end(), [](auto &build) { return build.is_ours(); }))
    throw std::runtime_error("no argument is a module whose name starts with `atomicc`");
  return builds;
}
