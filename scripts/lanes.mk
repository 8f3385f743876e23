# The guests: how each lane boots, and which suites it runs on which backend. A boot is named LANE/BACKEND.
machine.6.1 := 6.1 --
machine.6.12 := 6.12 --
# As Ubuntu boots: the BPF LSM is built in, and not switched on.
machine.nolsm := --append lsm=landlock,yama,apparmor 6.12 -- PICKET_TEST_NO_LSM=1
machine.preempt := --append preempt=full 6.12 -- PICKET_TEST_PREEMPT=1

# Longest first, so that two at a time end together.
BOOTS := 6.12/lsm nolsm/fmod_ret 6.1/lsm 6.1/tracepoint 6.12/tracepoint preempt/lsm preempt/fmod_ret

space := $() $()
only = @($(subst $(space),|,$(strip $(1))))/*
all_but = !($(subst $(space),|,$(strip $(1))))/*

suites.6.1/lsm := $(call all_but,fallback)
suites.6.12/lsm := $(call all_but,fallback)
suites.6.1/tracepoint := $(call all_but,fallback)
suites.6.12/tracepoint := $(call all_but,fallback)
suites.nolsm/fmod_ret := $(call only,routes* baseline* race* official_denied everyday fallback open exec connect \
	verdicts* calls_verdicts)
suites.preempt/lsm := $(call only,race*)
suites.preempt/fmod_ret := $(call only,race*)

# A filter goes to the lanes that can run what it names.
FILTERED_LANES := $(if $(filter fallback/%,$(FILTER)),nolsm,$(if $(filter-out race%,$(FILTER)),$(filter-out preempt,$(LANES)),$(LANES)))
boots_of = $(or $(addprefix boot/,$(filter $(addprefix %/,$(or $(BACKENDS),lsm fmod_ret tracepoint)), \
	$(filter $(addsuffix /%,$(1)),$(BOOTS)))),$(error no lane of '$(1)' runs a backend of '$(BACKENDS)'))

.PHONY: $(BOOTS:%=boot/%)
$(BOOTS:%=boot/%): boot/%:
	@$(GUEST) $(machine.$(*D)) $(GUEST_ENV) FILTER="$${FILTER:-$(suites.$*)}" PICKET_BACKENDS=$(*F) \
		tests/lane guest-$(*D) $(KERNEL_SUITE)
