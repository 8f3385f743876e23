#include "alert/alert.h"
#include "exporters/format.h"
#include "kernel/report.h"
#include "unit/compile_support.h"

#include <errno.h>
#include <time.h>

static const char *formatted(record_format *format, const char *path, bool certain)
{
	const struct compiled *compiled = compile_loaded(LOAD(
		"- {rule: A \"rule\", desc: d, priority: notice, tags: [b, a], condition: evt.type = open,\n"
		"   output: 'Read %fd.name by %proc.aname uid=%user.uid write=%evt.is_open_write %proc.tty'}\n"));
	struct event *event = open_event(compiled, path);
	AUTO(buf_free) struct buf line = { 0 };

	setenv("TZ", "UTC-2", 1);
	tzset();
	event->time = 1767323045000456789;
	set_number(event, FACT_UID, 1000);
	format(alert_record(&(struct alert){ .rule = compiled->loaded->set.rules.items,
					     .event = event,
					     .outcome = OUTCOME_DENIED,
					     .certain = certain,
					     .id = "id-1" },
			    &(struct alert_origin){ .cluster = "east", .policy = "abc" }, test_arena()),
	       &(struct framing){ 0 }, &line);
	return textf("%s\n", line.data);
}

#define CONTAINER                                                                        \
	" container_id=ab0123456789 container_name=ab container_image_repository=a:1/b " \
	"container_image_tag=A k8s_pod_name=<NA> k8s_ns_name=A"

Test(formats, json_has_falcos_shape)
{
	cr_assert_str_eq(
		formatted(format_falco, "/a", true),
		"{\"hostname\":\"node\","
		"\"output\":\"05:04:05.000456789: Notice Read /a by sh uid=1000 write=false <NA>" CONTAINER
		"\","
		"\"output_fields\":{\"container.id\":\"ab0123456789\",\"container.image.repository\":\"a:1/b\","
		"\"container.image.tag\":\"A\",\"container.name\":\"ab\",\"evt.is_open_write\":false,"
		"\"evt.time\":1767323045000456789,\"fd.name\":\"/a\",\"k8s.ns.name\":\"A\",\"k8s.pod.name\":null,"
		"\"picket.ancestry\":\"sh(0)\",\"picket.cluster\":\"east\",\"picket.id\":\"id-1\","
		"\"picket.kind\":\"alert\",\"picket.label[a]\":\"b/a\","
		"\"picket.label[io.kubernetes.pod.namespace]\":\"A\",\"picket.label[picket.image]\":\"a:1/b:A\","
		"\"picket.level\":\"normal\",\"picket.outcome\":\"denied\",\"picket.pid\":0,"
		"\"picket.policy\":\"abc\",\"picket.sandbox\":\"ab\",\"picket.sandbox_id\":\"ab0123456789\","
		"\"proc.aname\":\"sh\",\"proc.tty\":null,\"user.uid\":1000},"
		"\"priority\":\"Notice\",\"rule\":\"A \\\"rule\\\"\",\"source\":\"syscall\",\"tags\":[\"a\",\"b\"],"
		"\"time\":\"2026-01-02T03:04:05.000456789Z\"}\n");
	assert_has(formatted(format_falco, "/a", false), "\"picket.uncertain\":true");
}

Test(formats, text_from_a_workload_stays_text)
{
	const char *hostile = "/\x1b[2J\n\"\\\xff\xc2\x9b\xe2\x80\xa8\xc3\xa9";

	cr_assert_str_eq(
		formatted(format_text, hostile, true),
		"05:04:05.000456789: Notice Read /\\u001b[2J\\n\\\"\\\\\xef\xbf\xbd\\u009b\\u2028\xc3\xa9 by sh "
		"uid=1000 write=false <NA>" CONTAINER " [denied: \"A \\\"rule\\\"\"]\n");
	assert_has(formatted(format_falco, hostile, true),
		   "\"fd.name\":\"/\\u001B[2J\\n\\\"\\\\\\uFFFD\\u009B\\u2028\\u00E9\"");
}

Test(reports, a_malformed_record_is_refused)
{
	const struct report head = { .kind = EVENT_OPEN, .lineage_count = 1, .time = 5 };
	const struct piece piece = { .source = TEXT_FD_NAME, .extent = { .len = 2, .held = HELD_PRESENT } };
	struct event *event = NEW(test_arena(), struct event);
	AUTO(buf_free) struct buf record = { 0 };
	struct report report;

	buf_add(&record, &head, sizeof(head));
	buf_add(&record, &piece, sizeof(piece));
	buf_add_text(&record, "/a");
	for (size_t len = 0; len < record.len; len++)
		cr_assert_eq(report_decode((struct str){ record.data, len }, 0, &report, event),
			     len == sizeof(head) ? 0 : -EBADMSG);
	cr_assert_eq(report_decode(buf_str(&record), 10, &report, event), 0);
	cr_assert_eq(event->time, 15);
	cr_assert(str_is(event->texts[TEXT_FD_NAME].text, "/a"));
	cr_assert_eq(event->texts[TEXT_CWD].presence, VALUE_UNKNOWN,
		     "a text that found no room is not missing");
}
