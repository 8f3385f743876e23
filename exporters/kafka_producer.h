/* librdkafka: loading it, its configuration from an exporter's settings, and the life of a producer. */
#pragma once

#include "exporters/credentials.h"
#include "exporters/exporter.h"
#include "exporters/library.h"

#include <librdkafka/rdkafka.h>
#include <pthread.h>

/* clang-format off */
#define KAFKA_FUNCTIONS(each) \
	each(rd_kafka_conf_new) each(rd_kafka_conf_set) each(rd_kafka_conf_set_events) each(rd_kafka_conf_set_log_cb) \
	each(rd_kafka_conf_destroy) each(rd_kafka_new) each(rd_kafka_purge) each(rd_kafka_destroy) \
	each(rd_kafka_produceva) each(rd_kafka_error_code) each(rd_kafka_error_destroy) each(rd_kafka_err2str) \
	each(rd_kafka_queue_get_main) each(rd_kafka_queue_io_event_enable) each(rd_kafka_queue_poll) \
	each(rd_kafka_queue_destroy) each(rd_kafka_event_type) each(rd_kafka_event_message_next) \
	each(rd_kafka_event_error) each(rd_kafka_event_error_string) each(rd_kafka_event_destroy)
/* clang-format on */

extern struct kafka_library {
	KAFKA_FUNCTIONS(LIBRARY_MEMBER)
} kafka;

/* A zeroed struct is not running. */
struct kafka_producer {
	rd_kafka_t *handle;	  /* NULL unless it runs */
	rd_kafka_queue_t *events; /* delivery reports and errors */
	int bell;		  /* an eventfd that rings when `events` stops being empty */
	bool is_ending;
	pthread_t ender;
};

/* Loads the library, and checks the settings without starting anything. */
int kafka_check(const struct exporter_settings *settings, struct buf *why);
/* Notes the secrets among the properties. */
void kafka_note_secrets(const struct exporter_settings *settings, struct credentials *credentials);
/* `password` is NULL without a username. The last producer must have ended. */
int kafka_start(struct kafka_producer *producer, const struct exporter_settings *settings,
		const char *password, const struct credentials *credentials, struct buf *why);
/* Gives up its messages, and returns at once. It ends on another thread, since that can wait for a name
 * server. */
void kafka_retire(struct kafka_producer *producer);
bool kafka_has_ended(struct kafka_producer *producer);
/* Retires it, and waits briefly. One that has not ended by then is left to end by itself. */
void kafka_close(struct kafka_producer *producer);
