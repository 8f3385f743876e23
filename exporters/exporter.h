/* The settings of one exporter: an entry of `exporters`, or Falco's http_output or program_output. */
#pragma once

#include "base/fingerprint.h"
#include "exporters/format.h"
#include "lang/ruleset.h"

enum sink_kind {
	SINK_STDOUT,
	SINK_FILE,
	SINK_PROGRAM,
	SINK_JOURNALD,
	SINK_SYSLOG,
	SINK_HTTP,
	SINK_SPLUNK,
	SINK_ELASTICSEARCH,
	SINK_OPENSEARCH,
	SINK_OTLP,
	SINK_KAFKA,
	SINK_KINDS,
};

typedef VEC(const char *) text_list;

/* A zeroed struct lets all pass. */
struct record_filter {
	uint32_t left_kinds;	  /* a bit for each Feed__Kind that does not pass */
	uint32_t left_priorities; /* likewise; this and the rest do not apply to heartbeats, losses and tests
				   */
	text_list tags;		  /* if there are any, it needs one of them */
	text_list left_tags;
	text_list outcomes;
};

/* Paths, or NULL. With no authority given, the system's count. */
struct tls_settings {
	const char *ca_file, *ca_folder;
	const char *cert_file, *key_file;
	bool is_insecure;
};

struct setting_pair {
	const char *key, *value;
};

typedef VEC(struct setting_pair) pair_list;

/* Texts that were not given are NULL. A file with a secret is read when it is needed, so it can be replaced.
 */
struct exporter_settings {
	const char *name;
	struct location where; /* not valid in a copy */
	enum sink_kind kind;
	enum format format;
	struct alert_style style;
	struct record_filter filter;
	uint32_t batch;	     /* records in one delivery, at most */
	uint32_t timeout_ms; /* for one exchange */

	/* file; for journald, its socket */
	const char *path;
	uint64_t max_size; /* 0 never to rotate */
	uint32_t keep;	   /* rotated files */

	/* program */
	const char *command;
	bool keeps_alive;

	/* syslog: udp://, tcp:// or tls://HOST[:PORT]. The others: http:// or https://. It may hold a
	 * password. */
	const char *url;
	const char *proxy; /* so may this */
	struct tls_settings tls;
	const char *token_file;
	const char *username, *password_file;
	pair_list headers;
	const char *user_agent;
	bool compresses;
	uint8_t facility;	 /* syslog, journald */
	uint64_t max_message;	 /* syslog, in bytes; 0 for its default */
	const char *index;	 /* splunk, elasticsearch, opensearch */
	const char *source_type; /* splunk */

	/* kafka */
	const char *brokers, *topic;
	pair_list properties; /* librdkafka's */
};

bool record_filter_passes(const struct record_filter *filter, const Feed__Record *record);
const struct exporter_settings *exporter_settings_copy(const struct exporter_settings *from,
						       struct arena *arena);
/* It changes when its records go elsewhere. */
struct fingerprint exporter_destination(const struct exporter_settings *settings);
