# One stamp for each check of each file, so that checks run in parallel and only on what changed.
CODE_FOLDERS := $(wildcard bpf user exporters vmlinux tests examples scripts deploy .ci)
C_FILES = $(shell find $(CODE_FOLDERS) -name '*.[ch]')
SCRIPTS = $(shell grep -rlIE '^(\#!.*[/ ](ba)?sh$$|\# shellcheck shell=)' $(CODE_FOLDERS))
LINT_FLAGS = $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),$(HOST_FLAGS))
# How many states the static analyzer may explore in one function; this is its own default.
ANALYZER_NODES ?= 225000

.PHONY: lint-files
lint-files: $(C_FILES:%=$(BUILD)/lint/%.format) $(patsubst %,$(BUILD)/lint/%.tidy,$(filter %.c,$(C_FILES))) \
	$(SCRIPTS:%=$(BUILD)/lint/%.shell)

$(BUILD)/lint/%.format: % .clang-format
	@mkdir -p $(@D)
	$(CLANG_FORMAT) --dry-run --Werror $<
	@touch $@

# The compiler checks types with every warning fatal, and lists the headers, which clang-tidy cannot.
# Headers are checked through the files that include them.
$(BUILD)/lint/%.tidy: % .clang-tidy Makefile | $(call skeletons,bpf) $(call skeletons,tests/kernel)
	@mkdir -p $(@D)
	$(CC) $(LINT_FLAGS) -fsyntax-only -MD -MP -MT $@ -MF $@.d $<
	$(CLANG_TIDY) --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@touch $@

$(BUILD)/lint/%.shell: %
	@mkdir -p $(@D)
	shellcheck --external-sources $<
	@touch $@
