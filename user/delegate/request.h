/* All that a supervisor needs to load the rules and the profile as its client has. */
#pragma once

#include "base/table.h"
#include "delegate/line.h"
#include "lang/profile.h"

/* A zeroed struct is empty. */
struct run_request {
	struct arena arena;
	VEC(char *) arguments; /* from "run" on, with a NULL after them */
	VEC(char *) variables; /* likewise */
	VEC(const char *) own_paths;
	VEC(const char *) homes;
	const char *settings[SETTINGS];
	struct table files; /* a struct str by path */
	struct profile_texts unnamed_profiles;
	struct buf recording;
	struct submission submission;
};

/* Queues what the supervisor cannot find out about the context. `folder` is the working folder. */
void request_queue_context(struct line *line, const struct profile_context *context, const char *folder);
/* A file_tap that reads the disk, and queues on `line` what it has read. */
int request_queue_file(struct buf *buf, const char *path, size_t limit, void *line);

/* Up to its SUBMIT. NULL, or what is wrong with it. */
const char *request_receive(struct run_request *request, struct line *line, int timeout_ms);
/* A file_tap that gives the request's files, and no other. */
int request_give_file(struct buf *buf, const char *path, size_t limit, void *request);
/* Overwrites what request_queue_context() has sent. Only root is believed about the command's user. */
void request_describe(const struct run_request *request, struct profile_context *context);
/* The few variables of the caller's that a load may ask the C library for, and picket's own. */
char **request_safe_variables(struct run_request *request);
void request_free(struct run_request *request);
