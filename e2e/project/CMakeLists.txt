cmake_minimum_required(VERSION 3.28)
project(tally CXX)

# HIP, CUDA, or CXX for HIP code that the C++ compiler builds.
set(KERNELS HIP CACHE STRING "The language of the kernels")
enable_language(${KERNELS})

if(KERNELS STREQUAL CUDA)
  add_library(kernels STATIC kernels.cu)
else()
  add_library(kernels STATIC kernels.hip)
  target_compile_options(kernels PRIVATE -fatomic=no_remote_memory:off)
endif()
if(KERNELS STREQUAL CXX)
  set_source_files_properties(kernels.hip PROPERTIES LANGUAGE CXX)
  target_compile_options(kernels PRIVATE "SHELL:-x hip" --offload-arch=gfx90a)
  target_link_libraries(kernels PUBLIC amdhip64)
endif()
target_include_directories(kernels SYSTEM PRIVATE include)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE kernels)
target_precompile_headers(app PRIVATE <cstdio>)
target_compile_features(app PRIVATE cxx_std_20)
