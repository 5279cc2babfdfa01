.option norelax
.globl _start
_start:
    la s0, state
    la s1, functions
    li a0, 0
    mv a1, s0
    li a2, SIZE + 8
    li a7, 63 # read
    ecall
    blez a0, done

    .irp n, 0, 1, 2, 3, 4, 5, 6
    ld a\n, (8 * \n)(s0)
    .endr
    .irp n, 0, 1, 2, 3
    fld fa\n, (64 + 32 * \n)(s0)
    .endr
    ld t0, SIZE(s0)
    slli t0, t0, 3
    add t0, t0, s1
    ld t0, (t0)
    jalr t0
    .irp n, 0, 1, 2, 3, 4, 5, 6
    sd a\n, (8 * \n)(s0)
    .endr
    .irp n, 0, 1, 2, 3
    fsd fa\n, (64 + 32 * \n)(s0)
    .endr

    li a0, 1
    mv a1, s0
    li a2, SIZE
    li a7, 64 # write
    ecall
    j _start
done:
    li a0, 0
    li a7, 93 # exit
    ecall
