/* Writes alerts to a file or stream, a line at a time, so that several runs can share one. */
#pragma once

#include "exporters/chain.h"

struct alert_file {
	int fd; /* -1 for one that drops everything */
	bool is_json;
	struct chain chain; /* of JSON; its stream is the id of the first record's sandbox */
	uint64_t failures;
	int last_error;
};

/* Appends. A new file is readable by its owner only, since alerts quote command lines. */
int alert_file_open(struct alert_file *file, const char *path);
void alert_file_send(struct alert_file *file, const Feed__Record *record);
