target datalayout = "e-p:64:64-p3:32:32-p5:32:32"
%struct.pair = type { float, i32 }
@block = private constant [42 x i8] c"atomicc:no_fine_grained_memory, aggregate\00"
@promise = private constant [16 x i8] c"enzyme_noatomic\00"
@file = private constant [6 x i8] c"k.hip\00"
@llvm.global.annotations = appending global [1 x { ptr, ptr, ptr, i32, ptr }] [{ ptr, ptr, ptr, i32, ptr } { ptr @body, ptr @promise, ptr @file, i32 3, ptr null }], section "llvm.metadata"

define linkonce_odr float @_Z9atomicAddPff(ptr %0, float %1) #0 {
  br label %3
3:
  %4 = load atomic i32, ptr %0 monotonic, align 4
  %5 = bitcast i32 %4 to float
  %6 = fadd float %5, %1
  %7 = bitcast float %6 to i32
  %8 = cmpxchg ptr %0, i32 %4, i32 %7 monotonic monotonic, align 4
  %9 = extractvalue { i32, i1 } %8, 1
  br i1 %9, label %10, label %3
10:
  ret float %5
}

define void @body(ptr dereferenceable(8) %p) #0 !dbg !1 {
  %slot = alloca ptr, align 8
  store ptr %p, ptr %slot, align 8
  call void @llvm.var.annotation.p0.p0(ptr %slot, ptr @promise, ptr @file, i32 4, ptr null)
  %q = load ptr, ptr %slot, align 8
  %v = load <2 x float>, ptr %q, align 8, !dbg !2
  %x = extractelement <2 x float> %v, i64 1
  %mark = call i32 @llvm.annotation.i32.p0(i32 9, ptr @block, ptr @file, i32 5)
  br i1 false, label %never, label %inside
never:
  br label %after
inside:
  %field = getelementptr %struct.pair, ptr %q, i64 0, i32 1
  %old = atomicrmw max ptr %field, i32 1 syncscope("agent") monotonic, align 4, !dbg !2
  %sum = call float @_Z9atomicAddPff(ptr %q, float %x), !dbg !2
  call void asm sideeffect "atom.add.u32 _, [$0], 1;", "l"(ptr %q)
  br label %after
after:
  fence seq_cst
  %own = atomicrmw fadd ptr %q, float %x seq_cst, align 4
  ret void
}

define amdgpu_kernel void @kernel(ptr %p) #0 {
  call void @__enzyme_autodiff(ptr @body, ptr %p, ptr %p)
  ret void
}

declare void @__enzyme_autodiff(ptr, ptr, ptr)
attributes #0 = { alwaysinline "denormal-fp-math"="ieee" }
!0 = !DIFile(filename: "k.hip", directory: "")
!1 = distinct !DISubprogram(name: "body", file: !0, line: 3)
!2 = !DILocation(line: 6, column: 3, scope: !1)
