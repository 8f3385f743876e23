/* What OCSF 1.3.0, ECS 8.17, CEF and OTLP require, and the values that picket gives their enums. */
#include "lang/ruleset.h"
#include "support/records.h"
#include "unit/format_support.h"

enum {
	RECORDS = 300,
};

static const struct framing framing = { .sequence = 7, .chain = SOME_CHAIN };

static void assert_at(const json_t *output, const char *path, const char *wanted)
{
	cr_assert_str_eq(shown(value_at(output, path)), wanted, "%s is not %s in %s", path, wanted,
			 shown(output));
}

static bool is_among(const char *word, const char *words)
{
	return strstr(textf(" %s ", words), textf(" %s ", word));
}

/* Wherever an object stands under one of these names, it needs all of `all` and one of `any`. */
static const struct {
	const char *names, *all[10], *any[5];
} ocsf_objects[] = {
	{ .names = "event",
	  .all = { "activity_id", "category_uid", "class_uid", "type_uid", "time", "severity_id", "metadata",
		   "finding_info", "action_id" } },
	{ .names = "metadata", .all = { "product", "version" } },
	{ .names = "product", .all = { "vendor_name", "name" } },
	{ .names = "finding_info", .all = { "uid", "title" } },
	{ .names = "analytic device", .all = { "type_id", "name" } },
	{ .names = "attacks", .any = { "tactic", "technique", "sub_technique" } },
	{ .names = "tactic technique sub_technique resources user owner", .any = { "name", "uid" } },
	{ .names = "evidences", .any = { "process", "file", "dst_endpoint", "connection_info" } },
	{ .names = "process parent_process", .any = { "pid", "uid" } },
	{ .names = "file", .all = { "name", "type_id" } },
	{ .names = "dst_endpoint", .any = { "ip", "uid", "name", "hostname" } },
	{ .names = "connection_info", .all = { "direction_id" } },
};

static void check_ocsf_object(const char *name, json_t *value)
{
	size_t row = 0, found = 0;

	for (size_t i = 0; i < json_array_size(value); i++)
		check_ocsf_object(name, json_array_get(value, i));
	if (!json_is_object(value) || is_among(name, "unmapped data"))
		return;
	while (!is_among(name, ocsf_objects[row].names))
		cr_assert_lt(++row, ARRAY_SIZE(ocsf_objects), "what does %s require?", name);
	for (const char *const *key = ocsf_objects[row].all; *key; key++)
		cr_assert(json_object_get(value, *key), "%s lacks %s", name, *key);
	for (const char *const *key = ocsf_objects[row].any; *key; key++)
		found += json_object_get(value, *key) != NULL;
	cr_assert(found || !ocsf_objects[row].any[0], "%s is %s", name, shown(value));
	for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
		check_ocsf_object(json_object_iter_key(at), json_object_iter_value(at));
}

Test(format_standards, ocsf_has_all_that_is_required)
{
	struct dice dice = seeded_dice(1);

	for (size_t i = 0; i < RECORDS; i++) {
		json_t *output = read_back(FORMAT_OCSF, random_record(&dice), &framing);

		check_ocsf_object("event", output);
		cr_assert_eq(json_integer_value(value_at(output, "category_uid")), 2);
		cr_assert_eq(json_integer_value(value_at(output, "class_uid")), 2004);
		cr_assert_eq(json_integer_value(value_at(output, "type_uid")),
			     200400 + json_integer_value(value_at(output, "activity_id")));
		end_round();
	}
}

static const char *ecs_types_of(const char *category)
{
	static const char *const expected[][2] = {
		{ "configuration", "access change creation deletion info" },
		{ "file", "access change creation deletion info" },
		{ "host", "access change end info start" },
		{ "intrusion_detection", "allowed denied info" },
		{ "network", "access allowed connection denied end info protocol start" },
		{ "process", "access change end info start" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		if (strcmp(category, expected[i][0]) == 0)
			return expected[i][1];
	return "";
}

Test(format_standards, ecs_has_only_allowed_values)
{
	struct dice dice = seeded_dice(2);

	for (size_t i = 0; i < RECORDS; i++) {
		const json_t *output = read_back(FORMAT_ECS, random_record(&dice), &framing);
		const json_t *categories = value_at(output, "event/category"),
			     *types = value_at(output, "event/type");

		cr_assert(value_at(output, "@timestamp") && value_at(output, "ecs/version"));
		cr_assert(is_among(shown(value_at(output, "event/kind")), "alert event metric state"));
		cr_assert(
			is_among(shown(value_at(output, "event/outcome")), "success failure unknown absent"));
		cr_assert_gt(json_array_size(categories), 0);
		cr_assert_eq(json_array_size(categories), json_array_size(types));
		for (size_t j = 0; j < json_array_size(types); j++)
			cr_assert(is_among(shown(json_array_get(types, j)),
					   ecs_types_of(shown(json_array_get(categories, j)))),
				  "%s", shown(value_at(output, "event")));
		end_round();
	}
}

Test(format_standards, cef_has_its_header_and_dictionary)
{
	struct dice dice = seeded_dice(3);

	for (size_t i = 0; i < RECORDS; i++) {
		json_t *output = read_back(FORMAT_CEF, random_record(&dice), &framing);

		cr_assert_str_eq(shown(value_at(output, "header/0")), "CEF:0");
		cr_assert_str_eq(shown(value_at(output, "header/3")), PICKET_VERSION);
		json_object_del(output, "header");
		for (void *at = json_object_iter(output); at; at = json_object_iter_next(output, at)) {
			const char *key = json_object_iter_key(at),
				   *value = shown(json_object_iter_value(at));

			if (is_among(key, "cs1 cs2 cs3 cs4 cs5 cs6 cn1 c6a3"))
				cr_assert(json_object_get(output, textf("%sLabel", key)), "%s has no label",
					  key);
			else if (is_among(key, "rt start end cnt spid dpt"))
				cr_assert(*value && !value[strspn(value, "0123456789")], "%s=%s", key, value);
			else if (strstr(key, "Label") && *key == 'c')
				cr_assert(json_object_getn(output, key, strlen(key) - strlen("Label")));
			else if (!str_starts(str_of(key), str_of("Picket")))
				cr_assert(
					is_among(
						key,
						"externalId cat act dvchost filePath dst dhost proto reason sproc suid suser msg"),
					"%s is not in the dictionary", key);
		}
		end_round();
	}
}

Test(format_standards, cef_escapes_as_arcsight_says)
{
	Feed__Record *record = sample_record("id", "/a|b=c\\d\ne\r\x1b\\u0041 act=allowed");
	AUTO(buf_free) struct buf line = { 0 };

	record->rule = "a|b=c\\d\n";
	record->priority = PRIORITY_WARNING;
	format_cef(record, &framing, &line);
	assert_has(line.data, "CEF:0|picket|picket|" PICKET_VERSION
			      "|a\\|b=c\\\\d\\\\u000a|a\\|b=c\\\\d\\\\u000a|5|rt=");
	assert_has(line.data, " filePath=/a|b\\=c\\\\d\\ne\\r\\\\u001b\\\\u005cu0041 act\\=allowed ");
	cr_assert_eq(count_in(line.data, " act="), 1);
}

Test(format_standards, otlp_names_its_service_scope_and_event)
{
	const json_t *log = read_back(FORMAT_OTLP, sample_record("id", "/a"), &framing);

	assert_at(log, "resource/service.name", "picket");
	assert_at(log, "resource/service.version", PICKET_VERSION);
	assert_at(log, "scope", "picket");
	assert_at(log, "event_name", "picket.alert");
}

Test(format_standards, each_priority_has_its_severity)
{
	static const char *const wanted[PRIORITY_COUNT] = {
		"6 Fatal 99 10 21", "5 Critical 99 9 19", "5 Critical 99 8 18",	    "4 High 73 7 17",
		"3 Medium 47 5 13", "2 Low 21 3 10",	  "1 Informational 21 1 9", "1 Informational 21 0 5",
	};
	Feed__Record *record = sample_record("id", "/a");

	for (record->priority = 0; record->priority < PRIORITY_COUNT; record->priority++) {
		const json_t *ocsf = read_back(FORMAT_OCSF, record, &framing);

		cr_assert_str_eq(
			textf("%s %s %s %s %s", shown(value_at(ocsf, "severity_id")),
			      shown(value_at(ocsf, "severity")),
			      shown(value_at(read_back(FORMAT_ECS, record, &framing), "event/severity")),
			      shown(value_at(read_back(FORMAT_CEF, record, &framing), "header/6")),
			      shown(value_at(read_back(FORMAT_OTLP, record, &framing), "severity"))),
			wanted[record->priority]);
	}
}

Test(format_standards, each_kind_and_outcome_has_its_class)
{
	static const struct {
		Feed__Kind kind;
		const char *outcome, *action;
		const char *ocsf; /* action_id, disposition_id and status_id */
		const char *ecs;  /* kind, type and outcome */
	} cases[] = {
		{ FEED__KIND__ALERT, "denied", "openat", "2 2 1", "alert [\"denied\",\"access\"] success" },
		{ FEED__KIND__ALERT, "killed", "execve", "2 2 1", "alert [\"denied\",\"start\"] success" },
		{ FEED__KIND__ALERT, "would_deny", "openat", "1 15 1",
		  "alert [\"allowed\",\"access\"] absent" },
		{ FEED__KIND__ALERT, "allowed", "openat", "1 15 1", "alert [\"allowed\",\"access\"] absent" },
		{ FEED__KIND__TRAIL, "allowed", "openat", "1 17 absent", "event [\"change\"] absent" },
		{ FEED__KIND__TRAIL, "allowed", "execveat", "1 17 absent", "event [\"start\"] absent" },
		{ FEED__KIND__HEARTBEAT, "allowed", NULL, "0 17 absent", "metric [\"info\"] absent" },
		{ FEED__KIND__LOSS, "allowed", NULL, "0 17 absent", "event [\"info\"] absent" },
	};
	Feed__Record *record = sample_record("id", "/a");

	record->destination = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		record->kind = cases[i].kind;
		record->outcome = (char *)cases[i].outcome;
		record->action = (char *)cases[i].action;

		const json_t *ocsf = read_back(FORMAT_OCSF, record, &framing);
		const json_t *event = value_at(read_back(FORMAT_ECS, record, &framing), "event");

		cr_assert_str_eq(textf("%s %s %s", shown(value_at(ocsf, "action_id")),
				       shown(value_at(ocsf, "disposition_id")),
				       shown(value_at(ocsf, "status_id"))),
				 cases[i].ocsf);
		cr_assert_str_eq(textf("%s %s %s", shown(value_at(event, "kind")),
				       shown(value_at(event, "type")), shown(value_at(event, "outcome"))),
				 cases[i].ecs);
	}
}

Test(format_standards, mitre_tags_become_attacks)
{
	char *tags[] = { "T105",      "T1059",	"T1059.004", "T1059.0041",	"T10590",
			 "T1552.001", "TA0006", "TA9999",    "mitre_execution", "mitre_none" };
	Feed__Record *record = sample_record("id", "/a");

	record->tags = tags;
	record->n_tags = ARRAY_SIZE(tags);
	assert_at(read_back(FORMAT_OCSF, record, &framing), "finding_info/attacks",
		  "[{\"technique\":{\"uid\":\"T1059\"}},"
		  "{\"sub_technique\":{\"uid\":\"T1059.004\"},\"technique\":{\"uid\":\"T1059\"}},"
		  "{\"sub_technique\":{\"uid\":\"T1552.001\"},\"technique\":{\"uid\":\"T1552\"}},"
		  "{\"tactic\":{\"name\":\"Credential Access\",\"uid\":\"TA0006\"}},"
		  "{\"tactic\":{\"name\":\"Execution\",\"uid\":\"TA0002\"}}]");
	assert_at(
		read_back(FORMAT_ECS, record, &framing), "threat",
		"{\"framework\":\"MITRE ATT&CK\","
		"\"tactic\":{\"id\":[\"TA0006\",\"TA0002\"],\"name\":[\"Credential Access\",\"Execution\"]},"
		"\"technique\":{\"id\":[\"T1059\",\"T1552\"],\"subtechnique\":{\"id\":[\"T1059.004\",\"T1552.001\"]}}}");
	record->n_tags = 1;
	assert_at(read_back(FORMAT_OCSF, record, &framing), "finding_info/attacks", "absent");
	assert_at(read_back(FORMAT_ECS, record, &framing), "threat", "absent");
}

Test(format_standards, typed_fields_get_only_what_fits)
{
	static const struct {
		const char *address, *name, *ip, *hostname, *cef_key;
	} cases[] = {
		{ "192.0.2.7", "a-1.example", "192.0.2.7", "a-1.example", "dst" },
		{ "2001:db8::7", "_srv.example", "2001:db8::7", "absent", "c6a3" },
		{ "192.0.2.256", "a-.example", "absent", "absent", "PicketAddress" },
	};
	Feed__Destination destination = FEED__DESTINATION__INIT;
	Feed__Record *record = sample_record("id", "/a");

	record->destination = &destination;
	record->action = "connect";
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		destination.address = (char *)cases[i].address;
		destination.name = (char *)cases[i].name;

		const json_t *evidence = value_at(read_back(FORMAT_OCSF, record, &framing), "evidences/0");

		assert_at(evidence, "dst_endpoint/ip", cases[i].ip);
		assert_at(evidence, "dst_endpoint/hostname", cases[i].hostname);
		assert_at(evidence, "connection_info/direction_id", "2");
		assert_at(read_back(FORMAT_ECS, record, &framing), "destination/ip", cases[i].ip);
		assert_at(read_back(FORMAT_CEF, record, &framing), cases[i].cef_key, cases[i].address);
	}
}
