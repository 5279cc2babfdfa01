@total = global i32 0

declare i32 @helper(i32)

define i32 @caller(i32 %x, ptr %out) {
entry:
  %is.zero = icmp eq i32 %x, 0
  br i1 %is.zero, label %call, label %done

call:
  %y = call i32 @helper(i32 %x)
  store i32 %y, ptr %out
  br label %done

done:
  %r = phi i32 [ %y, %call ], [ 1, %entry ]
  %z = call i32 asm "", "=r,0"(i32 7)
  %sum = add i32 %z, %r
  store i32 %sum, ptr @total
  ret i32 %sum
}
