/* Writes alerts to a file or stream, a line at a time, so that several runs can share one. */
#pragma once

#include "exporters/alert.h"

struct file_sink {
	int fd; /* -1 for a sink that drops everything */
	alert_format *format;
	uint64_t failures;
	int last_error;
};

/* Appends. A new file is readable by its owner only, since alerts quote command lines. */
int file_sink_open(struct file_sink *sink, const char *path);
void file_sink_send(struct file_sink *sink, const struct alert *alert);
