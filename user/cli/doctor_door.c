#include "cli/doctor_door.h"

#include "base/escape.h"
#include "door/client.h"

#include <sys/utsname.h>

json_t *examine_door(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *why = "the daemon's answer is malformed";
	char *text;
	json_t *door = door_describe(&arena, &text, &why) < 0 ? NULL : json_loads(text, 0, NULL);

	if (json_object_set_new(door, "serves", json_true()) == 0)
		return door;
	json_decref(door);
	return json_pack("{sb so}", "serves", false, "reason", json_of_text(why));
}

bool door_serves(const json_t *door)
{
	return json_is_true(json_object_get(door, "serves"));
}

void print_door(const json_t *door, struct buf *out)
{
	buf_printf(out, "%-12s%s", "daemon", door_serves(door) ? "yes" : "no: ");
	buf_add_printable(out, str_of(json_text_at(door, "reason")));
	if (door_serves(door))
		buf_printf(out, ": you have %lld of at most %lld runs; nested runs are %s",
			   json_integer_value(json_object_get(door, "runs")),
			   json_integer_value(json_object_get(door, "runs_most")),
			   json_is_true(json_object_get(door, "nested")) ? "on" : "off");
	buf_add_char(out, '\n');
}

void print_membership(json_t *door, bool json, struct buf *out)
{
	struct utsname host;

	uname(&host);
	if (json) {
		buf_add_json_line(out,
				  json_pack("{so s[] s[] ss sn sO}", "kernel", json_of_text(host.release),
					    "requirements", "backends", "backend",
					    json_text_at(door, "backend"), "boot_parameter", "daemon", door));
		return;
	}
	buf_printf(out, "%-12s%s\n", "kernel", host.release);
	print_door(door, out);
	buf_add_text(out, "picket runs sandboxes through the daemon for you, on the ");
	buf_add_printable(out, str_of(json_text_at(door, "backend")));
	buf_add_text(out, " backend. Proving each backend takes root.\n");
}
