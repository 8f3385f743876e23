#include "unit/record_support.h"

#include "event/names.h"
#include "policy/rules.h"
#include "record/digest.h"

#include <fcntl.h>
#include <sys/mman.h>

int memory_file(void)
{
	const int fd = memfd_create("recording", MFD_CLOEXEC);

	cr_assert_geq(fd, 0);
	return fd;
}

struct str contents_of(int fd)
{
	const off_t size = lseek(fd, 0, SEEK_END);

	cr_assert_geq(size, 0);

	char *bytes = NEW_ARRAY(test_arena(), char, (size_t)size + 1);

	cr_assert_eq(pread(fd, bytes, (size_t)size, 0), size);
	return (struct str){ bytes, (size_t)size };
}

static int file_holding(struct str bytes)
{
	const int fd = memory_file();

	cr_assert_eq(pwrite(fd, bytes.data, bytes.len, 0), (ssize_t)bytes.len);
	return fd;
}

struct reading read_bytes(struct str bytes, const struct recording_visitor *visitor)
{
	AUTO(close_fd) int fd = file_holding(bytes);

	return recording_read(fd, visitor);
}

static void release_rules(void *rules)
{
	rules_free(rules);
}

const struct policy *policy_of(const char *path)
{
	struct rules *rules = NEW(test_arena(), struct rules);
	struct rule_sources sources = { 0 };

	at_test_end(release_rules, rules);
	VEC_PUSH(test_arena(), &sources.files, path);
	cr_assert_eq(rules_load(rules, &sources), 0, "%s does not load", path);
	return &rules->policy;
}

struct replayed replay_bytes(struct str bytes, const struct policy *policy)
{
	AUTO(close_fd) int fd = file_holding(bytes);
	AUTO(close_fd) int alerts = memory_file();
	AUTO(close_fd) int notices = memory_file();
	AUTO(close_fd) int real_stderr = dup(STDERR_FILENO);
	struct alerter alerter = {
		.policy = policy,
		.terminal = { .fd = alerts },
		.file = { .fd = -1 },
	};

	cr_assert_geq(real_stderr, 0);
	dup2(notices, STDERR_FILENO);

	const struct reading reading = replay_recording(fd, &alerter);

	alerter_close(&alerter);
	dup2(real_stderr, STDERR_FILENO);
	return (struct replayed){ reading, contents_of(alerts).data, contents_of(notices).data };
}

static struct value present(struct str text)
{
	return (struct value){ .presence = VALUE_PRESENT, .text = text };
}

static void set_fact(struct recorded_event *recorded, enum fact fact, uint64_t number)
{
	recorded->event.facts.held[fact] = HELD_PRESENT;
	recorded->event.facts.number[fact] = number;
}

/* By `git push`, a child of `sh`, two hours east of Greenwich. */
static struct recorded_event *sample_event(enum event_kind kind, int64_t serial)
{
	struct recorded_event *recorded = NEW(test_arena(), struct recorded_event);
	struct event *event = &recorded->event;

	event->kind = kind;
	event->serial = serial;
	event->time = INT64_C(1767323045000000000) + serial * 1001;
	event->lineage_count = 2;
	event->lineage[0].pid = 101;
	event->lineage[0].texts[TEXT_NAME] = present(str_of("git"));
	event->lineage[0].texts[TEXT_ARGS] = present((struct str){ "\0push", 5 });
	event->lineage[0].texts[TEXT_ENV].presence = VALUE_UNKNOWN;
	event->lineage[1].pid = 100;
	event->lineage[1].texts[TEXT_NAME] = present(str_of("sh"));
	recorded->utc_offset = 2 * 3600;
	set_fact(recorded, FACT_RESULT, 0);
	set_fact(recorded, FACT_UID, 1000);
	set_fact(recorded, FACT_GID, 50);
	return recorded;
}

static struct recorded_event *sample_open(int64_t serial, const char *path)
{
	struct recorded_event *recorded = sample_event(EVENT_OPEN, serial);

	recorded->event.texts[TEXT_FD_NAME] = present(str_of(path));
	set_fact(recorded, FACT_CALL, CALL_OPEN);
	set_fact(recorded, FACT_FD_TYPE, FD_FILE);
	set_fact(recorded, FACT_OPEN_FLAGS, O_RDWR | OPEN_UPPER_LAYER);
	return recorded;
}

static enum event_kind kind_of_kill(void)
{
	enum event_kind kind;

	cr_assert(event_kind_find(str_of("call:kill"), &kind));
	return kind;
}

static void stop(struct recorded_event *recorded, enum outcome outcome, uint32_t rule, bool certain)
{
	recorded->outcome = outcome;
	recorded->matches[recorded->match_count++] = (struct live_match){ rule, certain, FATE_REFUSES };
}

static void add_sample_events(struct recording_writer *writer)
{
	struct recorded_event *events[SAMPLE_EVENTS] = {
		sample_open(1, "/home/ann/notes\n\xff"),
		sample_open(2, "/home/ann/key"),
		sample_event(EVENT_EXEC, 3),
		sample_event(EVENT_EXEC, 4),
		sample_event(EVENT_CONNECT, 5),
		sample_open(6, ""),
		sample_event(kind_of_kill(), 7),
	};

	stop(events[1], OUTCOME_DENIED, 0, true);
	stop(events[2], OUTCOME_KILLED, 1, true);
	events[2]->cut[0][TEXT_ARGS] = events[3]->cut[0][TEXT_ARGS] = true;
	set_fact(events[4], FACT_FD_TYPE, FD_IPV4);
	set_fact(events[4], FACT_PROTOCOL, PROTOCOL_UDP);
	set_fact(events[4], FACT_SERVER, 0);
	events[4]->event.facts.number[FACT_SERVER_LOW] = 0xffffc0000207;
	set_fact(events[4], FACT_SERVER_PORT, 53);
	events[5]->event.texts[TEXT_FD_NAME].presence = VALUE_UNKNOWN;
	stop(events[5], OUTCOME_DENIED, 0, false);
	set_fact(events[6], FACT_FAILED, false);
	set_fact(events[6], FACT_ARG0, 100);
	set_fact(events[6], FACT_ARG1, 9);
	for (size_t i = 0; i < SAMPLE_EVENTS; i++) {
		if (i == 4)
			cr_assert_eq(recording_add_losses(writer, &(struct recorded_losses){ .lost = 7 }), 0);
		cr_assert_eq(recording_add_event(writer, events[i]), 0);
		cr_assert_eq(recording_flush(writer), 0);
	}
}

struct str sample_recording(void)
{
	AUTO(close_fd) int fd = memory_file();
	AUTO(identity_free)
	struct identity identity = {
		.id = "0123456789ab",
		.name = "sample",
		.started = INT64_C(1767323045000000000),
	};
	const struct plan *plans = policy_of(SAMPLE_RULES)->plans.items;
	struct live_rule rules[] = {
		{ plans[0].rule->name,
		  condition_digest(plans[0].rule->condition),
		  { [EVENT_OPEN] = true, [EVENT_CREATE] = true } },
		{ plans[1].rule->name, condition_digest(plans[1].rule->condition), { [EVENT_EXEC] = true } },
	};
	struct recording_header header = {
		.identity = &identity,
		.hostname = "example",
		.backend = "lsm",
		.rules = { rules, ARRAY_SIZE(rules), ARRAY_SIZE(rules) },
	};

	header.kinds[EVENT_OPEN] = header.kinds[EVENT_CREATE] = header.kinds[EVENT_EXEC] = true;
	header.kinds[EVENT_CONNECT] = header.kinds[kind_of_kill()] = true;
	identity_add_label(&identity, str_of("team"), str_of("blue"));
	identity_add_account(&identity, ACCOUNT_USER, 1000, "ann");
	identity_add_account(&identity, ACCOUNT_GROUP, 50, "staff");

	AUTO(recording_writer_free) struct recording_writer *writer = recording_start(fd, &header);

	add_sample_events(writer);
	cr_assert_eq(recording_finish(writer), 0);
	return contents_of(fd);
}
