// One operation under contention, from lanes of the same warp and of other blocks.
#pragma once

// `discarded` is global memory with the result unused, which is another instruction.
enum class Form { global, shared, discarded };

template <Op op, class T, class Access, Form form> struct Updates {
  static constexpr u32 TIMED_ROUNDS = 16;
  // Each step has fresh cells, because `or` and `min` soon stop changing one. Two cells are followed by
  // one that nobody updates, so narrow ones meet both kinds of neighbour at every offset in a word.
  static constexpr u32 CELLS_PER_BLOCK = 3 * STEPS, CELLS = BLOCKS * CELLS_PER_BLOCK;

  alignas(8) T cells[CELLS];
  T operands[STEPS][LANES];
  T found[STEPS][LANES];

  // A warp's lanes that share a cell are partly neighbours and partly not.
  static DEVICE u32 cell_of(u32 block, u32 thread, u32 step) {
    u32 home = form == Form::shared ? block : (block + thread / 4 % 2 + thread / 32 * 2) % BLOCKS;
    return home * CELLS_PER_BLOCK + 3 * step + (thread ^ thread / 2) % 2;
  }

#ifndef RUNNER
  DEVICE void run() {
    if constexpr (form == Form::shared) {
      T *home = cells + block() * CELLS_PER_BLOCK, *copy = block_memory<T, CELLS_PER_BLOCK>();
      ROLLED for (u32 i = thread(); i < CELLS_PER_BLOCK; i += THREADS) copy[i] = home[i];
      barrier();
      update(copy, 0);
      barrier();
      ROLLED for (u32 i = thread(); i < CELLS_PER_BLOCK; i += THREADS) home[i] = copy[i];
    } else {
      update(cells, block());
    }
  }

  DEVICE void update(T *memory, u32 block) {
    ROLLED for (u32 step = 0; step < STEPS; step++) {
      T old = Access::template update<op>(memory + cell_of(block, thread(), step), operands[step][lane()]);
      if (form != Form::discarded) found[step][lane()] = old;
    }
  }
#else
  void prepare() {
    std::mt19937_64 random;
    for (T &cell : cells) cell = first_value(random());
    for (auto &step : operands)
      for (T &operand : step) operand = operand_from(random());
  }

  static constexpr bool WRAPS = op == Op::increment || op == Op::decrement;
  static constexpr u32 WRAP_LIMIT = 37;

  static T first_value(u64 bits) { return WRAPS ? T(bits % (2 * WRAP_LIMIT)) : operand_from(bits); }

  static T operand_from(u64 bits) {
    u64 one_bit = u64(1) << bits % (8 * sizeof(T));
    // Sums of these are exact in any order.
    if (is_float<T>) return T(i32(bits % 2048) - 1024) / 4;
    return WRAPS ? WRAP_LIMIT : T(op == Op::fetch_or ? one_bit : op == Op::fetch_and ? ~one_bit : bits);
  }

  Verdict judge(const Updates &before) const {
    std::vector<T> totals(before.cells, before.cells + CELLS);
    std::vector<std::vector<Change>> changes(CELLS);
    for (u32 step = 0; step < STEPS; step++)
      for (u32 lane = 0; lane < LANES; lane++) {
        u32 cell = cell_of(lane / THREADS, lane % THREADS, step);
        T old = found[step][lane], operand = before.operands[step][lane];
        totals[cell] = result_of<op>(totals[cell], operand);
        changes[cell].push_back({bits_of(old), bits_of(result_of<op>(old, operand))});
      }
    u32 wrong = 0, touched = 0;
    for (u32 cell = 0; cell < CELLS; cell++) {
      u64 first = bits_of(before.cells[cell]), last = bits_of(cells[cell]);
      if (changes[cell].empty()) touched += last != first;
      else if (form == Form::discarded) wrong += last != bits_of(totals[cell]);
      else wrong += !is_one_history(first, changes[cell], last);
    }
    return Verdict()
        .forbid(wrong, "cells fit no order of their updates")
        .forbid(touched, "neighbours changed");
  }
#endif
};
