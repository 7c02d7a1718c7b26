// Maps the devices and the first GiB of memory to themselves: with the MMU off, an access that is not aligned would
// fault. The vector registers stay off, so any use of them faults.

	.text
	.globl _start
_start:
	mov x0, #0xff00			// attribute 0 is a device, and 1 is cached memory
	msr mair_el1, x0
	ldr x0, =0x803519		// addresses of 39 bits, in the lower half only
	msr tcr_el1, x0
	ldr x0, =table
	msr ttbr0_el1, x0
	isb
	mrs x0, sctlr_el1
	mov x1, #0x1005			// the MMU and both caches
	orr x0, x0, x1
	msr sctlr_el1, x0
	isb
	ldr x0, =stack_top
	mov sp, x0
	mov x29, #0
	bl boot

	.data
	.p2align 12
table:
	.quad 0x00000401, 0x40000705
	.p2align 12

	.bss
	.p2align 4
	.zero 1 << 20
stack_top:

	.section .note.GNU-stack, "", @progbits
