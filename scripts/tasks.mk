# Targets that run something. Each installs its missing packages, builds in a second make, which sees
# those packages, and then does its job.
LANES := 6.1 6.12 nolsm preempt
TASKS := run bench soak soak-kernel lint test test-long test-unit test-feed test-page test-kernel test-guest $(LANES:%=test-guest-%)
.PHONY: $(TASKS)

# Two tasks at once would build the same files. The second make is still parallel.
ifneq ($(filter $(TASKS),$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

GUEST_SECONDS ?= $(if $(PICKET_TEST_LONG),14400,1320)
export PICKET_BUILD := $(abspath $(BUILD))
export FILTER VERBOSE

INSTALL := scripts/packages install build $(if $(CROSS),cross)
SUBMAKE = $(MAKE) --no-print-directory
BUILD_AS_USER = scripts/as-user $(SUBMAKE) --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
RECEIVERS := otel-tui=0.7.1 $(if $(PICKET_TEST_LONG),opensearch=3.5.0)
CODEX := @openai/codex@0.177.3
PICKET := $(BUILD)/picket
KERNEL_PROGRAMS := $(PICKET) $(BUILD)/tests/kernel $(HELPERS)
# One at a time, since these tests watch what the whole kernel holds.
KERNEL_SUITE := $(PICKET_BUILD)/tests/kernel --jobs 1
GUEST := tests/guest/run --keep $(PICKET_BUILD) --timeout $(GUEST_SECONDS)
GUEST_ENV = PICKET_BUILD=$(PICKET_BUILD) PICKET_TEST_GUEST=1 VERBOSE="$$VERBOSE" \
	$(if $(PICKET_TEST_LONG),PICKET_TEST_LONG=1) $(if $(PICKET_TEST_ROUTES),PICKET_TEST_ROUTES="$$PICKET_TEST_ROUTES")

test:
	@$(INSTALL) test guest
	+@$(SUBMAKE) --keep-going test-unit test-completions test-feed test-kernel test-guest \
		$(if $(PICKET_TEST_LONG),test-page)

test-long:
	+@PICKET_TEST_LONG=1 $(SUBMAKE) test

test-unit:
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(BUILD)/tests/unit
	@tests/lane unit $(PICKET_BUILD)/tests/unit

test-feed:
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(BUILD)/tests/feed $(PICKET)
	@scripts/as-user scripts/packages receivers $(PICKET_BUILD)/receivers $(RECEIVERS)
	@tests/lane feed $(PICKET_BUILD)/tests/feed

$(BUILD)/tests/bench/invent: $(call objects,obj,tests/bench/recordings/invent.c tests/support/story.c) $(BUILD)/obj/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/obj/tests/bench/recordings/invent.o $(BUILD)/obj/tests/bench/feed/multiply.o \
	$(addprefix $(BUILD)/lint/tests/bench/,recordings/invent.c.tidy feed/multiply.c.tidy): | $(SCHEMAS)

test-page:
	@$(INSTALL) page
	+@$(BUILD_AS_USER) $(PICKET) $(BUILD)/tests/bench/invent
	@scripts/as-user tests/page/run

test-kernel:
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(KERNEL_PROGRAMS)
	@$(if $(filter-out codex%,$(FILTER)),:,scripts/as-user scripts/packages npm $(PICKET_BUILD)/receivers/codex $(CODEX))
	@PICKET_BACKENDS=tracepoint tests/lane kernel $(KERNEL_SUITE)

include scripts/lanes.mk

# Emulation is slow and uses one CPU, so two guests run at a time.
test-guest:
	@$(INSTALL) test guest
	+@$(BUILD_AS_USER) $(KERNEL_PROGRAMS)
	@$(SUBMAKE) --jobs 2 --output-sync --keep-going $(call boots_of,$(FILTERED_LANES))

$(LANES:%=test-guest-%): test-guest-%:
	@$(INSTALL) test guest
	+@$(BUILD_AS_USER) $(KERNEL_PROGRAMS)
	+@$(SUBMAKE) --keep-going $(call boots_of,$*)

SOAK_SECONDS ?= 1800
SOAK_SOURCES := $(wildcard tests/soak/*.c)
SOAK_PROGRAMS := $(PICKET) $(BUILD)/tests/soak $(addprefix $(BUILD)/tests/helpers/,act tenant)

$(BUILD)/tests/soak: $(call objects,obj,$(SOAK_SOURCES) tests/kernel/daemon_stage.c tests/kernel/holdings.c $(SUPPORT)) \
	$(BUILD)/obj/libpicket.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcriterion

$(call objects,obj,$(SOAK_SOURCES)) $(SOAK_SOURCES:%=$(BUILD)/lint/%.tidy): | $(SCHEMAS)

# The guest has a quarter of an hour more, for its boot, the first start and the last count.
soak:
	@$(INSTALL) test guest
	+@$(BUILD_AS_USER) $(SOAK_PROGRAMS)
	@$(GUEST) --timeout $$(($(SOAK_SECONDS) + 900)) 6.12 -- $(GUEST_ENV) PICKET_SOAK_SECONDS=$(SOAK_SECONDS) \
		PICKET_BACKENDS=lsm tests/lane soak $(PICKET_BUILD)/tests/soak

soak-kernel:
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(SOAK_PROGRAMS)
	@PICKET_SOAK_SECONDS=$(SOAK_SECONDS) PICKET_BACKENDS=tracepoint tests/lane soak $(PICKET_BUILD)/tests/soak

lint:
	@$(INSTALL) lint
	+@$(BUILD_AS_USER) --keep-going --output-sync lint-files
	@echo '== lint: ok'

run:
	@$(INSTALL) demo
	+@$(BUILD_AS_USER) $(BUILD)/picket
	@examples/demo $(BUILD)/picket

# Falco's three files, in the order in which they load.
RULES ?= $(wildcard $(patsubst %,../shared/rules/official/%_rules.yaml,falco falco-incubating falco-sandbox))

bench: BACKENDS ?= lsm tracepoint
bench:
	@$(INSTALL) guest bench
	+@$(BUILD_AS_USER) $(BUILD)/picket $(BENCH_PROGRAMS) $(BUILD)/tests/bench/multiply $(BUILD)/tests/bench/invent
ifneq ($(filter feed,$(or $(PARTS),feed)),)
	@tests/bench/feed/measure
endif
ifneq ($(filter recordings,$(or $(PARTS),recordings)),)
	@tests/bench/recordings/measure
endif
ifeq ($(strip $(PARTS))$(filter 0,$(shell id -u)),)
	@echo 'The part realtime is not measured: it needs root.'
else ifneq ($(filter realtime,$(or $(PARTS),realtime)),)
	@$(INSTALL) realtime
	@CLANG='$(lastword $(CLANG))' ROUNDS='$(ROUNDS)' tests/bench/realtime/measure $(abspath $(RULES))
endif
ifneq ($(filter-out feed recordings realtime,$(or $(strip $(PARTS)),all)),)
	@$(if $(and $(RULES),$(filter growth,$(or $(PARTS),growth))),tests/bench/more-rules 1000 $(RULES) >$(BUILD)/more-rules.yaml)
	@$(GUEST) --count $(addprefix --keep ,$(dir $(RULES))) 6.12 -- $(GUEST_ENV) \
		PICKET_BACKENDS='$(BACKENDS)' PICKET_BENCH_ROWS='$(ROWS)' PICKET_BENCH_PARTS='$(filter-out feed recordings realtime,$(PARTS))' \
		tests/bench/measure $(abspath $(RULES))
endif

include scripts/cluster.mk
