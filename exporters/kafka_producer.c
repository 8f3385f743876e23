#include "exporters/kafka_producer.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>

enum {
	FAULT_BYTES = 512,
	TOPIC_BYTES_MOST = 249,
	PROPAGATION_MS_MOST = 30 * 1000,
	CLOSE_SECONDS = 1,
};

struct kafka_library kafka;

static void free_conf(rd_kafka_conf_t **conf)
{
	if (*conf)
		kafka.rd_kafka_conf_destroy(*conf);
}

/* The library's own message is not passed on, since it repeats the value. */
static int set(rd_kafka_conf_t *conf, struct setting_pair property, struct buf *why)
{
	char fault[FAULT_BYTES];
	const rd_kafka_conf_res_t result =
		property.value
			? kafka.rd_kafka_conf_set(conf, property.key, property.value, fault, sizeof(fault))
			: RD_KAFKA_CONF_OK;

	if (result == RD_KAFKA_CONF_OK)
		return 0;
	buf_printf(why, "librdkafka %s '%s'; check properties",
		   result == RD_KAFKA_CONF_UNKNOWN ? "has no property" : "refuses the value of",
		   property.key);
	return -EINVAL;
}

/* A password travels in the clear only if `properties` asks for that. */
static const char *protocol_of(const struct exporter_settings *settings)
{
	const struct tls_settings *tls = &settings->tls;

	if (settings->username)
		return "sasl_ssl";
	return tls->ca_file || tls->ca_folder || tls->cert_file || tls->is_insecure ? "ssl" : "plaintext";
}

static int configure(rd_kafka_conf_t *conf, const struct exporter_settings *settings, const char *password,
		     struct buf *why)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct tls_settings *tls = &settings->tls;
	const struct setting_pair own[] = {
		{ "bootstrap.servers", settings->brokers },
		{ "client.id", "picket" },
		{ "acks", "all" },
		/* The Java client's, so that other producers put a sandbox in the same partition. */
		{ "partitioner", "murmur2_random" },
		/* With more, a retry could overtake. */
		{ "max.in.flight", "1" },
		/* These two let a lasting error show its cause before the timeout hides it. */
		{ "retries", "3" },
		{ "topic.metadata.propagation.max.ms",
		  arena_printf(&arena, "%u", MIN(settings->timeout_ms / 2, (uint32_t)PROPAGATION_MS_MOST)) },
		{ "queue.buffering.max.kbytes", "8192" },
		{ "socket.keepalive.enable", "true" },
		{ "socket.nagle.disable", "true" },
		{ "compression.codec", settings->compresses ? "gzip" : NULL },
		{ "security.protocol", protocol_of(settings) },
		{ "ssl.ca.location", tls->ca_file ?: tls->ca_folder },
		{ "ssl.certificate.location", tls->cert_file },
		{ "ssl.key.location", tls->key_file ?: tls->cert_file },
		{ "enable.ssl.certificate.verification", tls->is_insecure ? "false" : "true" },
		{ "ssl.endpoint.identification.algorithm", tls->is_insecure ? "none" : "https" },
		{ "sasl.mechanism", settings->username ? "PLAIN" : NULL },
		{ "sasl.username", settings->username },
		{ "sasl.password", password },
	};

	kafka.rd_kafka_conf_set_log_cb(conf, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		if (set(conf, own[i], why) < 0)
			return -EINVAL;
	}
	VEC_EACH(property, &settings->properties) {
		if (set(conf, *property, why) < 0)
			return -EINVAL;
	}
	kafka.rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
	return 0;
}

/* These decide when a record counts as delivered. The library also takes a topic's properties with a prefix.
 */
static bool is_fixed(const char *key)
{
	static const char *const fixed[] = { "acks", "request.required.acks", "delivery.report.only.error",
					     "transactional.id" };

	if (str_starts(str_of(key), str_of("topic.")))
		key += strlen("topic.");
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		if (strcmp(key, fixed[i]) == 0)
			return true;
	}
	return false;
}

static bool is_topic_name(const char *name)
{
	const size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");

	return len && len <= TOPIC_BYTES_MOST && !name[len];
}

/* NULL if there is none. */
static const char *fault_of(const struct exporter_settings *settings)
{
	if (settings->proxy)
		return "kafka cannot use a proxy, since a client connects to each broker itself";
	if (!settings->brokers || !*settings->brokers || strchr(settings->brokers, '@'))
		return "brokers must be HOST:PORT, with commas between";
	if (!is_topic_name(settings->topic ?: ""))
		return "topic must be 1 to 249 letters, digits, dots, underscores or hyphens";
	if (settings->token_file)
		return "kafka takes no token_file; use username and password_file";
	if (!settings->username != !settings->password_file)
		return "username and password_file go together";
	if (settings->tls.ca_file && settings->tls.ca_folder)
		return "kafka takes tls.ca_file or tls.ca_folder, but not both";
	if (settings->tls.key_file && !settings->tls.cert_file)
		return "tls.key_file needs tls.cert_file";
	VEC_EACH(property, &settings->properties) {
		if (is_fixed(property->key))
			return "properties cannot set acks, delivery.report.only.error or transactional.id: "
			       "a record is delivered once every replica in sync has it";
	}
	return NULL;
}

int kafka_check(const struct exporter_settings *settings, struct buf *why)
{
	static const char *const names[] = { KAFKA_FUNCTIONS(LIBRARY_NAME) NULL };
	const char *fault = fault_of(settings);

	if (fault) {
		buf_add_text(why, fault);
		return -EINVAL;
	}
	if (library_load("librdkafka.so.1", "librdkafka1", names, &kafka, why) < 0)
		return -ENOENT;

	AUTO(free_conf) rd_kafka_conf_t *conf = kafka.rd_kafka_conf_new();

	return configure(conf, settings, NULL, why);
}

void kafka_note_secrets(const struct exporter_settings *settings, struct credentials *credentials)
{
	static const char *const marks[] = { "password", "passphrase", "secret", "key.pem", "oauthbearer" };

	VEC_EACH(property, &settings->properties) {
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			if (strstr(property->key, marks[i]))
				credentials_note(credentials, property->value);
		}
	}
}

int kafka_start(struct kafka_producer *producer, const struct exporter_settings *settings,
		const char *password, const struct credentials *credentials, struct buf *why)
{
	AUTO(free_conf) rd_kafka_conf_t *conf = kafka.rd_kafka_conf_new();
	char fault[FAULT_BYTES] = "";

	if (configure(conf, settings, password, why) < 0)
		return -EINVAL;

	AUTO(close_fd) int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (bell < 0) {
		buf_printf(why, "cannot start a Kafka client: %s", strerror(errno));
		return -EIO;
	}
	producer->handle = kafka.rd_kafka_new(RD_KAFKA_PRODUCER, conf, fault, sizeof(fault));
	if (!producer->handle) {
		buf_add_text(why, "cannot start a Kafka client: ");
		credentials_quote(credentials, str_of(fault), why);
		buf_add_text(why, "; check tls and properties");
		return -EINVAL;
	}
	conf = NULL; /* The producer has taken it. */
	producer->bell = move_fd(&bell);
	producer->events = kafka.rd_kafka_queue_get_main(producer->handle);
	kafka.rd_kafka_queue_io_event_enable(producer->events, producer->bell, &(eventfd_t){ 1 },
					     sizeof(eventfd_t));
	return 0;
}

static void *end(void *handle)
{
	kafka.rd_kafka_purge(handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
	kafka.rd_kafka_destroy(handle);
	return NULL;
}

void kafka_retire(struct kafka_producer *producer)
{
	if (!producer->handle)
		return;
	kafka.rd_kafka_queue_io_event_enable(producer->events, -1, NULL, 0);
	kafka.rd_kafka_queue_destroy(producer->events);
	close_fd(&producer->bell);
	producer->is_ending = pthread_create(&producer->ender, NULL, end, producer->handle) == 0;
	if (!producer->is_ending)
		end(producer->handle);
	producer->handle = NULL;
}

bool kafka_has_ended(struct kafka_producer *producer)
{
	if (producer->is_ending && pthread_tryjoin_np(producer->ender, NULL) == 0)
		producer->is_ending = false;
	return !producer->is_ending;
}

void kafka_close(struct kafka_producer *producer)
{
	struct timespec until;

	kafka_retire(producer);
	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += CLOSE_SECONDS;
	if (producer->is_ending && pthread_clockjoin_np(producer->ender, NULL, CLOCK_MONOTONIC, &until) != 0)
		pthread_detach(producer->ender);
	producer->is_ending = false;
}
