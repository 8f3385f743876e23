#include "soak/collector.h"

#include "support/scratch.h"

#include <ctype.h>
#include <microhttpd.h>

enum {
	SLOW_MS = 500,
};

/* Empty if the line has no such key. A parser would take much of a guest's time from the daemon. */
static struct str text_after(struct str line, const char *key)
{
	const char *found = memmem(line.data, line.len, key, strlen(key));

	if (!found)
		return str_of("");
	found += strlen(key);
	return (struct str){ .data = found, .len = strcspn(found, "\"") };
}

static bool is_new(struct collector *collector, struct table *seen, struct str key)
{
	if (table_get(seen, key))
		return false;
	*table_slot(&collector->arena, seen, arena_str(&collector->arena, key)) = collector;
	return true;
}

static void take(struct collector *collector, struct str line)
{
	const struct str id = text_after(line, "\"picket.id\":\"");
	const struct str rule = text_after(line, "\"rule\":\"");
	const struct str sandbox = text_after(line, "\"container.name\":\"");
	const bool is_refusal = str_starts(rule, str_of("Decoy"));

	if (!id.len || !rule.len) {
		collector->takings.malformed++;
		return;
	}
	if (!is_new(collector, &collector->ids, id))
		return;
	collector->takings.records++;
	collector->takings.looped += is_refusal && str_starts(sandbox, str_of("looping"));
	if (isdigit((unsigned char)sandbox.data[0]) &&
	    (is_refusal || str_starts(rule, str_of("Events lost"))))
		collector->takings.passers += is_new(collector, &collector->passers, sandbox);
}

static void collect(const struct web_request *request, struct web_answer *answer, void *context)
{
	static const unsigned int statuses[MOOD_COUNT] = {
		[MOOD_BROKEN] = MHD_HTTP_INTERNAL_SERVER_ERROR, [MOOD_HANGS_UP] = 0,
		[MOOD_BUSY] = MHD_HTTP_TOO_MANY_REQUESTS,	[MOOD_SLOW] = MHD_HTTP_OK,
		[MOOD_REJECTS] = MHD_HTTP_BAD_REQUEST,		[MOOD_WELL] = MHD_HTTP_OK,
	};
	struct collector *collector = context;

	if (collector->mood == MOOD_BUSY)
		*answer = (struct web_answer){ .header = "Retry-After", .value = "1" };
	answer->status = statuses[collector->mood];
	answer->delay_ms = collector->mood == MOOD_SLOW ? SLOW_MS : 0;
	for (const char *line = request->body.data; answer->status == MHD_HTTP_OK && *line;) {
		const char *end = strchrnul(line, '\n');

		take(collector, (struct str){ .data = line, .len = (size_t)(end - line) });
		line = *end ? end + 1 : end;
	}
}

static void release(void *collector)
{
	arena_free(&((struct collector *)collector)->arena);
}

struct collector *collector_start(void)
{
	struct collector *collector = NEW(test_arena(), struct collector);

	collector->mood = MOOD_WELL;
	at_test_end(release, collector);
	collector->web = WEB_START(.script = collect, .context = collector, .forgets = true);
	return collector;
}

void collector_set_mood(struct collector *collector, enum mood mood)
{
	web_lock(collector->web);
	collector->mood = mood;
	web_unlock(collector->web);
}

struct takings collector_takings(const struct collector *collector)
{
	web_lock(collector->web);

	const struct takings takings = collector->takings;

	web_unlock(collector->web);
	return takings;
}
