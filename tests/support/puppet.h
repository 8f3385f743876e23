/* Steers tests/helpers/puppet.c through the stdin and stdout of a child that leads to it. */
#pragma once

#include "support/child.h"
#include "support/footprint.h"

/* A file with some content, and a rule that denies opening it. */
struct decoy {
	const char *path, *rule;
};

struct decoy make_decoy(const char *name);

/* Waits for the puppet to start, and describes the run whose command it is. */
struct footprint *puppet_await(struct child *child);
/* "allowed", "denied" or "failed". */
const char *puppet_read(struct child *child, const char *path);
/* Fails the test unless the puppet is running and can read its stdin. */
void puppet_assert_responds(struct child *child);
/* How often the puppet has caught this signal, once picket has dealt with every signal sent to it so far. */
size_t puppet_caught(struct child *child, pid_t picket, int number);
