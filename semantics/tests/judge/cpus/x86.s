.globl _start
_start:
    xor %eax, %eax # read
    xor %edi, %edi
    mov $state, %esi
    mov $SIZE + 8, %edx
    syscall
    test %rax, %rax
    jle done

    .set at, 0
    .irp reg, rcx, rdx, rax, r8, rsi, rdi, r9
    mov state + at, %\reg
    .set at, at + 8
    .endr
    .irp n, 0, 1, 2, 3
    vmovdqu state + 64 + 32 * \n, %ymm\n
    .endr
    pushq state + 56
    popfq
    mov state + SIZE, %r11
    call *functions(, %r11, 8)
    pushfq
    popq state + 56
    .set at, 0
    .irp reg, rcx, rdx, rax, r8, rsi, rdi, r9
    mov %\reg, state + at
    .set at, at + 8
    .endr
    .irp n, 0, 1, 2, 3
    vmovdqu %ymm\n, state + 64 + 32 * \n
    .endr

    mov $1, %eax # write
    mov $1, %edi
    mov $state, %esi
    mov $SIZE, %edx
    syscall
    jmp _start
done:
    mov $60, %eax # exit
    xor %edi, %edi
    syscall
