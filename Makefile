# `make` only builds. See README.md for the other targets.
VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang-19
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CC := $(CLANG)

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wimplicit-fallthrough -Wstrict-prototypes
CPPFLAGS += -D_GNU_SOURCE -DPICKET_VERSION='"$(VERSION)"' -Iuser -I. -isystem $(BUILD)/gen
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
COMPILE = $(CC) -std=gnu17 $(WARNINGS) -Wmissing-prototypes $(CPPFLAGS) -MMD -MP
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu17 -O2 -g $(WARNINGS) -D__TARGET_ARCH_x86 -I.
LIBS := -lbpf -lelf -lz -lyaml -ljansson

SOURCES := $(wildcard user/*/*.c exporters/*.c)
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/gen/%.skel.h,$(notdir $(wildcard bpf/*.bpf.c tests/kernel/*.bpf.c)))
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/picket

$(BUILD)/picket: $(call objects,obj,user/main.c $(SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/asan/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -c -o $@ $<

vpath %.bpf.c bpf tests/kernel
$(BUILD)/bpf/%.bpf.o: %.bpf.c Makefile
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

# Skeletons are system headers, so that generated code is not linted; the compiler then omits them from .d files.
$(foreach lane,obj asan,$(call objects,$(lane),$(shell grep -rls --include='*.c' 'skel\.h' user tests))): $(SKELETONS)
$(foreach lane,obj asan,$(call objects,$(lane),user/cli/builtin.c)): $(wildcard rules/*.yaml)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
