# The guests: how each lane boots, and which suites it runs on which backend. A boot is named LANE/BACKEND.
machine.6.1 := 6.1 --
machine.6.12 := 6.12 --
# As Ubuntu boots: the BPF LSM is built in, and not switched on.
machine.nolsm := --append lsm=landlock,yama,apparmor 6.12 -- PICKET_TEST_NO_LSM=1
machine.preempt := --append preempt=full 6.12 -- PICKET_TEST_PREEMPT=1

# Longest first, so that two at a time end together.
BOOTS := nolsm/fmod_ret 6.12/lsm 6.1/lsm 6.1/tracepoint 6.12/tracepoint preempt/lsm preempt/fmod_ret

space := $() $()
only = @($(subst $(space),|,$(strip $(1))))/*
all_but = !($(subst $(space),|,$(strip $(1))))/*

# What a backend promises, and so what each kernel and backend must show.
PROMISES := routes* precedents open exec connect calls_verdicts verdicts*
# The running kernel covers these, and they hardly depend on the backend.
GENERAL := members_run nested_variants privileges weaker_lists builtin cli limits record run_process run_several run_signals run_terminal \
	profile_git git_permits_variants profile_links agent_variants dns_detours dns_official scale control feed_pressure engines approvals_variants top hush

# A guest has no veth, which pod_network needs.
# In a long run, 6.12/lsm has whatever it is not told to leave, so a new suite runs in some guest. A short one has
# to fit in CI, where the table of routes stands for the promises that the running kernel cannot show.
ifdef PICKET_TEST_LONG
suites.6.12/lsm := $(call all_but,fallback nested_variants fence* pod_network daemon_cut_short race top hush learn_tools proxy_tools codex)
suites.6.1/lsm := $(call all_but,fallback fence* pod_network daemon_cut_short learn* proxy_tools codex $(GENERAL))
suites.nolsm/fmod_ret := $(call only,$(PROMISES) baseline* race official_denied everyday fallback agent listed_sockets \
	budgets levels approvals containers day inner_sandboxes)
suites.6.1/tracepoint := $(call only,$(PROMISES) fence* race calls fields official agent listed_sockets \
	budgets levels approvals)
suites.6.12/tracepoint := $(call only,$(PROMISES) fence* calls everyday official_acts agent listed_sockets)
else
suites.6.12/lsm := $(call only,routes* precedents agent daemon knocks profile_files network limits_cgroups journald)
suites.6.1/lsm := $(call only,routes* open exec connect calls_verdicts evaluator official_denied network_names \
	budgets levels approvals)
suites.nolsm/fmod_ret := $(call only,routes fallback)
suites.6.1/tracepoint := $(call only,fence_files fence_outside)
suites.6.12/tracepoint := $(call only,routes)
endif
suites.preempt/lsm := $(call only,race)
suites.preempt/fmod_ret := $(call only,race)

# A filter goes to the lanes that can run what it names.
FILTERED_LANES := $(if $(filter fallback/%,$(FILTER)),nolsm,$(if $(filter-out race%,$(FILTER)),$(filter-out preempt,$(LANES)),$(LANES)))
boots_of = $(or $(addprefix boot/,$(filter $(addprefix %/,$(or $(BACKENDS),lsm fmod_ret tracepoint)), \
	$(filter $(addsuffix /%,$(1)),$(BOOTS)))),$(error no lane of '$(1)' runs a backend of '$(BACKENDS)'))

.PHONY: $(BOOTS:%=boot/%)
$(BOOTS:%=boot/%): boot/%:
	@$(GUEST) $(machine.$(*D)) $(GUEST_ENV) FILTER="$${FILTER:-$(suites.$*)}" PICKET_BACKENDS=$(*F) \
		tests/lane guest-$(*D) $(KERNEL_SUITE)
