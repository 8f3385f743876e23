/* The input is a condition, which may use two lists and two macros. */
#include "fuzz/rule_text.h"

static const char start[] =
	"- {list: none, items: []}\n"
	"- {list: shells, items: [sh, none, 'a b']}\n"
	"- {macro: spawned, condition: evt.type = execve}\n"
	"- {macro: shell, condition: spawned and proc.name in (shells)}\n"
	"- rule: R\n  desc: d\n  output: o\n  priority: info\n  action: deny\n"
	"  examples:\n"
	"  - {match: true, event: {evt.type: open, fd.name: /a/b, proc.aname: [sh, x]}}\n"
	"  - {match: false, event: {evt.type: connect, fd.sip: '::1', proc.cmdline: sh -c}}\n"
	"  condition: ";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	load_as_value(start, (struct str){ (const char *)data, size });
	return 0;
}
