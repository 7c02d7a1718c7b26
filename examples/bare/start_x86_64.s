# Enters 64-bit mode with the first GiB mapped to itself. SSE stays off, so any use of it faults.

	# QEMU starts an ELF file in 32-bit mode at the address in this note.
	.section .note.pvh, "a", @note
	.long 4, 4, 18
	.asciz "Xen"
	.long _start

	.text
	.code32
	.globl _start
_start:
	mov $top_table, %eax
	mov %eax, %cr3
	mov $0x20, %eax			# long page table entries
	mov %eax, %cr4
	mov $0xc0000080, %ecx		# EFER
	rdmsr
	or $0x100, %eax			# long mode
	wrmsr
	mov %cr0, %eax
	or $0x80000000, %eax		# paging
	mov %eax, %cr0
	lgdt segments_pointer
	ljmp $8, $long_mode

	.code64
long_mode:
	mov $stack_top, %esp
	xor %ebp, %ebp
	call boot

	.data
	.p2align 12
top_table:
	.quad middle_table + 3
	.p2align 12
middle_table:
	.quad pages + 3
	.p2align 12
pages:
	.rept 512
	.quad (. - pages) / 8 * 0x200000 + 0x83
	.endr
segments:
	.quad 0, 0x00209b0000000000
segments_pointer:
	.word 15
	.long segments

	.bss
	.p2align 4
	.zero 1 << 20
stack_top:

	.section .note.GNU-stack, "", @progbits
