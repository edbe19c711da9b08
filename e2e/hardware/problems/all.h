// A problem is the memory of one kernel, which the runner copies to the device and back. It has:
//   run()            one lane's part, for the device
//   prepare()        fills it in; it starts as zeros
//   judge(before)    the verdict on it, given the memory as it was prepared
//   TIMED_ROUNDS     how many times run() is repeated for a timing; none for a problem that is not timed
// RUNNER selects the host's half.
#pragma once

#include "allocator.h"
#include "arrivals.h"
#include "lock.h"
#include "message_passing.h"
#include "store_buffering.h"
#include "updates.h"
