#include "support/generate_condition.h"

#include <criterion/criterion.h>

struct author {
	struct dice *dice;
	const struct event *event;
	struct arena arena;
	struct buf *out;
};

/* These take transformers, and a field on the other side. */
static const char *const free_texts[] = {
	"fd.name",
	"fd.name",
	"fd.directory",
	"fd.filename",
	"fd.nameraw",
	"proc.name",
	"proc.pname",
	"proc.exe",
	"proc.exepath",
	"proc.args",
	"proc.cmdline",
	"proc.pcmdline",
	"proc.exeline",
	"proc.args[0]",
	"proc.args[1]",
	"proc.args[2]",
	"proc.env",
	"proc.env[A]",
	"proc.cwd",
	"user.name",
	"user.homedir",
	"user.loginname",
	"group.name",
	"fd.type",
	"fd.typechar",
	"fd.l4proto",
	"evt.arg.flags",
	"thread.cap_effective",
	"container.name",
	"container.label[a]",
	"k8s.ns.name",
	"k8s.pod.name",
	"fd.sockfamily",
	"proc.aargs[1]",
	"fs.path.source",
	"fs.path.target",
	"evt.arg.data",
	"evt.arg.request",
	"container.image.tag",
};

static const char *const plain_texts[] = {
	"proc.aname",	  "proc.aname",	   "proc.aname[0]",    "proc.aname[2]", "proc.aname[31]",
	"proc.aname[40]", "proc.acmdline", "proc.acmdline[2]", "proc.aexepath", "proc.aexe[1]",
	"proc.aenv",	  "proc.aargs",	   "fd.sip.name",      "fd.sip.name",
};

static const char *const free_numbers[] = { "proc.pid", "proc.ppid", "user.uid",	   "proc.duration",
					    "fd.ino",	"proc.tty",  "container.start_ts", "evt.count" };

static void say(const struct author *author, const char *text)
{
	buf_add_text(author->out, text);
}

static void say_quoted(const struct author *author, struct str text)
{
	say(author, "\"");
	for (size_t i = 0; i < text.len; i++) {
		const uint8_t byte = (uint8_t)text.data[i];

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
			buf_printf(author->out, "\\x%02x", byte);
		else
			buf_add_char(author->out, (char)byte);
	}
	say(author, "\"");
}

/* The field's value on the event, or else a random word. */
static struct str sample_of(struct author *author, const char *field)
{
	const size_t name_len = strcspn(field, "[");
	const struct str argument = { field + name_len + 1,
				      field[name_len] ? strlen(field) - name_len - 2 : 0 };
	const struct event_view view = event_view(author->event);
	struct field_ref ref = { .text = field };
	const char *cause = "";

	cr_assert(field_resolve(&author->arena, (struct str){ field, name_len },
				field[name_len] ? &argument : NULL, &ref, &cause) == FIELD_MATCHED,
		  "%s", cause);

	struct value value = view.get(view.event, &ref, &author->arena);

	if (value.count)
		value = value.items[roll(author->dice, value.count)];
	if (!value.text.data || value.text.len > 200 || one_in(author->dice, 4))
		return generate_word(author->dice, &author->arena);
	return value.text;
}

static void add_regex(struct author *author, size_t depth, struct buf *regex)
{
	static const char *const atoms[] = { "a", "b", "/", ".", ".", "[ab]", "[^a]", "[A-Z]", "\\.", "-" };
	static const char *const repeats[] = { "", "", "*", "*", "+", "?", "{2}", "{0,2}", "{1,}" };

	for (size_t left = 1 + roll(author->dice, 3); left; left--) {
		if (one_in(author->dice, 12))
			buf_add_text(regex, one_in(author->dice, 2) ? "^" : "$");
		if (one_in(author->dice, 4)) {
			buf_add_text(regex, ".*");
			continue;
		}
		if (depth && one_in(author->dice, 4)) {
			buf_add_text(regex, "(");
			add_regex(author, depth - 1, regex);
			buf_add_text(regex, ")");
		} else {
			buf_add_text(regex, PICK(author->dice, atoms));
		}
		buf_add_text(regex, PICK(author->dice, repeats));
		if (left > 1 && one_in(author->dice, 5))
			buf_add_text(regex, "|");
	}
}

static void say_text_constant(struct author *author, const char *field, const char *op)
{
	static const char *const wildcards[] = { "*",	  "*",	  "?",	   "[ab]",  "[!a]", "[^/]",
						 "[a-c]", "[]a]", "[A-Z]", "[\\]]", "\\*",  "[[:upper:]]",
						 "**",	  "[a",	  "[",	   "]" };
	struct str text = sample_of(author, field);
	AUTO(buf_free) struct buf made = { 0 };

	if (strstr(op, "contains") || strstr(op, "endswith") || one_in(author->dice, 8))
		text = str_slice(text, roll(author->dice, text.len + 1), text.len);
	if (strstr(op, "contains") || strstr(op, "startswith") || strstr(op, "pmatch") ||
	    one_in(author->dice, 8))
		text.len = roll(author->dice, text.len + 1);
	for (size_t i = 0; i < text.len && made.len < 200; i++) {
		if ((strstr(op, "glob") || strstr(op, "pmatch")) && one_in(author->dice, 3))
			buf_add_text(&made, PICK(author->dice, wildcards));
		else
			buf_add_char(&made, text.data[i]);
	}
	if (strstr(op, "regex")) {
		buf_cut(&made, 0);
		add_regex(author, 2, &made);
	}
	say_quoted(author, buf_str(&made));
}

static const char *say_text_operand(struct author *author, size_t depth);

static void say_arguments(struct author *author, size_t depth, size_t least)
{
	for (size_t count = least + roll(author->dice, 3), i = 0; i < count; i++) {
		say(author, i ? ", " : "");
		if (i && one_in(author->dice, 2))
			say_quoted(author, generate_word(author->dice, &author->arena));
		else
			say_text_operand(author, depth);
	}
}

static void say_getopt(struct author *author)
{
	static const char *const letters[] = { "), \"ab:\")", "), \"a:b:c\")", "), \"ba\")" };

	say(author, "getopt((");
	say(author, one_in(author->dice, 2) ? "\"-a\", " : "");
	say(author, one_in(author->dice, 3) ? "\"-b\", " : "");
	say(author, one_in(author->dice, 2) ? "proc.args[0], " : "");
	say_arguments(author, 0, 1);
	say(author, PICK(author->dice, letters));
}

/* Gives a field that is in it. */
static const char *say_text_operand(struct author *author, size_t depth)
{
	static const char *const transformers[] = { "tolower(", "toupper(", "basename(", "b64(" };
	const char *field = PICK(author->dice, free_texts);

	switch (depth ? roll(author->dice, 14) : SIZE_MAX) {
	case 0:
	case 1:
	case 2:
		say(author, PICK(author->dice, transformers));
		field = say_text_operand(author, depth - 1);
		say(author, ")");
		break;
	case 3:
		say(author, "concat(");
		say_arguments(author, depth - 1, 2);
		say(author, ")");
		break;
	case 4:
		say(author, one_in(author->dice, 2) ? "join(\"/\", (" : "join(fd.filename, (");
		say_arguments(author, depth - 1, 1);
		say(author, "))");
		break;
	case 5:
		say(author, "join(\", \", ");
		say_getopt(author);
		say(author, ")");
		break;
	case 6:
		say_getopt(author);
		say(author, one_in(author->dice, 2) ? "[a]" : "[b]");
		break;
	default:
		say(author, field);
	}
	return field;
}

/* Says an operator, perhaps with a modifier. Gives how many constants must follow in parentheses, or 0 for
 * one. */
static size_t say_operator(const struct author *author, const char *op)
{
	static const char *const modifiers[] = { "anyof", "allof", "oneof" };
	const bool is_set =
		strcmp(op, "in") == 0 || strcmp(op, "intersects") == 0 || strcmp(op, "pmatch") == 0;
	const bool modified = !is_set && op[0] != '<' && op[0] != '>' && one_in(author->dice, 4);

	buf_printf(author->out, " %s %s ", op, modified ? PICK(author->dice, modifiers) : "");
	return is_set || modified ? 1 + roll(author->dice, 4) : 0;
}

static void say_text_test(struct author *author)
{
	static const char *const ops[] = { "=",	   "!=",    "contains", "icontains", "startswith", "endswith",
					   "glob", "iglob", "regex",	"in",	     "intersects", "pmatch" };
	const char *op = PICK(author->dice, ops);
	const char *field = PICK(author->dice, plain_texts);

	if (one_in(author->dice, 5))
		say(author, field);
	else
		field = say_text_operand(author, 2);
	if (one_in(author->dice, 16)) {
		say(author, " exists");
		return;
	}

	const size_t count = say_operator(author, op);

	say(author, count ? "(" : "");
	for (size_t i = 0; i < MAX(count, (size_t)1); i++) {
		say(author, i ? ", " : "");
		say_text_constant(author, field, op);
	}
	say(author, count ? ")" : "");
}

static void say_from(const struct author *author, const char *op, const char *const *constants,
		     size_t choices)
{
	const size_t count = say_operator(author, op);

	say(author, count ? "(" : "");
	for (size_t i = 0; i < MAX(count, (size_t)1); i++)
		buf_printf(author->out, "%s%s", i ? ", " : "", constants[roll(author->dice, choices)]);
	say(author, count ? ")" : "");
}

static const char *const orders[] = { "=", "!=", "<", "<=", ">", ">=", "in" };

static void say_number_operand(struct author *author)
{
	if (!one_in(author->dice, 3)) {
		say(author, PICK(author->dice, free_numbers));
		return;
	}
	say(author, "len(");
	if (one_in(author->dice, 4))
		say_getopt(author);
	else
		say_text_operand(author, 1);
	say(author, ")");
}

static void say_number_test(struct author *author)
{
	static const char *const numbers[] = {
		"0", "1", "2", "3", "31", "32", "1000", "-1", "9223372036854775807", "-9223372036854775808",
	};
	static const char *const others[] = { "proc.apid", "proc.apid[2]", "fd.port", "fd.sport",
					      "fd.cport" };
	const bool other = one_in(author->dice, 3);

	if (other)
		say(author, PICK(author->dice, others));
	else
		say_number_operand(author);
	say_from(author, PICK(author->dice, orders), numbers, other ? 7 : ARRAY_SIZE(numbers));
}

static void say_address_test(const struct author *author)
{
	static const char *const fields[] = { "fd.ip", "fd.sip", "fd.cip", "fd.net", "fd.snet", "fd.lnet" };
	static const char *const addresses[] = { "127.0.0.1", "10.0.0.0", "::1", "2001:db8::1",
						 "::ffff:11.0.0.0" };
	static const char *const networks[] = {
		"10.0.0.0/8",	 "127.0.0.1/8", "0.0.0.0/0",	       "::/0",	"::/64",
		"2001:db8::/64", "::1/128",	"::ffff:10.0.0.0/104", "::/80", "::/95"
	};
	static const char *const ops[] = { "=", "!=", "in" };
	const char *field = PICK(author->dice, fields);

	say(author, field);
	if (strstr(field, "net"))
		say_from(author, PICK(author->dice, ops), networks, ARRAY_SIZE(networks));
	else
		say_from(author, PICK(author->dice, ops), addresses, ARRAY_SIZE(addresses));
}

static void say_comparison(struct author *author)
{
	static const char *const ops[] = {
		"=",	    "!=",	 "<",	       "<=",	   ">",	   ">=",
		"contains", "icontains", "startswith", "endswith", "glob", "iglob"
	};
	const bool numbers = one_in(author->dice, 4);

	for (int side = 0; side < 2; side++) {
		const size_t start = author->out->len;

		if (numbers)
			say_number_operand(author);
		else
			say_text_operand(author, 1);
		if (side == 0) {
			buf_printf(author->out, " %s ",
				   ops[roll(author->dice, numbers ? 6 : ARRAY_SIZE(ops))]);
		} else if (!strchr(author->out->data + start, '(')) {
			const char *field = arena_str(&author->arena, str_of(author->out->data + start)).data;

			buf_cut(author->out, start);
			buf_printf(author->out, "val(%s)", field);
		}
	}
}

static void say_test(struct author *author)
{
	static const char *const set_phrases[] = {
		"evt.type = open",
		"evt.type != openat",
		"evt.type in (creat, execve, connect)",
		"evt.type startswith execve",
		"evt.num = 0",
		"evt.num > 0",
		"evt.dir = <",
		"fd.num >= 0",
		"fd.num = -1",
		"evt.rawres >= 0",
		"evt.res = EINPROGRESS",
		"evt.res != SUCCESS",
		"evt.is_open_read = true",
		"evt.is_open_write != true",
		"proc.is_exe_from_memfd = false",
		"thread.ismain in (true)",
		"fd.connected = true",
		"proc.name in ()",
		"container.id != host",
		"fd.sip = val(fd.cip)",
		"fd.cip != val(fd.sip)",
		"fd.cport exists",
		"fd.lip exists",
		"evt.buffer bcontains 612f",
		"evt.res startswith E",
		"fd.sport < val(fd.cport)",
		"proc.name < 5",
		"proc.exe >= 0",
		"fd.name > 127",
		"fd.name <= 10",
		"evt.arg.flags contains O_CREAT",
		"thread.cap_effective contains CAP_CHOWN",
	};
	static const char *const options[] = { "a", "b", "\"?\"", "x", "\"\"" };
	const size_t choice = roll(author->dice, 20);

	if (choice < 10) {
		say_text_test(author);
	} else if (choice < 12) {
		say_number_test(author);
	} else if (choice < 14 && author->event->facts.held[FACT_SERVER] == HELD_PRESENT) {
		say_address_test(author);
	} else if (choice < 17) {
		say_comparison(author);
	} else if (choice < 19) {
		say(author, PICK(author->dice, set_phrases));
	} else {
		say_getopt(author);
		say_from(author, one_in(author->dice, 2) ? "in" : "intersects", options, ARRAY_SIZE(options));
	}
}

static void say_condition(struct author *author, size_t depth)
{
	say(author, one_in(author->dice, 4) ? "not " : "");
	if (!depth || one_in(author->dice, 2)) {
		say_test(author);
		return;
	}

	const char *joint = one_in(author->dice, 2) ? " and " : " or ";

	say(author, "(");
	for (size_t count = 2 + roll(author->dice, 2), i = 0; i < count; i++) {
		say(author, i ? joint : "");
		say_condition(author, depth - 1);
	}
	say(author, ")");
}

void generate_condition(struct dice *dice, const struct event *event, struct buf *out)
{
	struct author author = { .dice = dice, .event = event, .out = out };

	say_condition(&author, 3);
	arena_free(&author.arena);
}
