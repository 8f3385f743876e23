#include "support/records.h"

#include "daemon/config.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <sys/eventfd.h>

#define KEPT(object) arena_copy(test_arena(), &(object), sizeof(object))

static char *kept(const char *text)
{
	return record_string(test_arena(), str_of(text));
}

static Feed__Field *field(const char *key, const char *text, int64_t number)
{
	Feed__Field made = FEED__FIELD__INIT;

	made.key = kept(key);
	made.value_case = text ? FEED__FIELD__VALUE_TEXT : FEED__FIELD__VALUE_NUMBER;
	if (text)
		made.text = kept(text);
	else
		made.number = number;
	return KEPT(made);
}

static Feed__User *user(uint32_t uid, const char *name)
{
	Feed__User made = FEED__USER__INIT;

	made.uid = uid;
	made.name = kept(name);
	return KEPT(made);
}

static Feed__Process *process(uint32_t pid, const char *name, const char *argument)
{
	Feed__Process made = FEED__PROCESS__INIT;

	made.pid = pid;
	made.name = kept(name);
	made.executable = kept(textf("/usr/bin/%s", name));
	made.command_line = kept(textf("%s %s", name, argument));
	return KEPT(made);
}

static Feed__Sandbox *sandbox(void)
{
	Feed__Sandbox made = FEED__SANDBOX__INIT;
	Feed__Label label = FEED__LABEL__INIT;

	label.key = kept("app.example/team");
	label.value = kept("search");
	made.id = kept("0123456789ab");
	made.name = kept("builder");
	made.level = kept("restricted");
	made.labels = NEW(test_arena(), Feed__Label *);
	made.labels[made.n_labels++] = KEPT(label);
	made.launcher = user(1000, "alice");
	made.image = kept("example.org/builder:1");
	made.pod = kept("builder-0");
	made.pod_namespace = kept("agents");
	return KEPT(made);
}

static void add_act(Feed__Record *record, const char *path)
{
	Feed__Process *const lineage[] = { process(4242, "cat", path), process(4241, "sh", "-c work"),
					   process(4200, "agent", "--task") };
	Feed__Destination destination = FEED__DESTINATION__INIT;

	lineage[0]->id = kept("00112233445566778899aabbccddeeff");
	lineage[0]->has_started = true;
	lineage[0]->started = record->time - 1000000000;
	lineage[0]->user = user(1001, "worker");
	lineage[0]->folder = kept("/srv/work/");
	record->lineage = (Feed__Process **)arena_copy(test_arena(), (const void *)lineage, sizeof(lineage));
	record->n_lineage = ARRAY_SIZE(lineage);
	record->action = kept("openat");
	record->path = kept(path);
	destination.address = kept("192.0.2.7");
	destination.has_port = true;
	destination.port = 443;
	destination.name = kept("api.example.com");
	destination.protocol = kept("tcp");
	record->destination = KEPT(destination);
}

Feed__Record *sample_record(const char *id, const char *path)
{
	Feed__Field *const fields[] = { field("fd.name", path, 0), field("fd.sip", "192.0.2.7", 0),
					field("fd.sip.name", "api.example.com", 0),
					field("user.uid", NULL, 1001), field("proc.aname[2]", "agent", 0) };
	char *const tags[] = { kept("T1552"), kept("secrets") };
	Feed__Record record = FEED__RECORD__INIT;

	record.id = kept(id);
	record.time = 1767323045123456789;
	record.utc_offset = 7200;
	record.priority = PRIORITY_WARNING;
	record.outcome = kept("denied");
	record.rule = kept("Read a decoy");
	record.description = kept("A decoy is read");
	record.tags = (char **)arena_copy(test_arena(), (const void *)tags, sizeof(tags));
	record.n_tags = ARRAY_SIZE(tags);
	record.message = kept(textf("Decoy read | file=%s", path));
	record.fields = (Feed__Field **)arena_copy(test_arena(), (const void *)fields, sizeof(fields));
	record.n_fields = ARRAY_SIZE(fields);
	record.node = kept("node1");
	record.cluster = kept("east");
	record.policy = kept("ffeeddccbbaa99887766554433221100");
	record.sandbox = sandbox();
	record.cause = kept("An earlier rule");
	add_act(&record, path);
	return KEPT(record);
}

Feed__Record **sample_records(size_t count)
{
	Feed__Record **records = NEW_ARRAY(test_arena(), Feed__Record *, count);

	for (size_t i = 0; i < count; i++)
		records[i] = sample_record(textf("r-%zu", i), textf("/decoy/%zu", i));
	return records;
}

const struct exporter_settings *exporter_of(const char *entry)
{
	AUTO(config_free) struct config config = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	const int err =
		config_load_text(&config, &(struct config_request){ .file = test_path("exporter.yaml") },
				 str_of(textf("exporters: [%s]\n", entry)), &diagnostics);

	cr_assert_eq(err, 0, "%s: %s", entry, diagnostics.list.items[0].message);
	return exporter_settings_copy(config.feed.exporters.items, test_arena());
}

static void close_sink(void *context)
{
	struct test_sink *sink = context;

	sink_close(&sink->sink);
	close_fd(&sink->stop);
}

struct test_sink *test_sink_open(const char *entry)
{
	AUTO(buf_free) struct buf why = { 0 };
	struct test_sink *sink = NEW(test_arena(), struct test_sink);

	sink->stop = eventfd(0, EFD_CLOEXEC);
	sink->sink = sink_open(exporter_of(entry), sink->stop, &why);
	sink->why = textf("%s", buf_str(&why).data);
	at_test_end(close_sink, sink);
	return sink;
}

static void free_why(void *delivery)
{
	buf_free(&((struct delivery *)delivery)->why);
}

struct delivery *test_sink_send(struct test_sink *sink, Feed__Record *const *records, size_t count)
{
	struct delivery *delivery = NEW(test_arena(), struct delivery);

	cr_assert_not_null(sink->sink, "%s", sink->why);
	delivery->parcels = NEW_ARRAY(test_arena(), struct parcel, count);
	delivery->count = count;
	for (size_t i = 0; i < count; i++) {
		AUTO(buf_free) struct buf text = { 0 };

		chain_write(&sink->chain, sink->sink->settings->format, sink->sink->settings->style,
			    records[i], &text);
		delivery->parcels[i] = (struct parcel){ .record = records[i],
							.text = arena_str(test_arena(), buf_str(&text)) };
	}
	at_test_end(free_why, delivery);
	sink_send(sink->sink, delivery);
	return delivery;
}

struct delivery *send_records(const char *entry, Feed__Record *const *records, size_t count)
{
	return test_sink_send(test_sink_open(entry), records, count);
}

void assert_fates(const struct delivery *delivery, enum parcel_fate fate)
{
	for (size_t i = 0; i < delivery->count; i++)
		cr_assert_eq(delivery->parcels[i].fate, fate, "parcel %zu has the fate %d, not %d: %s", i,
			     delivery->parcels[i].fate, fate, buf_str(&delivery->why).data);
}
