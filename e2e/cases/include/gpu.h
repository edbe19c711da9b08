// The little of HIP that the cases need, so that they run on clangs that have no SDK.
#pragma once
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define NOINLINE __attribute__((noinline))
#define KERNEL extern "C" __attribute__((global)) void
#define LANE __builtin_amdgcn_workitem_id_x()

#define PROMISES no_remote_memory, no_fine_grained_memory, ignore_denormal_mode
#define SAFETY remote_memory, fine_grained_memory, no_ignore_denormal_mode

#define ADD(p, v) __hip_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define MIN(p, v) __hip_atomic_fetch_min(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
