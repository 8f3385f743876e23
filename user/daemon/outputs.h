/* Where the daemon's alerts and messages go. A reader that stalls loses lines, and holds up nothing. */
#pragma once

#include "exporters/format.h"

#define SYSLOG_SOCKET "/dev/log"

enum output_kind {
	OUTPUT_STDOUT,
	OUTPUT_FILE,
	OUTPUT_SYSLOG,
	OUTPUT_ALERTS, /* --alerts */
	OUTPUT_LOG,    /* picket's own messages on stderr */
	OUTPUT_KINDS,
};

struct output_settings {
	bool json; /* for stdout, the file and syslog */
	struct alert_style style;
	bool to_stdout, to_syslog;
	const char *file; /* NULL for none */
	bool keeps_file_open;
	const char *alerts; /* NULL for none; always JSON in the default style */
	bool logs_to_stderr, logs_to_syslog;
	const char *syslog_socket;
};

struct outputs;

/* These log what is wrong. From outputs_open to outputs_close, log_line goes through the outputs. */
int outputs_open(struct outputs **outputs, const struct output_settings *settings);
/* Copies the settings. After a failure the old ones hold. Lines that wait, and the counts, are kept. */
int outputs_configure(struct outputs *outputs, const struct output_settings *settings);
/* For SIGUSR1. A file that cannot be opened again stays as it is. */
void outputs_reopen(struct outputs *outputs);

void outputs_send(struct outputs *outputs, const Feed__Record *record);
/* Whether the queue of one that takes alerts is half full. */
bool outputs_are_behind(const struct outputs *outputs);
/* Readable when outputs_poll has something to do. It stays the same. */
int outputs_fd(const struct outputs *outputs);
void outputs_poll(struct outputs *outputs);

/* Lines that were dropped or could not be written. */
uint64_t outputs_lost(const struct outputs *outputs, enum output_kind kind);
const char *output_name(enum output_kind kind); /* "stdout" */

/* Waits that long at most for readers to take what is left. */
void outputs_flush(struct outputs *outputs, int timeout_ms);
/* Logs the losses, if stderr can take it. Accepts a pointer to NULL. */
void outputs_close(struct outputs **outputs);
