// The kernels. ROW(name, problem) is one kernel, its check and its timing.

#define UPDATES(form, op, T, order, scope) \
  ROW(op##_##T##_##form##_##order##_##scope, Updates<Op::op, T, Ordered<order, scope>, Form::form>)
#define IN_GLOBAL_MEMORY(op, T) UPDATES(global, op, T, relaxed, agent)
#define IN_BOTH_MEMORIES(op, T) IN_GLOBAL_MEMORY(op, T) UPDATES(shared, op, T, relaxed, workgroup)
// An unused result is checked by the total, so the operation must commute.
#define IN_EVERY_FORM(op, T) IN_BOTH_MEMORIES(op, T) UPDATES(discarded, op, T, relaxed, agent)
#define INTEGERS(Unsigned, Signed, FORMS)    \
  FORMS(fetch_add, Unsigned)                 \
  FORMS(fetch_sub, Unsigned)                 \
  FORMS(fetch_and, Unsigned)                 \
  FORMS(fetch_or, Unsigned)                  \
  FORMS(fetch_xor, Unsigned)                 \
  FORMS(fetch_min, Signed)                   \
  FORMS(fetch_max, Unsigned)                 \
  IN_GLOBAL_MEMORY(fetch_min, Unsigned)      \
  IN_GLOBAL_MEMORY(fetch_max, Signed)        \
  IN_BOTH_MEMORIES(exchange, Unsigned)       \
  IN_BOTH_MEMORIES(compare_exchange, Unsigned)
#define FLOATS(T)                \
  IN_EVERY_FORM(fetch_add, T)    \
  IN_BOTH_MEMORIES(fetch_sub, T) \
  IN_BOTH_MEMORIES(fetch_min, T) \
  IN_BOTH_MEMORIES(fetch_max, T)
#define IN_OTHER_ORDERS(op, T)               \
  UPDATES(global, op, T, relaxed, unnamed)   \
  UPDATES(global, op, T, acquire, agent)     \
  UPDATES(discarded, op, T, release, agent)  \
  UPDATES(shared, op, T, acq_rel, workgroup) \
  UPDATES(global, op, T, seq_cst, unnamed)
#define BY_INTRINSIC(form, name, op, T) ROW(name##_##T##_##form, Updates<Op::op, T, Intrinsic, Form::form>)

INTEGERS(u32, i32, IN_EVERY_FORM)
INTEGERS(u64, i64, IN_EVERY_FORM)
FLOATS(f32)
FLOATS(f64)
IN_OTHER_ORDERS(fetch_add, u32)
IN_OTHER_ORDERS(compare_exchange, u64)
IN_OTHER_ORDERS(fetch_max, f32)

#ifndef WITHOUT_NARROW_TYPES
INTEGERS(u8, i8, IN_GLOBAL_MEMORY)
INTEGERS(u16, i16, IN_GLOBAL_MEMORY)
UPDATES(discarded, fetch_and, u8, relaxed, agent)
UPDATES(shared, fetch_or, u16, relaxed, workgroup)
UPDATES(global, fetch_add, u8, seq_cst, unnamed)
#endif

BY_INTRINSIC(global, atomicAdd, fetch_add, u32)
BY_INTRINSIC(global, atomicAdd, fetch_add, u64)
BY_INTRINSIC(global, atomicAdd, fetch_add, f32)
BY_INTRINSIC(shared, atomicAdd, fetch_add, f32)
BY_INTRINSIC(discarded, atomicAdd, fetch_add, f32)
BY_INTRINSIC(discarded, atomicAdd, fetch_add, f64)
BY_INTRINSIC(global, atomicSub, fetch_sub, u32)
BY_INTRINSIC(global, atomicAnd, fetch_and, u32)
BY_INTRINSIC(global, atomicOr, fetch_or, u32)
BY_INTRINSIC(global, atomicXor, fetch_xor, u32)
BY_INTRINSIC(global, atomicMin, fetch_min, i32)
BY_INTRINSIC(global, atomicMax, fetch_max, u32)
BY_INTRINSIC(global, atomicExch, exchange, u32)
BY_INTRINSIC(global, atomicCAS, compare_exchange, u32)
BY_INTRINSIC(global, atomicInc, increment, u32)
BY_INTRINSIC(shared, atomicInc, increment, u32)
BY_INTRINSIC(global, atomicDec, decrement, u32)
BY_INTRINSIC(discarded, atomicDec, decrement, u32)

ROW(allocator_atomicAdd, Allocator<Intrinsic>)
ROW(allocator_relaxed, Allocator<Ordered<relaxed, agent>>)
ROW(allocator_seq_cst, Allocator<Ordered<seq_cst, unnamed>>)

ROW(lock_compare_exchange, Lock<Way::compare_exchange, unnamed>)
ROW(lock_exchanges, Lock<Way::exchanges, agent>)
ROW(lock_fences, Lock<Way::fences, agent>)
ROW(lock_blocks, Lock<Way::blocks, agent>)

ROW(message_load_and_store, MessagePassing<Way::load_and_store, unnamed>)
ROW(message_load_and_store_agent, MessagePassing<Way::load_and_store, agent>)
ROW(message_compare_exchange, MessagePassing<Way::compare_exchange, agent>)
ROW(message_exchanges, MessagePassing<Way::exchanges, agent>)
ROW(message_fences, MessagePassing<Way::fences, agent>)
ROW(message_blocks, MessagePassing<Way::blocks, agent>)
ROW(message_arrivals, Arrivals)
ROW(message_control, MessagePassing<Way::unordered, agent>)

// The runner knows by `seq_cst` in the name that -fatomic=order:relaxed takes its promise away.
ROW(store_buffering_seq_cst, StoreBuffering<seq_cst, unnamed, false>)
ROW(store_buffering_fences, StoreBuffering<relaxed, agent, true>)
ROW(store_buffering_control, StoreBuffering<relaxed, agent, false>)
