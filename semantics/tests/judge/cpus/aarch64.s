.globl _start
_start:
    ldr x19, =state
    ldr x20, =functions
    mov x0, #0
    mov x1, x19
    mov x2, #SIZE + 8
    mov x8, #63 // read
    svc #0
    cmp x0, #0
    b.le done

    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    ldr x\n, [x19, #8 * \n]
    .endr
    .irp n, 0, 1, 2, 3
    ldr q\n, [x19, #64 + 32 * \n]
    .endr
    msr nzcv, x7
    ldr x9, [x19, #SIZE]
    ldr x9, [x20, x9, lsl #3]
    blr x9
    mrs x7, nzcv
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    str x\n, [x19, #8 * \n]
    .endr
    .irp n, 0, 1, 2, 3
    str q\n, [x19, #64 + 32 * \n]
    .endr

    mov x0, #1
    mov x1, x19
    mov x2, #SIZE
    mov x8, #64 // write
    svc #0
    b _start
done:
    mov x0, #0
    mov x8, #93 // exit
    svc #0
