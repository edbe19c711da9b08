// Zeroed host memory, aligned for any problem.
#pragma once

#include <cstddef>
#include <vector>

class Memory {
  struct alignas(256) Chunk {
    unsigned char bytes[256];
  };
  std::vector<Chunk> chunks;

public:
  explicit Memory(std::size_t size) : chunks(size / sizeof(Chunk) + 1) {}
  void *data() { return chunks.data(); }
};
