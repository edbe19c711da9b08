#include <cassert>

#include "sources/runner/history.h"

int main() {
  assert(is_one_history(1, {{2, 3}, {1, 2}}, 3));
  assert(is_one_history(1, {{1, 1}, {2, 1}, {1, 2}, {1, 2}}, 2));
  // A lost update, and a wrong end.
  assert(!is_one_history(1, {{1, 2}, {1, 2}}, 2));
  assert(!is_one_history(1, {{1, 2}, {2, 3}}, 2));
  // Values that the cell never held, though each is left as often as it is reached.
  assert(!is_one_history(1, {{1, 2}, {7, 7}}, 2));
  assert(!is_one_history(1, {{7, 8}, {8, 7}}, 1));
}
