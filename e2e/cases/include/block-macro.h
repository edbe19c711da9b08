#pragma once
#define SAFE [[clang::atomic(remote_memory)]]
