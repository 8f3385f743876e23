/* Writes alerts to a file or stream, a line at a time, so that several runs can share one. */
#pragma once

#include "exporters/alert.h"

struct alert_file {
	int fd; /* -1 for a sink that drops everything */
	alert_format *format;
	uint64_t failures;
	int last_error;
};

/* Appends. A new file is readable by its owner only, since alerts quote command lines. */
int alert_file_open(struct alert_file *sink, const char *path);
void alert_file_send(struct alert_file *sink, const struct alert *alert);
