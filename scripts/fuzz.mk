# Each tests/fuzz/NAME.c is a libFuzzer target. It starts from tests/fuzz/seeds/NAME/, and takes its words from
# tests/fuzz/NAME.dict, where these exist. What it learns and finds stays in $(BUILD)/fuzz/.
FUZZ_TARGETS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 60
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%)

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
ifneq ($(filter fuzz,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

fuzz:
	$(if $(filter-out $(FUZZ_TARGETS),$(FUZZ)),$(error FUZZ takes some of: $(FUZZ_TARGETS)))
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(FUZZ:%=$(BUILD)/fuzz/%)
	+@scripts/as-user $(SUBMAKE) --keep-going $(FUZZ:%=fuzz-%)

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/%
	@mkdir -p $<.corpus
	@echo '== fuzz $*: $(FUZZ_SECONDS) seconds, logged in $<.log'
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -artifact_prefix=$<. \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $<.corpus $(wildcard tests/fuzz/seeds/$*) \
		2>$<.log || { tail -n 60 $<.log; echo '== fuzz $*: FAILED'; exit 1; }
	@echo "== fuzz $*: ok. $$(tail -n 1 $<.log)"

$(BUILD)/fuzzing/%.o: %.c Makefile | $(BUILD)/tools.ok
	@mkdir -p $(@D)
	$(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link -c -o $@ $<

# The plain library brings every generated header into being.
$(call objects,fuzzing,$(SOURCES) $(wildcard tests/fuzz/*.c)): | $(BUILD)/obj/libpicket.a
$(call objects,fuzzing,user/policy/builtin.c): $(wildcard rules/*.yaml)

$(BUILD)/fuzzing/libpicket.a: $(call objects,fuzzing,$(SOURCES))
	@rm -f $@
	$(AR) qcs $@ $^

$(FUZZ_PROGRAMS): $(BUILD)/fuzz/%: $(BUILD)/fuzzing/tests/fuzz/%.o $(BUILD)/fuzzing/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)
