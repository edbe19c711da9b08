// Checks and times the kernels of the modules that the arguments name. Those after `--benchmark` are for that.
#include "benchmark.h"
#include "builds.h"
#include "gradients.h"
#include "memory.h"
#include "report.h"

namespace {

enum Status { PASSED = 0, WRONG = 1, CANNOT_RUN = 2, NO_GPU = 77 };

// -fatomic=order:relaxed lowers seq_cst, written or not, so a litmus test that rests on it becomes a control.
bool is_promised(const Build &build, const Check &check) {
  auto has = [](const std::string &name, const char *word) { return name.find(word) != name.npos; };
  return check.timed_rounds || !has(build.name, "relaxed") || !has(check.name, "seq_cst");
}

Result run(void *kernel, const Check &check) {
  Memory before(check.size), after(check.size);
  device::Buffer memory(check.size);
  auto launch = [&](u32 rounds) {
    memory.write(before.data());
    return device::launch(kernel, BLOCKS, {memory.address(), rounds});
  };
  check.prepare(before.data());
  launch(1);
  memory.read(after.data());
  Result result{check.judge(before.data(), after.data())};
  if (check.timed_rounds && result.verdict.faults.empty())
    result.microseconds = median_of([&] { return launch(check.timed_rounds); });
  return result;
}

// Returns whether it has every kernel, and all are right.
bool run_all(Build &build, const Modules &modules) {
  std::size_t right = 0, wrong = 0;
  const char *name = build.name.c_str(), *stage = "";
  try {
    for (auto &check : CHECKS) {
      stage = check.name;
      void *kernel = modules.find_kernel(check.name);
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

// Returns whether all of ours are right.
bool run_checks(const std::vector<Modules> &modules) {
  std::vector<Build> builds;
  for (auto &build : modules) builds.push_back({build.name, {}});
  // Ours go first, because a kernel that faults takes the device with it.
  bool has_passed = true;
  for (std::size_t index = 0; index < builds.size(); index++)
    if (modules[index].is_ours()) has_passed &= run_all(builds[index], modules[index]);
  for (std::size_t index = 0; index < builds.size(); index++)
    if (!modules[index].is_ours()) run_all(builds[index], modules[index]);
  print_litmus_tests(builds);
  print_timings(builds);
  return has_passed;
}

} // namespace

int main(int count, char **arguments) try {
  char **end = arguments + count, **divide = std::find(arguments + 1, end, std::string("--benchmark"));
  std::vector<std::string> checked(arguments + 1, divide), timed(divide + (divide != end), end);
  if (checked.empty() && timed.empty()) throw std::runtime_error("no argument is a module");

  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  std::printf("# Atomics on %s\n\n", device::open().c_str());
  bool has_passed = checked.empty() || run_checks(load_builds(checked));
  std::vector<Modules> timed_builds = load_builds(timed);
  has_passed &= run_gradients(timed_builds);
  has_passed &= timed.empty() || benchmark::run(timed_builds);
  std::puts(has_passed ? "\nAll of atomicc's kernels are right." : "\nSome of atomicc's kernels FAILED.");
  return has_passed ? PASSED : WRONG;
} catch (const device::Absent &absence) {
  std::fprintf(stderr, "%s Nothing was run.\n", absence.what());
  return NO_GPU;
} catch (const std::runtime_error &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return CANNOT_RUN;
}
