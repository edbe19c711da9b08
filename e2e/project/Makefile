app: main.o kernels.o
	$(CXX) $(LDFLAGS) $^ -lamdhip64 -o $@

kernels.o: kernels.hip
	+$(CXX) $(CXXFLAGS) -MMD -Iinclude --offload-arch=gfx90a -fatomic=no_remote_memory:off -c $<

-include kernels.d
