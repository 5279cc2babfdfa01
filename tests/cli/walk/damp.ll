define amdgpu_kernel void @damp(ptr addrspace(1) %data, double %rate) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr double, ptr addrspace(1) %data, i32 %id
  %old = load double, ptr addrspace(1) %place
  %scaled = fmul double %old, %rate
  %new = call double @llvm.tanh.f64(double %scaled)
  store double %new, ptr addrspace(1) %place
  ret void
}
