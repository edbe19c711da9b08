project('tally', 'cpp')

# Meson has no HIP language, so it is given the kernels under a C++ name.
source = configure_file(input: 'kernels.hip', output: 'kernels.cpp', copy: true)
flags = ['-xhip', '--offload-arch=gfx90a', '-fatomic=no_remote_memory:off']
kernels = static_library('kernels', source, cpp_args: flags, include_directories: 'include')
executable('app', 'main.cpp', link_with: kernels, link_args: '-lamdhip64')
