// RUN: %bare --offload-arch=gfx90a
// RUN: -x c++ -std=c++17 -fsyntax-only -Wno-unused-command-line-argument
#define BLOCK(...) [[clang::atomic(__VA_ARGS__)]]

template <class T> void never_instantiated() {
  [[clang::atomic(no_remote_memroy)]] {} // ERROR 19: unknown atomic option 'no_remote_memroy'; did you mean 'no_remote_memory'\?
}
void f() {
  [[clang::atomic(remote_memory,
                  ignore_denormals)]] {} // ERROR 19: did you mean 'ignore_denormal_mode'\?
  [[clang::atomic()]] {} // ERROR 12: expected an atomic option
  [[clang::atomic]] {} // ERROR 12: expected an atomic option
  __attribute__((atomic(remote_memory,))) {} // ERROR 18: expected an atomic option
  [[clang::atomic("remote_memory")]] {} // ERROR 19: expected an atomic option, such as 'remote_memory'
  [[clang::atomic(remote_memory(1))]] {} // ERROR 19: takes no value
  [[clang::atomic(remote_memory fine_grained_memory)]] {} // ERROR 33: expected ','
  [[clang::atomic(agregate)]] {} // ERROR 19: did you mean 'aggregate'
  [[clang::atomic(scope(agnet))]] {} // ERROR 25: invalid value 'agnet' for atomic option 'scope'; did you mean 'agent'\?
  [[clang::atomic(order)]] {} // ERROR 19: needs one value
  BLOCK(remote_memory, thru_calls) {} // ERROR 24: did you mean 'through_calls'\?
  BLOCK() {} // ERROR 3: expected an atomic option
}
