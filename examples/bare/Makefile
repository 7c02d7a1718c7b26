# Needs GCC for the processor, and QEMU.
ARCH = x86_64
CERUNE = cerune
CERUNE_FLAGS = -O

x86_64_BOARD = -machine pc
x86_64_ADDRESS = 0x200000
aarch64_BOARD = -machine virt -cpu cortex-a53
aarch64_ADDRESS = 0x40200000

kernel-$(ARCH): start_$(ARCH).s board.c main-$(ARCH).o
	$(ARCH)-linux-gnu-gcc -O2 -Wall -Wextra -ffreestanding -mgeneral-regs-only -fno-stack-protector -nostdlib -static \
		-Wl,-Ttext-segment=$($(ARCH)_ADDRESS),--build-id=none $^ -o $@

main-$(ARCH).o: main.ceru
	$(CERUNE) emit-obj $< $(CERUNE_FLAGS) --target $(ARCH)-unknown-none -o $@

.PHONY: run
run: kernel-$(ARCH)
	qemu-system-$(ARCH) $($(ARCH)_BOARD) -nodefaults -display none -serial stdio -no-reboot -kernel $<
