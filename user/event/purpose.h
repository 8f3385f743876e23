/* What each kind of event is for, as reports and learning tell them apart. */
#pragma once

#include "bpf/abi.h"

#include <stdint.h>

enum purpose {
	PURPOSE_NONE,
	PURPOSE_OPEN,
	PURPOSE_RUN,
	PURPOSE_WRITE, /* makes a name, or changes a file without opening it */
	PURPOSE_MOVE,
	PURPOSE_DELETE,
	PURPOSE_CONNECT,
	PURPOSE_SEND,
};

struct kind_traits {
	uint64_t hooks; /* HOOK_BIT of each that judges such a call */
	enum purpose purpose;
	bool is_known;
};

/* Remembers the answers, which take a search of the tables of calls. A zeroed struct is ready. */
struct known_kinds {
	struct kind_traits of[EVENT_KINDS];
};

struct kind_traits traits_of_kind(struct known_kinds *known, enum event_kind kind);
