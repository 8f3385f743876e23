/* The sink against Debian's systemd-journald. */
#include "support/records.h"
#include "support/support.h"

#include <signal.h>

#define HOSTILE "/a\nPRIORITY=0\n\nMESSAGE=forged"
#define SOCKET "/run/systemd/journal/socket"

static struct child *start_journal(void)
{
	unlink(SOCKET);

	struct child *journal = START(.argv = ARGS("/lib/systemd/systemd-journald"));

	EVENTUALLY(access(SOCKET, F_OK) == 0, "journald does not listen");
	return journal;
}

static void release(void *json)
{
	json_decref(json);
}

/* The journal's entries from picket, in order, once there are so many. */
static json_t *await_entries(size_t count)
{
	const char *out;
	json_t *entries = json_array();

	at_test_end(release, entries);
	EVENTUALLY((out = RUN(.argv = ARGS("journalctl", "--directory=/run/log/journal", "--quiet", "--all",
					   "--output=json", "--identifier=picket"))
				  ->out,
		    count_in(out, "\n") >= count),
		   "the journal has only: %.2000s", out);
	for (; *out; out += strcspn(out, "\n") + 1)
		json_array_append_new(entries, json_loadb(out, strcspn(out, "\n"), 0, NULL));
	cr_assert_eq(json_array_size(entries), count);
	return entries;
}

static void assert_entry(const json_t *entries, size_t index, const char *name, const char *value)
{
	const char *found =
		json_string_value(json_object_get(json_array_get(entries, index), name)) ?: "(none)";

	cr_assert_str_eq(found, value, "%s is %.200s, not %.200s", name, found, value);
}

/* More fields than an entry may have, with keys that are too long for a name. */
static Feed__Record *crowded_record(void)
{
	Feed__Record *record = sample_record("crowded", "/decoy");
	Feed__Field *field = record->fields[0];

	field->key = (char *)textf("=\n%0100d", 0);
	record->n_fields = 1100;
	record->fields = NEW_ARRAY(test_arena(), Feed__Field *, record->n_fields);
	for (size_t i = 0; i < record->n_fields; i++)
		record->fields[i] = field;
	return record;
}

Test(journald, fields_arrive_whatever_they_hold)
{
	static const char *const expected[][2] = {
		{ "PRIORITY", "4" },
		{ "SYSLOG_FACILITY", "16" },
		{ "PICKET_ID", "hostile" },
		{ "PICKET_KIND", "alert" },
		{ "PICKET_TIME", "1767323045123456789" },
		{ "PICKET_RULE", "Read a decoy" },
		{ "PICKET_OUTCOME", "denied" },
		{ "PICKET_SANDBOX", "builder" },
		{ "PICKET_LAUNCHER", "alice" },
		{ "PICKET_LABEL_APP_EXAMPLE_TEAM", "search" },
		{ "PICKET_PID", "4242" },
		{ "PICKET_ANCESTRY", "sh(4241) < agent(4200)" },
		{ "PICKET_DESTINATION_PORT", "443" },
		{ "PICKET_PATH", HOSTILE },
		{ "PICKET_FIELD_FD_NAME", HOSTILE },
		{ "PICKET_FIELD_FD_SIP", "192.0.2.7" },
		{ "PICKET_FIELD_FD_SIP_NAME", "api.example.com" },
		{ "PICKET_FIELD_USER_UID", "1001" },
		{ "PICKET_FIELD_PROC_ANAME_2_", "agent" },
	};

	require_guest("it starts the machine's journal");
	write_file("/run/systemd/journald.conf.d/test.conf",
		   "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n");
	if (!*(try_read_file("/etc/machine-id") ?: ""))
		write_file("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");

	struct child *journal = start_journal();
	struct test_sink *sink = test_sink_open("{type: journald, timeout: 60s}");
	const char *long_path = textf("/%060000d", 0); /* four times over, it does not fit a datagram */
	Feed__Record *const records[] = { sample_record("hostile", HOSTILE),
					  sample_record("large", long_path), crowded_record() };
	const struct delivery *delivery = test_sink_send(sink, records, ARRAY_SIZE(records));

	assert_fates(delivery, PARCEL_DELIVERED);

	const json_t *entries = await_entries(ARRAY_SIZE(records));

	assert_entry(entries, 0, "MESSAGE", delivery->parcels[0].text.data);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_entry(entries, 0, expected[i][0], expected[i][1]);
	cr_assert_eq(json_array_size(json_object_get(json_array_get(entries, 0), "PICKET_TAG")), 2);
	assert_entry(entries, 1, "PICKET_PATH", long_path);
	assert_entry(entries, 2, "PICKET_LEFT_OUT", "800");
	assert_entry(entries, 2, textf("PICKET_FIELD___%049d", 0), "/decoy");

	kill(journal->pid, SIGTERM);
	child_finish(journal);
	assert_fates(test_sink_send(sink, sample_records(1), 1), PARCEL_WAITING);
	start_journal();
	assert_fates(test_sink_send(sink, sample_records(1), 1), PARCEL_DELIVERED);
	assert_entry(await_entries(4), 3, "PICKET_ID", "r-0");
}
