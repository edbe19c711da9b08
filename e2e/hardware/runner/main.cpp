// Checks and times the kernels of each module that the arguments name. A module's file name says how it was
// built: only one that starts with `atomicc` can fail the run, and `relaxed` is -fatomic=order:relaxed.
#include <filesystem>

#include "device.h"
#include "memory.h"
#include "report.h"

namespace {

enum Status { PASSED = 0, WRONG = 1, CANNOT_RUN = 2, NO_GPU = 77 };
constexpr int TIMED_RUNS = 7;

bool is_ours(const Build &build) { return build.name.rfind("atomicc", 0) == 0; }

// That flag lowers seq_cst, written or not, so a litmus test that rests on it becomes a control.
bool is_promised(const Build &build, const Check &check) {
  auto has = [](const std::string &name, const char *word) { return name.find(word) != name.npos; };
  return check.timed_rounds || !has(build.name, "relaxed") || !has(check.name, "seq_cst");
}

Result run(void *kernel, const Check &check) {
  Memory before(check.size), after(check.size);
  check.prepare(before.data());
  device::launch(kernel, 1, before.data(), after.data(), check.size);
  Result result{check.judge(before.data(), after.data())};
  if (check.timed_rounds && result.verdict.faults.empty()) {
    double times[TIMED_RUNS];
    for (double &time : times)
      time = device::launch(kernel, check.timed_rounds, before.data(), nullptr, check.size);
    std::sort(times, times + TIMED_RUNS);
    result.microseconds = times[TIMED_RUNS / 2];
  }
  return result;
}

// Returns whether it has every kernel, and all are right.
bool run_all(Build &build, const std::string &path) {
  std::size_t right = 0, wrong = 0;
  const char *name = build.name.c_str(), *stage = "loading";
  try {
    void *module = device::load_module(path);
    for (auto &check : CHECKS) {
      stage = check.name;
      void *kernel = device::find_kernel(module, check.name);
      if (!kernel) continue;
      auto &faults = (build.results[check.name] = run(kernel, check)).verdict.faults;
      bool is_wrong = !faults.empty() && is_promised(build, check);
      if (is_wrong) std::printf("- %s: %s: %s\n", name, check.name, faults.c_str());
      (is_wrong ? wrong : right)++;
    }
  } catch (const std::runtime_error &error) {
    std::printf("- %s: %s: %s\n", name, stage, error.what());
  }
  std::printf("- **%s**: %zu right, %zu wrong, %zu not run\n", name, right, wrong,
              CHECKS.size() - right - wrong);
  return right == CHECKS.size();
}

} // namespace

int main(int count, char **arguments) try {
  std::vector<std::string> paths(arguments + 1, arguments + count);
  std::vector<Build> builds;
  for (auto &path : paths) builds.push_back({std::filesystem::path(path).stem(), {}});
  if (std::none_of(builds.begin(), builds.end(), is_ours))
    throw std::runtime_error("no argument is a module whose name starts with `atomicc`");

  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  std::printf("# Atomics on %s\n\n", device::open().c_str());
  // Ours go first, because a kernel that faults takes the device with it.
  bool has_passed = true;
  for (std::size_t index = 0; index < builds.size(); index++)
    if (is_ours(builds[index])) has_passed &= run_all(builds[index], paths[index]);
  for (std::size_t index = 0; index < builds.size(); index++)
    if (!is_ours(builds[index])) run_all(builds[index], paths[index]);

  print_litmus_tests(builds);
  print_timings(builds);
  std::puts(has_passed ? "\nAll of atomicc's kernels are right." : "\nSome of atomicc's kernels FAILED.");
  return has_passed ? PASSED : WRONG;
} catch (const device::Absent &absence) {
  std::fprintf(stderr, "%s Nothing was run.\n", absence.what());
  return NO_GPU;
} catch (const std::runtime_error &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return CANNOT_RUN;
}
