// UPDATE(name, type, operation, operand) is an atomic whose operand is the argument `v`, or a constant.
#define INTEGERS(bits)                        \
  UPDATE(add##bits, u##bits, add, v)          \
  UPDATE(sub##bits, u##bits, sub, v)          \
  UPDATE(and##bits, u##bits, and, v)          \
  UPDATE(or##bits, u##bits, or, v)            \
  UPDATE(xor##bits, u##bits, xor, v)          \
  UPDATE(min##bits, i##bits, min, v)          \
  UPDATE(max##bits, i##bits, max, v)          \
  UPDATE(umin##bits, u##bits, min, v)         \
  UPDATE(umax##bits, u##bits, max, v)         \
  UPDATE(count##bits, i##bits, add, -3)       \
  UPDATE(count_down##bits, u##bits, sub, 5)

#ifdef FEW
UPDATE(count64, i64, add, -3)
UPDATE(min32, i32, min, v)
UPDATE(sub_f64, f64, sub, v)
#else
INTEGERS(32)
INTEGERS(64)
UPDATE(add_f32, f32, add, v)
UPDATE(add_f64, f64, add, v)
UPDATE(sub_f32, f32, sub, v)
UPDATE(sub_f64, f64, sub, v)
#if __clang_major__ >= 17
UPDATE(min_f32, f32, min, v)
UPDATE(min_f64, f64, min, v)
UPDATE(max_f32, f32, max, v)
UPDATE(max_f64, f64, max, v)
#endif
#endif
