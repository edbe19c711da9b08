// Runs each update of updates.h on random lanes, addresses and values, and holds it to a serial reference.
// The arguments are the warp's width, a shuffle's reach, the number of trials and the seed.
#include <sys/mman.h>

#include <cmath>
#include <string>

#include "hardware/benchmark/inputs.h"
#include "hardware/runner/history.h"
#include "lanes.h"

std::mt19937_64 draw;

// Values travel as their bits.
struct Update {
  std::string name;
  u64 (*run)(void *cell, u64 operand, bool is_used);
  u64 (*serial)(u64 old, u64 operand);
  // Equal for values that nothing tells apart.
  u64 (*normal)(u64 value);
  u64 (*random)(u32 trial);
};

template <class T> T as(u64 bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// Sums of the floats are exact. Some trials have only zeros, whose sign survives only there.
template <class T> u64 random_value(u32 trial) {
  const double special[] = {0.0, -0.0, NAN, INFINITY, -INFINITY};
  if (!is_float<T>) return bits_of(T(trial % 3 ? draw() : u64(1) << draw() % (8 * sizeof(T)) ^ -(trial / 3 % 2ull)));
  if (trial % 3 == 0) return bits_of(T(special[draw() % 8 ? trial / 3 % 2 : draw() % 2]));
  return bits_of(T(trial % 3 == 1 && draw() % 8 == 0 ? special[draw() % 5] : (i32(draw() % 64) - 32) / 4.0));
}

template <class T> T serial_add(T a, T b) {
  if constexpr (is_float<T>) return a + b;
  else return u64(a) + u64(b);
}
template <class T> T serial_sub(T a, T b) { return a - b; }
template <class T> T serial_and(T a, T b) { return a & b; }
template <class T> T serial_or(T a, T b) { return a | b; }
template <class T> T serial_xor(T a, T b) { return a ^ b; }
template <class T> T serial_min(T a, T b) { return a != a || b < a ? b : a; }
template <class T> T serial_max(T a, T b) { return a != a || b > a ? b : a; }

// The minimum or maximum of 0.0 and -0.0 is either.
template <class T> u64 normal(T value, bool compares) {
  return value != value ? -1 : compares && value == 0 ? 0 : bits_of(value);
}

#define UPDATE(name, T, ...) extern "C" T update_##name(T *, T); extern "C" void update_##name##_unused(T *, T);
#include "updates.h"
#undef UPDATE
#define UPDATE(name, T, operation, operand)                                                              \
  {#name,                                                                                                \
   [](void *p, u64 v, bool is_used) {                                                                    \
     return is_used ? bits_of(update_##name((T *)p, as<T>(v))) : (update_##name##_unused((T *)p, as<T>(v)), 0); \
   },                                                                                                    \
   [](u64 old, u64 bits) { T v = as<T>(bits); return bits_of(serial_##operation<T>(as<T>(old), operand)); }, \
   [](u64 bits) { return normal(as<T>(bits), #operation[0] == 'm'); }, random_value<T>},
const Update UPDATES[] = {
#include "updates.h"
};

const Update *update;
bool is_used;
u64 operands[64], results[64];
pthread_barrier_t turn;

// A lane that issued no atomic returns after one that was issued for it, which came after all that it did before.
bool is_covered() {
  auto covers = [](u32 other) {
    Lane &leader = lanes[other];
    return leader.cell == lanes[own].cell && !leader.is_private && __atomic_load_n(&leader.has_issued, seq_cst) &&
           leader.follows >> own & 1;
  };
  return lanes[own].has_issued || (!lanes[own].is_private && lanes_where(covers));
}

void *play(void *lane) {
  for (own = u64(lane);; pthread_barrier_wait(&turn)) {
    pthread_barrier_wait(&turn);
    if (!lanes[own].branch) continue;
    results[own] = update->run(lanes[own].cell, operands[own], is_used);
    CHECK(is_covered());
  }
}

// Runs `lanes`, which have their branches and cells. Returns how many issued an atomic.
u32 run_warp(u32 trial) {
  u64 first[64];
  std::vector<Branch *> branches;
  for (u32 lane = 0; lane < width; lane++) {
    operands[lane] = update->random(trial);
    *(u64 *)lanes[lane].cell = update->random(trial);
    if (Branch *branch = lanes[lane].branch) {
      if (!branch->mask) branches.push_back(branch);
      branch->mask |= u64(1) << lane;
    }
  }
  for (u32 lane = 0; lane < width; lane++) first[lane] = *(u64 *)lanes[lane].cell;
  for (Branch *branch : branches) pthread_barrier_init(&branch->barrier, nullptr, __builtin_popcountll(branch->mask));
  pthread_barrier_wait(&turn);
  pthread_barrier_wait(&turn);

  u32 issued = 0;
  for (u32 lane = 0; lane < width; lane++) {
    u64 total = first[lane], last = update->normal(*(u64 *)lanes[lane].cell);
    std::vector<Change> changes;
    for (u32 other = 0; other < width; other++) {
      if (!lanes[other].branch || lanes[other].cell != lanes[lane].cell) continue;
      total = update->serial(total, operands[other]);
      u64 found = results[other];
      changes.push_back({update->normal(found), update->normal(update->serial(found, operands[other]))});
    }
    CHECK(last == update->normal(total));
    CHECK(!is_used || is_one_history(update->normal(first[lane]), changes, last));
    issued += lanes[lane].has_issued;
  }
  return issued;
}

// Cells that are this far apart have the same low 32 bits.
constexpr u64 FAR = (u64(1) << 32) / sizeof(u64);
u64 *memory;

void random_trial(u32 trial) {
  Branch branches[2];
  u32 cells = 1 << draw() % 6, mean_run = 1 << draw() % 5, present = draw() % 2 ? width : 1 + draw() % width;
  bool diverges = draw() % 2, has_far = draw() % 3 == 0, has_private = draw() % 4 == 0;
  u64 *cell = memory;
  for (u32 lane = 0; lane < width; lane++) {
    if (draw() % mean_run == 0) cell = memory + draw() % cells * 37 + (has_far ? draw() % 2 * FAR : 0);
    u32 side = lane >= present ? 2 : diverges ? draw() % 3 : 0;
    lanes[lane] = {side < 2 ? &branches[side] : nullptr, cell, has_private && draw() % 2};
  }
  run_warp(trial);
}

// Runs whole warps. Returns the updates for each atomic issued.
double gain_on(const std::vector<u32> &indices) {
  u32 issued = 0;
  for (u32 warp = 0; warp < indices.size() / width; warp++) {
    Branch branch;
    for (u32 lane = 0; lane < width; lane++) lanes[lane] = {&branch, memory + indices[warp * width + lane]};
    issued += run_warp(warp);
  }
  return double(indices.size()) / issued;
}

int main(int, char **arguments) {
  width = std::atoi(arguments[1]), reach = std::atoi(arguments[2]);
  u32 trials = std::atoi(arguments[3]);
  draw.seed(std::atoi(arguments[4]));
  // Lanes that wait for each other in vain end the run.
  alarm(600);
  memory = (u64 *)mmap(nullptr, (FAR + 4096) * sizeof(u64), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (u64 *part : {memory, memory + FAR}) CHECK(!mprotect(part, 4096 * sizeof(u64), PROT_READ | PROT_WRITE));
  pthread_barrier_init(&turn, nullptr, width + 1);
  pthread_t thread;
  for (u64 lane = 0; lane < width; lane++) CHECK(!pthread_create(&thread, nullptr, play, (void *)lane));

  for (auto &each : UPDATES)
    for (bool uses : {false, true}) {
      update = &each, is_used = uses, running = each.name.c_str();
      for (u32 trial = 0; trial < trials; trial++) random_trial(trial);
    }
  update = UPDATES, is_used = false;
  for (auto [pattern, name] : PATTERNS) {
    running = name;
    double gain = gain_on(indices_in(pattern, {"", trials * trials / 2 * width, 1 << 10}));
    std::printf("%u lanes, reach %u, %s: %.2f updates for each atomic\n", width, reach, name, gain);
    CHECK(pattern != Pattern::one_cell || gain == reach);
    CHECK(pattern != Pattern::clustered || gain >= 8);
    // All that lanes without collisions do together is the first test.
    CHECK(pattern < Pattern::consecutive || lanes[0].exchanges <= 3);
  }
  running = "interleaved";
  for (u32 period = 2; period <= 16; period++) {
    std::vector<u32> indices(width);
    for (u32 lane = 0; lane < width; lane++) indices[lane] = lane % period;
    CHECK(gain_on(indices) == double(reach) / period);
  }
  std::puts("exact");
  std::fflush(stdout);
  _exit(0);
}
