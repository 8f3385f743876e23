/* For each sandbox: its latest refusals, and the tool calls that it claims to be making. Both are bounded. */
#pragma once

#include "alert/alert.h"
#include "why/protocol.h"
#include "why/refusal.h"

enum {
	DOSSIER_REFUSALS = 16,
	DOSSIER_CALLS = 8,
	CALL_SECONDS = 900, /* a call that is declined or interrupted never says that it has ended */
};

struct open_call {
	struct claim claim;
	uint64_t since; /* the dossier's `total` as it began */
	int64_t deadline;
};

struct dossier {
	const struct identity *identity;
	struct refusal_note refusals[DOSSIER_REFUSALS]; /* the latest last */
	size_t refusal_count;
	uint64_t total; /* with repeats, and those that have made way */
	uint64_t told;	/* `total` as the last call ended */
	struct open_call calls[DOSSIER_CALLS];
	size_t call_count;
};

/* A sandbox is known by the address of its identity. A zeroed struct is empty. */
struct dossiers {
	void *tree;
};

/* NULL if nothing is known of it. */
struct dossier *dossiers_find(const struct dossiers *all, const struct identity *identity);
/* Makes one if need be. */
struct dossier *dossiers_get(struct dossiers *all, const struct identity *identity);
void dossiers_forget(struct dossiers *all, const struct identity *identity);
void dossiers_free(struct dossiers *all);

/* Adds the fields picket.claimed.* if the alert's sandbox has a call open. */
void dossiers_tag(const struct dossiers *all, struct alert *alert, struct arena *arena);
/* Keeps it if it is a refusal. */
void dossiers_note(struct dossiers *all, const struct alert *alert, const Feed__Record *record,
		   const struct masker *masker);

/* The claim may hold any bytes. */
void dossier_begin_call(struct dossier *dossier, struct claim claim);
/* Gives the `total` after which the refusals are that call's. */
uint64_t dossier_end_call(struct dossier *dossier, struct claim claim);
