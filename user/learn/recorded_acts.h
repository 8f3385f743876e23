/* From the events of one recording to the acts that a profile judges. */
#pragma once

#include "event/purpose.h"
#include "learn/judge.h"

enum {
	PORT_WORDS = 65536 / 64,
	FOLDER_SLOTS = 64,
};

struct port_set {
	uint64_t words[PORT_WORDS];
};

/* Zeroed but for its first three members, it is ready. */
struct act_reader {
	const struct judge *judge;
	act_taker *take;
	void *context;

	struct arena arena;
	struct table own_sockets;
	struct port_set served_tcp, served_udp, called;
	struct known_kinds kinds;
	const char *preflight; /* its real path, once it has run */
	struct real_folder {
		struct buf typed, real;
	} folders[FOLDER_SLOTS];
	/* One act may come as two events, as when the kernel reports it and the call then returns. */
	uint64_t last_digest;
	bool last_was_early;
};

void act_reader_add(struct act_reader *reader, const struct recorded_event *recorded);
/* Leaves it zeroed. */
void act_reader_free(struct act_reader *reader);
