/*
 * Replays a recording, reports on it and learns from it. An input that starts with the magic is the file. Any
 * other is its entries, which are compressed here, since no mutation would get past the checksums.
 */
#include "base/log.h"
#include "cli/replayer.h"
#include "learn/sources.h"
#include "record/blocks.h"
#include "report/forms.h"

#include <fcntl.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first two are the enforced rules of the seeds. The rest reach each way of getting a value. */
static const char rules[] =
	"- {rule: Key read, desc: d, priority: INFO, action: deny, output: '%fd.name %fd.type %evt.arg.flags',\n"
	"   condition: 'evt.type in (open, openat) and fd.name = /home/ann/key'}\n"
	"- {rule: Forced push, desc: d, priority: INFO, action: kill, output: '%proc.exeline %proc.args[1]',\n"
	"   condition: evt.type = execve and proc.args contains --force}\n"
	"- {rule: New, desc: d, priority: INFO, action: deny, output: '%proc.env[A] %proc.aname %fd.nameraw',\n"
	"   condition: 'evt.type in (open, execve) and (proc.acmdline contains x or proc.env[A] = b)'}\n"
	"- {rule: All, desc: d, priority: INFO, condition: evt.num > 0, output: '%evt.type %evt.res %evt.rawres\n"
	"   %evt.datetime %fd.ip %fd.sip %fd.sport %fd.l4proto %fd.typechar %user.name %group.name %proc.pcmdline\n"
	"   %thread.cap_effective %container.labels %container.duration %proc.apid[2] %evt.buffer\n"
	"   %evt.args %fs.path.name %fs.path.target %fd.sockfamily %fd.lip %container.image'}\n";

/* These two stand in for base/log.c, whose lines would bury libFuzzer's. */
void log_line(const char *format, ...)
{
	AUTO(arena_free) struct arena arena = { 0 };
	va_list args;

	va_start(args, format);
	arena_vprintf(&arena, format, args);
	va_end(args);
}

int log_errno(int err, const char *format, ...)
{
	(void)format;
	return err;
}

static const struct policy *the_policy(void)
{
	static struct diagnostics diagnostics;
	static struct ruleset set;
	static struct policy policy;

	if (!policy.plans.count &&
	    (ruleset_add_text(&set, "rules", str_of(rules), &diagnostics) < 0 ||
	     ruleset_finish(&set, &diagnostics) < 0 || policy_compile(&policy, &set, &diagnostics) < 0))
		abort();
	return &policy;
}

static void report_on(int fd)
{
	AUTO(summary_free) struct summary summary = { 0 };
	AUTO(buf_free) struct buf out = { 0 };

	if (lseek(fd, 0, SEEK_SET) != 0)
		abort();
	summary_read(&summary, fd, &(struct progress){ 0 });
	if (!summary.id)
		return;
	report_text(&summary, &out);
	if (memchr(out.data, '\033', out.len))
		abort();
	report_page(&summary, &out);
}

static void learn_from(int fd)
{
	AUTO(learner_free) struct learner learner = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	struct study study = { .learner = &learner };

	VEC_PUSH(&learner.lesson.arena, &learner.options.profiles, PROFILE_AGENT);
	if (lseek(fd, 0, SEEK_SET) != 0)
		abort();
	if (study_source(&study, fd, "input") == SOURCE_USELESS)
		return;
	lesson_format_yaml(study_finish(&study), &out);
	if (memchr(out.data, '\033', out.len) || strstr(buf_str(&out).data, "\npermit:"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct str input = { (const char *)data, size };
	AUTO(close_fd) int fd = memfd_create("recording", MFD_CLOEXEC);
	AUTO(close_fd) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	AUTO(block_writer_free) struct block_writer writer = { .fd = fd };
	AUTO(arena_free) struct arena arena = { 0 };
	struct alerter alerter = {
		.policy = the_policy(),
		.terminal = { .fd = nowhere },
		.file = { .fd = nowhere, .is_json = true },
	};
	const int err = str_starts(input, str_of("\x89PICKET")) ? write_all(fd, input)
								: block_write(&writer, input, true);
	const off_t written = lseek(fd, 0, SEEK_CUR);

	if (err < 0 || lseek(fd, 0, SEEK_SET) != 0)
		abort();

	const struct reading reading = replay_recording(fd, &alerter);

	own_alerts_free(&alerter.own);
	if (reading.offset > (uint64_t)written || (reading.err && !*reading_problem(&reading, &arena)))
		abort();
	report_on(fd);
	learn_from(fd);
	return 0;
}
