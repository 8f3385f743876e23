/*
 * Learns from made-up recordings of another machine, where ann works in /home/ann/project. All results last
 * until the test ends.
 */
#pragma once

#include "learn/sources.h"
#include "unit/record_support.h"

#define ANNS_HOME "/home/ann"
#define ANNS_WORKSPACE ANNS_HOME "/project"
#define ANNS_TMP "/run/picket-tmp/0123456789ab"

struct tape {
	struct identity identity;
	struct run_setting setting;
	struct recording_header header;
	struct recording_writer *writer; /* from the first event on; the header may be changed until then */
	int fd;
	const char *program;
	struct recorded_event event;
};

struct tape *new_tape(const char *backend);
/* Starts the next event, which tape_keep() writes. */
struct recorded_event *tape_next(struct tape *tape, enum event_kind kind);
struct recorded_event *tape_next_call(struct tape *tape, const char *call);
void tape_fact(struct tape *tape, enum fact fact, uint64_t number);
void tape_keep(struct tape *tape);

/* With O_CREAT the file is new. */
void tape_open(struct tape *tape, const char *path, int flags);
/* `second` may be NULL. */
void tape_call(struct tape *tape, const char *call, const char *path, const char *second);
/* Starts an event on a TCP socket. `name` may be NULL. */
void tape_next_socket(struct tape *tape, const char *call, const char *address, uint16_t port,
		      const char *name);
void tape_connect(struct tape *tape, const char *address, uint16_t port, const char *name);
/* Ends it, and gives its descriptor, at the start. */
int tape_end(struct tape *tape);

struct learned {
	const char *text;
	enum source_result result;	 /* the worst */
	const struct profile *profile;	 /* the text, as the real loader reads it for ann */
	const char *in_force, *withheld; /* each entry as "VALUE;" */
	const char *logged;
};

/* `base` is as for --profile, or NULL. */
struct learned learn_from(const char *base, const int *fds, size_t count);
struct learned learn_tape(struct tape *tape);
struct learned learn_alerts(const char *base, const char *lines);
bool lets(const struct learned *learned, enum deed deed, const char *path);
