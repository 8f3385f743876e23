# `make ARCH=arm64` on x86-64 builds against Debian's arm64 libraries, which it unpacks into a sysroot.
ifneq ($(CROSS),)
ifneq ($(CROSS),arm64)
$(error ARCH must be $(OWN_ARCH), or on x86-64 arm64)
endif
SYSROOT ?= $(abspath $(BUILD))/sysroot
CC += --target=aarch64-linux-gnu --sysroot=$(SYSROOT)
EMULATOR := qemu-aarch64 -L $(SYSROOT)

$(SYSROOT):
	@scripts/packages check cross
	scripts/sysroot $(ARCH) $@ libgcc-12-dev $$(scripts/packages list build | grep -e '-dev$$')
endif
