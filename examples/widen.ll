; Sign-extends the low 48 bits of %x. In llc 22, GlobalISel takes the high half of the result from the low half of %x.
; llc 23 gets it right.
;
;   mirverify passes --llc=llc-22 examples/widen.ll -- -mcpu=gfx900 -global-isel

target triple = "amdgcn-amd-amdhsa"

define i64 @widen(i64 %x) {
  %high = shl i64 %x, 16
  %wide = ashr i64 %high, 16
  ret i64 %wide
}
