#include "cli/survey.h"
#include "support/scratch.h"

#include <criterion/criterion.h>

static bool has(const name_list *names, const char *wanted)
{
	VEC_EACH(name, names)
		if (strcmp(*name, wanted) == 0)
			return true;
	return false;
}

static struct event_survey event_named(const char *name)
{
	size_t type;

	cr_assert(event_type_find(str_of(name), &type));
	return survey_event(type);
}

Test(cli_survey, tells_where_a_field_is_and_whether_it_holds)
{
	const struct field_survey port = survey_field(FIELD_FD_SPORT, test_arena());
	const struct field_survey time = survey_field(FIELD_EVT_TIME, test_arena());
	const struct field_survey image = survey_field(FIELD_CONTAINER_IMAGE, test_arena());

	cr_assert(port.enforceable && has(&port.events, "connect") && has(&port.other_events, "execve"));
	cr_assert(!time.enforceable && !time.absence && !time.other_events.count);
	cr_assert(image.enforceable && has(&image.events, "execve"));
	cr_assert_str_eq(survey_field(FIELD_CONTAINER_IP, test_arena()).absence, "not supplied yet");
}

Test(cli_survey, gives_an_events_strength_on_each_backend)
{
	cr_assert_eq(event_named("openat").strengths[BACKEND_LSM], STRENGTH_REFUSED);
	cr_assert_eq(event_named("openat").strengths[BACKEND_TRACEPOINT], STRENGTH_KILLED_AFTERWARDS);
	cr_assert_eq(event_named("procexit").strengths[BACKEND_LSM], STRENGTH_ALERT_ONLY);
	cr_assert_eq(event_named("mesos").strengths[BACKEND_LSM], STRENGTH_NONE);
}
