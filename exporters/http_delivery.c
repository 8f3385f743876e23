#include "exporters/http_delivery.h"

#include <errno.h>

enum {
	/* Within what nginx and older Splunk take by default. A larger record goes alone. */
	REQUEST_BYTES_MOST = 1000 * 1000,
};

bool http_is_success(long long status)
{
	return status >= 200 && status < 300;
}

json_t *http_reply_json(const struct http_reply *reply)
{
	return json_loadb(reply->body.data, reply->body.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* nginx, Apache and Go answer these faults of a connection with 400, as if the request were bad. */
static bool blames_tls(const struct http_reply *reply)
{
	static const char *const phrases[] = {
		"plain HTTP request was sent to HTTPS port",
		"No required SSL certificate",
		"The SSL certificate error",
		"plain HTTP to an SSL-enabled",
		"HTTP request to an HTTPS server",
	};

	for (size_t i = 0; i < ARRAY_SIZE(phrases) && reply->status == HTTP_BAD_REQUEST; i++) {
		if (strstr(reply->body.data, phrases[i]))
			return true;
	}
	return false;
}

static enum http_verdict usual_verdict(const struct http_reply *reply)
{
	if (http_is_success(reply->status))
		return HTTP_TAKEN;
	if (reply->status == HTTP_BAD_REQUEST || reply->status == HTTP_TOO_LARGE ||
	    reply->status == HTTP_UNPROCESSABLE)
		return blames_tls(reply) ? HTTP_LATER : HTTP_REFUSED;
	return HTTP_LATER;
}

static const char *usual_advice(const struct http_reply *reply)
{
	if (blames_tls(reply))
		return "check that url starts with https://, and tls.cert_file";
	if (reply->status >= 300 && reply->status < 400)
		return "redirects are not followed: put the final address in url";
	switch (reply->status) {
	case HTTP_BAD_REQUEST:
	case HTTP_UNPROCESSABLE:
	case 415:
		return "check that the receiver takes this format, batch and gzip";
	case 401:
	case 403:
		return "check token_file, or username and password_file, and what they are allowed";
	case 404:
	case 405:
		return "check the path in url";
	case 407:
		return "check the user and password in proxy";
	case HTTP_TOO_LARGE:
		return "check the receiver's limit on the size of a request";
	case 408:
	case 429:
	case 503:
		return "the receiver is busy: check its load and its limits";
	default:
		return "check the receiver's log";
	}
}

/* The title of a page of HTML, or else all of it. */
static struct str gist_of(struct str body)
{
	const char *title = strcasestr(body.data, "<title>");

	if (!title)
		return body;
	title += strlen("<title>");
	return (struct str){ title, strcspn(title, "<") };
}

static void explain(const struct http_sender *sender, const struct http_exchange *exchange, struct buf *why)
{
	buf_printf(why, "%s answered %d", http_client_origin(sender->client), exchange->reply.status);
	if (exchange->said.len) {
		buf_add_text(why, " (");
		credentials_quote(http_client_credentials(sender->client), exchange->said, why);
		buf_add_char(why, ')');
	}
	buf_printf(why, "; %s", exchange->advice);
}

static size_t count_with(const struct http_exchange *exchange, enum parcel_fate fate)
{
	size_t count = 0;

	for (size_t i = 0; i < exchange->count; i++)
		count += exchange->parcels[i].fate == fate;
	return count;
}

/* False if any is left waiting. */
static bool settle(struct http_sender *sender, struct delivery *delivery, struct http_exchange *exchange,
		   enum http_verdict verdict)
{
	bool is_held = false;

	for (size_t i = 0; i < exchange->count && (verdict == HTTP_TAKEN || verdict == HTTP_REFUSED); i++)
		exchange->parcels[i].fate = verdict == HTTP_TAKEN ? PARCEL_DELIVERED : PARCEL_REJECTED;

	const size_t delivered = count_with(exchange, PARCEL_DELIVERED) - exchange->rejected_unnamed;

	delivery->rejected_unnamed += exchange->rejected_unnamed;
	sender->probation.is_over |= delivered > 0;
	if (delivered == exchange->count)
		return true;
	for (size_t i = 0; i < exchange->count; i++) {
		if (exchange->parcels[i].fate == PARCEL_REJECTED && !probation_rejects(&sender->probation)) {
			exchange->parcels[i].fate = PARCEL_WAITING;
			is_held = true;
		}
	}
	buf_cut(&delivery->why, 0);
	explain(sender, exchange, &delivery->why);
	if (is_held)
		buf_add_text(&delivery->why, "; " PROBATION_REMARK);
	if (!count_with(exchange, PARCEL_WAITING))
		return true;
	delivery->retry_after_ms = exchange->reply.retry_after_ms;
	return false;
}

static bool send_all(struct http_sender *sender, struct delivery *delivery, struct parcel *parcels,
		     size_t count);

/* Receivers differ on whether they keep what precedes a bad record, so that is sent again. */
static bool send_apart(struct http_sender *sender, struct delivery *delivery,
		       const struct http_exchange *refused)
{
	const bool is_named = refused->suspect < refused->count;
	const size_t from = is_named ? refused->suspect : refused->count / 2, to = from + is_named;

	return send_all(sender, delivery, refused->parcels, from) &&
	       send_all(sender, delivery, refused->parcels + from, to - from) &&
	       send_all(sender, delivery, refused->parcels + to, refused->count - to);
}

static void release_exchange(struct http_exchange *exchange)
{
	arena_free(&exchange->arena);
}

/* Posts the body, which holds these parcels. False if any is left waiting. */
static bool send_body(struct http_sender *sender, struct delivery *delivery, struct parcel *parcels,
		      size_t count)
{
	AUTO(release_exchange)
	struct http_exchange exchange = { .parcels = parcels, .count = count, .suspect = count };
	AUTO(buf_free) struct buf failure = { 0 };

	if (http_client_post(sender->client, buf_str(&sender->body), &exchange.reply, &failure) < 0) {
		buf_cut(&delivery->why, 0);
		buf_add_str(&delivery->why, buf_str(&failure));
		return false;
	}

	enum http_verdict verdict = usual_verdict(&exchange.reply);

	exchange.said = gist_of(exchange.reply.body);
	exchange.advice = usual_advice(&exchange.reply);
	if (sender->protocol.judge)
		verdict = sender->protocol.judge(&exchange, verdict);
	if (verdict == HTTP_REFUSED && count > 1)
		return send_apart(sender, delivery, &exchange);
	return settle(sender, delivery, &exchange, verdict);
}

/* Returns how many it holds. */
static size_t fill_body(struct http_sender *sender, const struct parcel *parcels, size_t count)
{
	buf_cut(&sender->body, 0);
	for (size_t i = 0; i < count; i++) {
		const size_t before = sender->body.len;

		sender->protocol.add(sender->sink.settings, &parcels[i], &sender->body);
		if (i && sender->body.len > REQUEST_BYTES_MOST) {
			buf_cut(&sender->body, before);
			return i;
		}
	}
	return count;
}

/* Stops at the first request that leaves any waiting, so that the order holds. */
static bool send_all(struct http_sender *sender, struct delivery *delivery, struct parcel *parcels,
		     size_t count)
{
	const size_t batch = MAX(sender->sink.settings->batch, 1U);

	for (size_t done = 0, held; done < count; done += held) {
		held = fill_body(sender, parcels + done, MIN(count - done, batch));
		if (!send_body(sender, delivery, parcels + done, held))
			return false;
	}
	return true;
}

int http_sender_open(struct sink *sink, struct http_endpoint endpoint, struct http_protocol protocol,
		     struct buf *why)
{
	struct http_sender *sender = (struct http_sender *)sink;

	sender->protocol = protocol;
	sender->client = http_client_open(sink, endpoint, why);
	return sender->client ? 0 : -EINVAL;
}

void http_sender_send(struct sink *sink, struct delivery *delivery)
{
	send_all((struct http_sender *)sink, delivery, delivery->parcels, delivery->count);
}

void http_sender_close(struct sink *sink)
{
	struct http_sender *sender = (struct http_sender *)sink;

	http_client_close(&sender->client);
	buf_free(&sender->body);
}
