#include "alert/secret_alerts.h"

#include "event/calls.h"

void secret_event_fill(struct event *event, const char *kind, const char *stream)
{
	event->kind = secret_event_kind();
	memset(event->facts.held, HELD_MISSING, sizeof(event->facts.held));
	event->texts[TEXT_SECRET_KIND] = value_of_text(kind);
	event->texts[TEXT_SECRET_STREAM] = value_of_text(stream);
}

void raise_secret_alerts(struct alerter *alerter, const struct event *event, const match_list *matches)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *kind = event->texts[TEXT_SECRET_KIND].text.data;
	const char *stream = event->texts[TEXT_SECRET_STREAM].text.data;

	alerter_announce(
		alerter, event,
		&(struct news){
			.rule = "Secret in output",
			.text = arena_printf(&arena,
					     "The command wrote a secret (%s) to %s, and it was masked", kind,
					     stream),
			.priority = PRIORITY_WARNING,
			.extras = { { "evt.arg.kind", kind, 0 },
				    { "evt.arg.stream", stream, 0 },
				    { "picket.target", arena_printf(&arena, "%s in %s", kind, stream), 0 } },
		});
	alerter_raise(alerter, event, matches->items, matches->count, true);
}
