/* A Kafka message for each record. The library holds no message between deliveries: the spool does the
 * waiting. */
#include "exporters/kafka_producer.h"
#include "exporters/probation.h"
#include "exporters/sink_wait.h"

#include <errno.h>
#include <sys/eventfd.h>

struct kafka_sender {
	struct sink sink;
	struct kafka_producer producer;
	struct credentials credentials; /* of that producer */
	const char *password;
	struct probation probation;
	struct buf trouble; /* what the library last said of a connection, in this delivery */
	rd_kafka_resp_err_t trouble_code;
};

struct message {
	struct parcel *parcel;
	rd_kafka_resp_err_t result; /* a timeout until it is reported */
};

static bool blames_a_record(rd_kafka_resp_err_t code)
{
	return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
	       code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE || code == RD_KAFKA_RESP_ERR_INVALID_RECORD;
}

static const char *advice_for(rd_kafka_resp_err_t code)
{
	switch (code) {
	case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
	case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
		return "check the topic's max.message.bytes, and message.max.bytes in properties";
	case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
	case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
	case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
		return "check topic, and that it exists";
	case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
	case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
		return "check that this user may write to the topic";
	case RD_KAFKA_RESP_ERR__AUTHENTICATION:
		return "check username, password_file, and sasl.mechanism in properties";
	case RD_KAFKA_RESP_ERR__SSL:
		return "check tls, and that the broker's certificate names its host";
	case RD_KAFKA_RESP_ERR__RESOLVE:
	case RD_KAFKA_RESP_ERR__TRANSPORT:
		return "check brokers, the addresses that they advertise, and whether they expect TLS or a login";
	case RD_KAFKA_RESP_ERR__TIMED_OUT:
		return "check brokers, that their names resolve, and their load; or raise timeout";
	default:
		return "check the brokers' health and their logs";
	}
}

static void explain(const struct kafka_sender *sender, rd_kafka_resp_err_t code, struct buf *why)
{
	const bool has_trouble = code == RD_KAFKA_RESP_ERR__TIMED_OUT && sender->trouble.len;

	buf_cut(why, 0);
	buf_printf(why, "cannot send to the topic %s: ", sender->sink.settings->topic);
	if (has_trouble)
		credentials_quote(&sender->credentials, buf_str(&sender->trouble), why);
	else
		buf_add_text(why, kafka.rd_kafka_err2str(code));
	buf_printf(why, "; %s", advice_for(has_trouble ? sender->trouble_code : code));
}

/* Starts a producer, unless one runs with the password that the file now holds. */
static int prepare(struct kafka_sender *sender, struct buf *why)
{
	const struct exporter_settings *settings = sender->sink.settings;
	const struct patience patience = patience_of(&sender->sink);
	const char *password = NULL;
	struct credentials fresh = { 0 };

	if (settings->password_file) {
		password = credentials_read(&fresh, "password_file", settings->password_file, why);
		if (!password)
			return -EACCES;
	}
	kafka_note_secrets(settings, &fresh);
	if (strcmp(password ?: "", sender->password ?: "") != 0)
		kafka_retire(&sender->producer);
	credentials_free(&sender->credentials);
	sender->credentials = fresh;
	sender->password = password;
	if (sender->producer.handle)
		return 0;
	for (unsigned rounds = 0; !kafka_has_ended(&sender->producer);) {
		if (patience_pause(patience, -1, 0, &rounds) < 0) {
			buf_add_text(
				why,
				"the last Kafka client has not ended yet; check that the brokers' names resolve");
			return -EBUSY;
		}
	}
	return kafka_start(&sender->producer, settings, password, &sender->credentials, why);
}

static rd_kafka_resp_err_t produce(const struct kafka_sender *sender, struct message *message)
{
	const struct exporter_settings *settings = sender->sink.settings;
	const Feed__Record *record = message->parcel->record;
	const struct str text = message->parcel->text;
	const rd_kafka_vu_t own[] = {
		{ RD_KAFKA_VTYPE_TOPIC, .u.cstr = settings->topic },
		{ RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY },
		{ RD_KAFKA_VTYPE_KEY, .u.mem = { record->sandbox->id, strlen(record->sandbox->id) } },
		{ RD_KAFKA_VTYPE_VALUE, .u.mem = { (void *)text.data, text.len } },
		{ RD_KAFKA_VTYPE_HEADER, .u.header = { "picket.id", record->id, -1 } },
		{ RD_KAFKA_VTYPE_OPAQUE, .u.ptr = message },
	};
	size_t count = ARRAY_SIZE(own);
	rd_kafka_vu_t *parts =
		memcpy(must_realloc(NULL, count + settings->headers.count, sizeof(*parts)), own, sizeof(own));

	VEC_EACH(header, &settings->headers)
		parts[count++] = (rd_kafka_vu_t){ RD_KAFKA_VTYPE_HEADER,
						  .u.header = { header->key, header->value, -1 } };

	rd_kafka_error_t *error = kafka.rd_kafka_produceva(sender->producer.handle, parts, count);

	free(parts);
	if (!error)
		return RD_KAFKA_RESP_ERR_NO_ERROR;

	const rd_kafka_resp_err_t code = kafka.rd_kafka_error_code(error);

	kafka.rd_kafka_error_destroy(error);
	return code;
}

/* Returns how many messages it reports on. */
static size_t take_event(struct kafka_sender *sender, rd_kafka_event_t *event)
{
	size_t count = 0;

	if (kafka.rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR) {
		for (const rd_kafka_message_t *report; (report = kafka.rd_kafka_event_message_next(event));
		     count++)
			((struct message *)report->_private)->result = report->err;
	} else if (kafka.rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR &&
		   kafka.rd_kafka_event_error(event) != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
		sender->trouble_code = kafka.rd_kafka_event_error(event);
		buf_cut(&sender->trouble, 0);
		buf_add_text(&sender->trouble, kafka.rd_kafka_event_error_string(event));
	}
	return count;
}

/* After a timeout or a stop the producer is retired, so that no late report finds a message that is gone. */
static bool await_reports(struct kafka_sender *sender, size_t count)
{
	struct kafka_producer *producer = &sender->producer;
	const struct patience patience = patience_of(&sender->sink);

	while (count) {
		rd_kafka_event_t *event = kafka.rd_kafka_queue_poll(producer->events, 0);

		if (event) {
			count -= take_event(sender, event);
			kafka.rd_kafka_event_destroy(event);
		} else if (patience_wait(patience, producer->bell, POLLIN) > 0) {
			eventfd_read(producer->bell, &(eventfd_t){ 0 });
		} else {
			kafka_retire(producer);
			return false;
		}
	}
	return true;
}

/* Sets the result of each, handing the library as many at a time as its queue holds. */
static void exchange(struct kafka_sender *sender, struct message *messages, size_t count)
{
	size_t queued = 0;

	for (size_t i = 0; i < count; i++)
		messages[i].result = RD_KAFKA_RESP_ERR__TIMED_OUT;
	for (size_t i = 0; i < count; i++) {
		rd_kafka_resp_err_t code = produce(sender, &messages[i]);

		if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
			if (!await_reports(sender, queued))
				return;
			queued = 0;
			code = produce(sender, &messages[i]);
		}
		if (code)
			messages[i].result = code;
		else
			queued++;
	}
	await_reports(sender, queued);
}

static void mark_delivered(struct kafka_sender *sender, struct message *messages, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!messages[i].result) {
			messages[i].parcel->fate = PARCEL_DELIVERED;
			sender->probation.is_over = true;
		}
	}
}

/* A broker refuses a whole batch for one record, so each is tried alone. False once one has to wait. */
static bool settle_failure(struct kafka_sender *sender, struct message *message, bool was_alone,
			   struct buf *why)
{
	if (blames_a_record(message->result) && !was_alone && sender->producer.handle) {
		exchange(sender, message, 1);
		mark_delivered(sender, message, 1);
		was_alone = true;
	}
	if (!message->result)
		return true;
	explain(sender, message->result, why);
	if (!blames_a_record(message->result) || !was_alone)
		return false;
	if (!probation_rejects(&sender->probation)) {
		buf_add_text(why, "; " PROBATION_REMARK);
		return false;
	}
	message->parcel->fate = PARCEL_REJECTED;
	return true;
}

static void send_kafka(struct sink *sink, struct delivery *delivery)
{
	struct kafka_sender *sender = (struct kafka_sender *)sink;
	AUTO(arena_free) struct arena arena = { 0 };
	struct message *messages = NEW_ARRAY(&arena, struct message, delivery->count);

	if (prepare(sender, &delivery->why) < 0)
		return;
	buf_cut(&sender->trouble, 0);
	for (size_t i = 0; i < delivery->count; i++)
		messages[i].parcel = &delivery->parcels[i];
	exchange(sender, messages, delivery->count);
	mark_delivered(sender, messages, delivery->count);
	for (size_t i = 0; i < delivery->count; i++) {
		/* A new producer has forgotten a topic's error and a fatal one, and reads the certificates
		 * anew. */
		if (!settle_failure(sender, &messages[i], delivery->count == 1, &delivery->why)) {
			kafka_retire(&sender->producer);
			return;
		}
	}
}

static int open_kafka(struct sink *sink, struct buf *why)
{
	return kafka_check(sink->settings, why);
}

static void close_kafka(struct sink *sink)
{
	struct kafka_sender *sender = (struct kafka_sender *)sink;

	kafka_close(&sender->producer);
	credentials_free(&sender->credentials);
	buf_free(&sender->trouble);
}

const struct sink_type kafka_sink = {
	.size = sizeof(struct kafka_sender),
	.formats = FORMATS_LINES | FORMAT_BIT(FORMAT_OTLP),
	.format = FORMAT_FALCO,
	.batch = 1000,
	.open = open_kafka,
	.send = send_kafka,
	.close = close_kafka,
};
