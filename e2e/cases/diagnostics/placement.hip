// RUN: %bare --offload-arch=gfx90a
// RUN: -x c++ -std=c++17
#define SAFE [[clang::atomic(remote_memory)]]
#define GNU(attribute) __attribute__((attribute))

[[clang::atomic(remote_memory)]] void before(); // ERROR 10: only applies to compound statements
void after() [[clang::atomic(remote_memory)]] {} // ERROR 23: not to a function
struct __attribute__((atomic(remote_memory))) S {}; // ERROR 23: not to a type

void f(int *p) {
  [[clang::atomic(remote_memory)]] ++*p; // ERROR 12: not to an expression statement
  SAFE ++*p; // ERROR 3: not to an expression statement
  SAFE for (;;) {} // ERROR 3: not to a 'for' statement
  SAFE int x = 0; // ERROR 3: not to a declaration
  SAFE; // ERROR 3: only applies to compound statements
  auto g = [&]() SAFE { ++*p; }; // ERROR 3: not to a lambda
  GNU(atomic(remote_memory)) {} // ERROR 3: pieced together by macros
}
