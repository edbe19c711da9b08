; // RUN(17-): --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx70 --cuda-path=/nonexistent
; // RUN(-16): --target=nvptx64-nvidia-cuda -Xclang -target-cpu -Xclang sm_70 -Xclang -target-feature -Xclang +ptx70
; // EACH: -O0 | -O2
target triple = "nvptx64-nvidia-cuda"

define i32 @relaxed(i32* %p, i32 %v) {
	%old = atomicrmw add i32* %p, i32 %v monotonic   ; // WANT: atom.add.relaxed.sys.u32
	ret i32 %old }

define void @as_written(i8 addrspace(1)* %bytes, double %v) {
  %p = bitcast i8 addrspace(1)* %bytes to double addrspace(1)*
  %1 = atomicrmw fsub double addrspace(1)* %p, double %v syncscope("device") seq_cst ; // WANT: fence.sc.gpu[\s\S]*atom.add.acquire.gpu.global.f64
  %2 = cmpxchg i8 addrspace(1)* %bytes, i8 0, i8 1 syncscope("block") release monotonic ; // WANT: atom.cas.release.cta.global.b32
  ret void
}

define i8* @boxed(i8** %p) {
  %plain = load atomic i8*, i8** %p unordered, align 8
  %box = load atomic i8*, i8** %p acquire, align 8 ; // WANT: ld.acquire.sys.b64
  store atomic i8* %plain, i8** %p release, align 8 ; // WANT: st.release.sys.b64
  fence syncscope("device") acquire ; // WANT: fence.acq_rel.gpu
  ret i8* %box
}

define internal i32 @unused(i32* %p) {
  %v = load atomic i32, i32* %p acquire, align 4
  ret i32 %v
}
