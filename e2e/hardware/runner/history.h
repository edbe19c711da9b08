// Whether what the lanes saw of one cell could have happened one update at a time.
#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "../vocabulary.h"

struct Change {
  u64 from, to;
};

template <class T> u64 bits_of(T value) {
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

// Whether some order of all the changes leads from `first` to `last`. That is an Euler path: each value is
// left as often as it is reached, and all values hang together.
inline bool is_one_history(u64 first, const std::vector<Change> &changes, u64 last) {
  std::vector<u64> left{last}, reached{first};
  for (Change change : changes) {
    left.push_back(change.from);
    reached.push_back(change.to);
  }
  std::sort(left.begin(), left.end());
  std::sort(reached.begin(), reached.end());
  if (left != reached) return false;

  left.erase(std::unique(left.begin(), left.end()), left.end());
  std::vector<std::size_t> parents(left.size());
  std::iota(parents.begin(), parents.end(), 0);
  auto group_of = [&](u64 value) {
    std::size_t index = std::lower_bound(left.begin(), left.end(), value) - left.begin();
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
  };
  std::size_t groups = left.size();
  for (Change change : changes) {
    std::size_t from = group_of(change.from), to = group_of(change.to);
    parents[from] = to;
    groups -= from != to;
  }
  return groups == 1;
}
