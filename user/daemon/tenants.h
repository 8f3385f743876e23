/* The containers in the daemon's scope: what is known of each, and the terms that follow from it. */
#pragma once

#include "bpf/container_abi.h"
#include "daemon/charter.h"
#include "daemon/container_choice.h"

/* What a container is held to under one charter, into which it points. */
struct lease {
	enum container_verdict verdict;
	bool is_own;			 /* the daemon's, and so no sandbox */
	const struct selected *selected; /* NULL unless it is selected */
	const struct profile_pack *pack;
	const char *profile_name;
};

struct tenant {
	uint64_t id; /* of its cgroup; first, for rows_find */
	/* Each knows more than the one before. They all stay, since identities borrow them. */
	struct container *descriptions[KNOWS_ALL + 1];
	const struct container *container; /* the last of them */
	struct lease leases[TERMS_SLOTS];  /* as the kernel has its terms */
	uint64_t version;		   /* rises with each change of these */
	int64_t seen_ms;		   /* when it was first */
	bool is_settled;		   /* its terms follow from its description */
	char *complaint;		   /* why it could not be settled, or is not held as it asks */
	bool has_complained, has_joined, is_late;
};

/* A zeroed struct is closed. */
struct tenants {
	struct finder *finder;
	struct container *own; /* NULL unless the daemon is in a container */
	struct tenant *all;    /* sorted by id; any addition or removal moves them */
	size_t count;
	bool has_unsettled;
};

/* Opens the finder, or gives it new settings. Logs what is wrong. */
int tenants_configure(struct tenants *tenants, const struct config *config, const struct grounds *grounds);
void tenants_close(struct tenants *tenants);

struct tenant *tenants_find(const struct tenants *tenants, uint64_t id);
/* The same, but makes it if the cgroup has a container's name. */
struct tenant *tenants_meet(struct tenants *tenants, uint64_t id, const char *cgroup_name);
void tenants_remove(struct tenants *tenants, uint64_t id);
/* Takes what the finder has found. */
void tenants_listen(struct tenants *tenants);
/* Listens until this one, or with 0 each, is known, or until that long after it was first seen. */
void tenants_await(struct tenants *tenants, uint64_t id, int patience_ms);

/*
 * Fills the lease of a slot, and gives the terms to go with it. `before` is what the container has, or NULL
 * for one that the kernel did not know. What fails leaves it undecided, with a complaint. The caller holds
 * the lock.
 */
struct terms tenant_terms(struct tenant *tenant, uint32_t slot, const struct tenants *tenants,
			  struct charter *charter, struct guard *guard, const struct terms *before);

/* container_packs.c */
/* Gives a lease that is selected its pack. The charter owns that. */
int container_pack_find(struct lease *lease, const struct container *container, const char *source,
			int host_root, struct charter *charter, struct guard *guard);
/* Frees those that no lease of the slot has. No ward may point at one of them. */
void container_packs_sweep(struct charter *charter, const struct tenants *tenants, uint32_t slot);
