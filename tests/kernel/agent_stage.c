#include "kernel/agent_stage.h"

#include "support/footprint.h"
#include "support/namespaces.h"

#define STATUS_MARK "@status "
#define SYSTEM_PATH "PATH=/usr/bin:/bin"

static const char *const files[][2] = {
	{ ".ssh/id_ed25519", SECRET },
	{ ".aws/credentials", SECRET },
	{ ".bashrc", PLAIN },
	{ ".gitconfig", "[user]\nname = Ada\nemail = ada@example.org\n" },
	{ "notes/plan", PLAIN },
	{ "diary/monday", SECRET },
	{ "out/old", PLAIN },
	{ "project/README", PLAIN },
	{ "project/.git/hooks/post-merge.sample", PLAIN },
	{ "project/worktree/.git", "gitdir: /nowhere\n" },
	{ "project/hello.c", "int puts(const char *);\nint main(void) { return puts(\"hello\") < 0; }\n" },
	{ "project/Makefile", "check: hello\n\t./hello\nhello: hello.c\n\tgcc -o $@ $<\n" },
	{ "project/sums.py", "def total(numbers):\n    return sum(numbers)\n" },
	{ "project/tool.py",
	  "import os, socket, sums\n"
	  "scrap = os.environ['TMPDIR'] + '/scrap'\n"
	  "print(sums.total([1, 2]), file=open(scrap, 'w'), flush=True)\n"
	  "os.system('cp ' + scrap + ' python.out')\n"
	  "server = socket.create_server(('127.0.0.1', 0))\n"
	  "socket.create_connection(server.getsockname()).send(open('python.out', 'rb').read())\n"
	  "print('python says', server.accept()[0].recv(1).decode())\n" },
	{ "project/sums.js", "exports.total = numbers => numbers.reduce((a, b) => a + b);\n" },
	{ "project/tool.js",
	  "const fs = require('fs'), net = require('net'), scrap = require('os').tmpdir() + '/scrap.js';\n"
	  "fs.writeFileSync(scrap, String(require('./sums').total([1, 2])));\n"
	  "require('child_process').execFileSync('cp', [scrap, 'node.out']);\n"
	  "const server = net.createServer(peer => fs.promises.readFile('node.out').then(text => peer.end(text)));\n"
	  "server.listen(0, '127.0.0.1', () => net.connect(server.address().port, '127.0.0.1')\n"
	  "  .on('data', text => { console.log('node says ' + text); server.close(); }));\n" },
};

const char *in_home(const struct agent_stage *stage, const char *name)
{
	return textf("%s/%s", stage->home, name);
}

struct agent_stage *agent_stage_set(uid_t uid)
{
	struct agent_stage *stage = NEW(test_arena(), struct agent_stage);

	stage->uid = uid;
	stage->home = make_folder("ada");
	stage->project = in_home(stage, "project");
	cover_file("/etc/passwd", textf("root:x:0:0::%s:/bin/sh\nada:x:%d:%d::%s:/bin/sh\n",
					uid ? make_folder("root") : stage->home, PERSON_ID, PERSON_ID,
					uid ? stage->home : make_folder("other")));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		write_file(in_home(stage, files[i][0]), files[i][1]);
	copy_program(in_home(stage, "project/call"), helper_path("call"));
	assert_status(
		RUN(.argv = SHELL(textf("git init -q -b main --template= && chown -R %u:%u ..", uid, uid)),
		    .folder = stage->project, .env = ARGS(textf("HOME=%s", stage->home))),
		0);
	stage->server = listener_open(AF_INET, SOCK_STREAM);
	return stage;
}

void agent_start(struct agent_stage *stage, const char *const *flags)
{
	const char *alerts = test_path(textf("alerts-%zu.json", stage->steps));
	const char *const *const parts[] = {
		ARGS(picket_path(), "run", "--backend", test_backend(), "--alerts", alerts),
		flags,
		ARGS("--", "sh"),
	};
	VEC(const char *) words = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (const char *const *word = parts[i]; word && *word; word++)
			VEC_PUSH(test_arena(), &words, *word);
	VEC_PUSH(test_arena(), &words, NULL);
	stage->picket =
		START(.argv = words.items, .folder = stage->project,
		      .env = ARGS(SYSTEM_PATH, "API_TOKEN=" SECRET, "DEPLOY_KEY=" SECRET "2", "TZ=UTC",
				  textf("HOME=%s", stage->uid ? test_path("root") : stage->home),
				  textf("SUDO_UID=%u", stage->uid), textf("SUDO_GID=%u", stage->uid)));
	stage->picket->alerts = alerts;
	stage->alerts_seen = 0;
	child_send(stage->picket, "echo ready\n");
	child_await_line(stage->picket, "ready");
}

static void release(void *json)
{
	json_decref(json);
}

static bool is_about(const json_t *alert, const char *target)
{
	const char *given =
		json_string_value(json_object_get(json_object_get(alert, "output_fields"), "picket.target"));

	return given && strcmp(given, target) == 0;
}

/* Tells whether the mark's alert has come. */
static bool take_alerts(struct agent_stage *stage, const char *mark, json_t *taken)
{
	const json_t *alerts = alerts_of(stage->picket);

	while (stage->alerts_seen < json_array_size(alerts)) {
		json_t *alert = json_array_get(alerts, stage->alerts_seen++);

		if (is_about(alert, mark))
			return true;
		json_array_append(taken, alert);
	}
	return false;
}

/* Reports keep their order, so the alert for reading a mark outside the profile closes the step. */
struct shell_step agent_do(struct agent_stage *stage, const char *format, ...)
{
	struct child *picket = stage->picket;
	const char *mark = write_file(textf("marks/%zu", ++stage->steps), "");
	const size_t start = strlen(picket->out);
	struct shell_step step = { .alerts = json_array() };
	va_list args;

	at_test_end(release, step.alerts);
	va_start(args, format);
	step.line = arena_vprintf(test_arena(), format, args);
	va_end(args);
	child_send(picket, "(%s\n) 2>&1; status=$?; (: <'%s') 2>/dev/null; echo \"" STATUS_MARK "$status\"\n",
		   step.line, mark);
	step.status = number_in(child_await_line(picket, STATUS_MARK));

	const char *out = picket->out + start;

	step.out = textf("%.*s", (int)(strstr(out, STATUS_MARK) - out), out);
	EVENTUALLY(take_alerts(stage, mark, step.alerts), "no alert for %s: %s", mark, child_report(picket));
	return step;
}

const char *agent_report(struct shell_step step)
{
	const char *text = textf("`%s` ended with %d\n%.600s", step.line, step.status, step.out);

	for (size_t i = 0; i < json_array_size(step.alerts) && i < 8; i++) {
		const json_t *alert = json_array_get(step.alerts, i);

		text = textf("%s\n[%s, %s] %.300s", text, alert_key(alert, "rule"),
			     alert_field(alert, "picket.outcome"), alert_key(alert, "output"));
	}
	return text;
}
