#include <cstdio>

void launch();

int main(int count, char **) {
  if (count > 1) launch();
  [[clang::atomic(remote_memory)]] { std::printf("atomicc %d\n", __atomicc__); }
}
