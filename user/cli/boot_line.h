/* Finds the boot parameter that would switch the BPF LSM on. */
#pragma once

#include "base/arena.h"

/* Each text is NULL if it could not be read. */
struct lsm_evidence {
	const char *active; /* the file `lsm` of securityfs */
	const char *command_line;
	const char *config;
};

enum bpf_lsm {
	BPF_LSM_UNKNOWN,
	BPF_LSM_NOT_BUILT,
	BPF_LSM_INACTIVE,
	BPF_LSM_ACTIVE,
};

struct boot_line {
	enum bpf_lsm state;
	const char *parameter; /* "lsm=...,bpf" if it is inactive, and otherwise NULL */
};

struct lsm_evidence lsm_evidence_gather(struct arena *arena);
struct boot_line boot_line_of(const struct lsm_evidence *evidence, struct arena *arena);
