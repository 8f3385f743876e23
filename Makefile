# `make` only builds. docs/development.md describes the other targets.
VERSION := 0.1.0
OWN_ARCH := $(if $(filter aarch64,$(shell uname -m)),arm64,amd64)
ARCH := $(OWN_ARCH)
CROSS := $(filter-out $(OWN_ARCH),$(ARCH))
BUILD ?= build$(CROSS:%=-%)
CLANG ?= clang-19
CLANG_FORMAT ?= clang-format-19
CLANG_TIDY ?= clang-tidy-19
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PROTOC_C ?= protoc-c
CC := $(CLANG)
include scripts/cross.mk

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wimplicit-fallthrough -Wstrict-prototypes
CPPFLAGS += -D_GNU_SOURCE -DPICKET_VERSION='"$(VERSION)"' -Iuser -I. -isystem $(BUILD)/gen
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
HOST_FLAGS = -std=gnu17 -fsigned-char $(WARNINGS) -Wmissing-prototypes $(CPPFLAGS) $(if $(filter tests/%,$<),-Itests)
# Skeletons are system headers, so that generated code is not linted; -MMD would leave them out.
COMPILE = $(CC) $(HOST_FLAGS) -MD -MP
# BPF_PROG gives each program a parameter that it does not use.
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu17 -O2 -g $(WARNINGS) -Wno-unused-parameter -D__TARGET_ARCH_$(ARCH:amd64=x86) -I.
# picket loads libmicrohttpd on first use; only the tests link it.
LIBS := -lbpf -lelf -lz -lyaml -ljansson -lseccomp -lprotobuf-c -lnettle -Wl,--as-needed -lmicrohttpd -Wl,--no-as-needed

SOURCES := $(wildcard user/*/*.c exporters/*.c)
SUPPORT := $(wildcard tests/support/*.c)
UNIT_TESTS := $(wildcard tests/unit/*.c)
FEED_TESTS := $(wildcard tests/feed/*.c)
KERNEL_TESTS := $(filter-out %.bpf.c,$(wildcard tests/kernel/*.c))
HELPERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/helpers/*.c))
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
skeletons = $(patsubst $(1)/%.bpf.c,$(BUILD)/gen/%.skel.h,$(wildcard $(1)/*.bpf.c))
objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))

.DEFAULT_GOAL := all
.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/picket

$(BUILD)/picket: $(call objects,obj,user/main.c $(SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# Tools are tried before packages are blamed, so that a toolchain from elsewhere will do.
$(BUILD)/tools.ok: | $(SYSROOT)
	@{ $(BPFTOOL) version && $(PROTOC_C) --version && $(CC) -E -x c /dev/null \
		$(addprefix -include ,bpf/libbpf.h libelf.h zlib.h yaml.h jansson.h seccomp.h protobuf-c/protobuf-c.h \
		microhttpd.h nettle/sha2.h curl/curl.h openssl/ssl.h librdkafka/rdkafka.h pcre2.h systemd/sd-bus.h \
		curses.h) \
		-DPCRE2_CODE_UNIT_WIDTH=8; \
		} >/dev/null 2>&1 || { \
		scripts/packages check build && \
		echo 'The build needs $(CC), bpftool, libbpf, libelf, zlib, libyaml, jansson, libseccomp, protobuf-c,' \
			'libmicrohttpd, nettle, libcurl, OpenSSL, librdkafka, PCRE2, libsystemd and ncurses.' >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c Makefile | $(BUILD)/tools.ok
	@mkdir -p $(@D)
	$(COMPILE) $(CFLAGS) -c -o $@ $<

$(BUILD)/asan/%.o: %.c Makefile | $(BUILD)/tools.ok
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -c -o $@ $<

vpath %.bpf.c bpf tests/kernel
$(BUILD)/bpf/%.bpf.o: %.bpf.c Makefile | $(BUILD)/tools.ok
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

# The analyzer follows calls into a skeleton, and does not know that libbpf frees what it is given.
$(BUILD)/gen/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	{ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $< name $*_bpf && echo '// NOLINTEND'; } >$@

vpath %.proto exporters user/control user/container
$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto | $(BUILD)/tools.ok
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

SCHEMAS := $(patsubst %.proto,$(BUILD)/gen/%.pb-c.h,$(notdir $(wildcard exporters/*.proto user/*/*.proto)))
SCHEMA_USERS := user/main.c $(SOURCES) $(SUPPORT) $(UNIT_TESTS) $(FEED_TESTS) $(KERNEL_TESTS) $(wildcard tests/fuzz/*.c)
$(foreach lane,obj asan fuzzing,$(call objects,$(lane),$(SCHEMA_USERS))) $(SCHEMA_USERS:%=$(BUILD)/lint/%.tidy): \
	| $(SCHEMAS)

# Skeletons must exist before the first compilation; after it, the .d files say who includes which.
$(foreach lane,obj asan,$(call objects,$(lane),$(filter user/kernel/%,$(SOURCES)))): | $(call skeletons,bpf)
$(call objects,obj,$(KERNEL_TESTS)): | $(call skeletons,bpf) $(call skeletons,tests/kernel)
$(call objects,asan,tests/unit/kernel_outline.c tests/unit/kernel_store.c): | $(call skeletons,bpf)
$(foreach lane,obj asan,$(call objects,$(lane),user/policy/builtin.c)): $(wildcard rules/*.yaml)
%/user/policy/builtin.o %/user/policy/builtin.c.tidy: CPPFLAGS += -DBUILTIN_DIGEST='"$(firstword $(shell sha256sum rules/builtin.yaml))"'

$(BUILD)/obj/libpicket.a: $(call objects,obj,$(SOURCES))
$(BUILD)/asan/libpicket.a: $(call objects,asan,$(SOURCES))
$(BUILD)/obj/libpicket.a $(BUILD)/asan/libpicket.a:
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/tests/unit: $(call objects,asan,$(UNIT_TESTS) $(SUPPORT)) $(BUILD)/asan/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) -lcriterion

$(BUILD)/tests/feed: $(call objects,asan,$(FEED_TESTS) $(SUPPORT)) $(BUILD)/asan/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(LIBS) -lcriterion

$(BUILD)/tests/kernel: $(call objects,obj,$(KERNEL_TESTS) $(SUPPORT)) $(BUILD)/obj/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcriterion

$(BUILD)/tests/bench/multiply: $(BUILD)/obj/tests/bench/feed/multiply.o $(BUILD)/obj/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(HELPERS) $(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -static -pthread -o $@ $<

clean:
	rm -rf $(BUILD)

include scripts/lint.mk scripts/tasks.mk
include scripts/fuzz.mk scripts/ship.mk
-include $(shell find $(BUILD) -name receivers -prune -o -name 'sysroot*' -prune -o -type f -name '*.d' -print 2>/dev/null)
