/* The items of the baseline, as a profile names them and as picket describes them. */
#pragma once

#include "base/str.h"
#include "bpf/abi.h"

struct baseline_words {
	const char *name;    /* for `permit:` */
	const char *refuses; /* completes "the baseline refuses ..." */
	const char *cost;    /* completes "with it permitted, ..." */
};

const struct baseline_words *baseline_words(enum baseline_item item);
bool baseline_find(struct str name, enum baseline_item *item);
