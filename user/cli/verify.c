#include "base/escape.h"
#include "base/json.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "exporters/verifier.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

static const char usage[] =
	"Usage: picket verify FILE... [OPTION]...\n"
	"Check the hash chain of the records in files that picket wrote, oldest file first; - is stdin.\n"
	"Needs no privileges.\n"
	"\n"
	"      --partial    the first file may start in the middle of a chain. For a rotated file, FILE.1 or a\n"
	"                   FILE that has one beside it, picket looks at the one before by itself\n"
	"      --json\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits with 0 when no record is changed, missing or out of order, and with 1 otherwise.\n"
	"Records cut off the end leave no trace: compare the last hash with a copy that is kept elsewhere.\n";

static const struct option known[] = {
	{ "partial", no_argument, NULL, 'p' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

enum {
	LINE_BYTES_MOST = 8 << 20,
	PROBLEMS_LISTED_MOST = 100,
};

struct problem {
	const char *file, *text;
	uint64_t line;
};

struct inspection {
	struct verifier verifier;
	struct arena arena;
	VEC(struct problem) listed;
	uint64_t problems;
};

static void check_line(struct inspection *inspection, const char *file, uint64_t line, struct str text)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *problem = verifier_check(&inspection->verifier, text, &arena);

	if (problem && inspection->problems++ < PROBLEMS_LISTED_MOST)
		VEC_PUSH(&inspection->arena, &inspection->listed,
			 { file, arena_str(&inspection->arena, str_of(problem)).data, line });
}

static int check_file(struct inspection *inspection, const char *file)
{
	AUTO(close_fd)
	int fd = strcmp(file, "-") == 0 ? dup(STDIN_FILENO) : open(file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	AUTO(buf_free) struct buf text = { 0 };
	char chunk[1 << 16];
	uint64_t line = 1;

	if (fd < 0)
		return log_errno(-errno, "cannot open %s", file);
	for (ssize_t got; (got = read(fd, chunk, sizeof(chunk)));) {
		if (got < 0)
			return log_errno(-errno, "cannot read %s", file);
		for (struct str rest = { chunk, (size_t)got }; rest.len;) {
			const char *end = memchr(rest.data, '\n', rest.len);
			const size_t len = end ? (size_t)(end - rest.data) : rest.len;

			buf_add(&text, rest.data, len);
			rest = str_slice(rest, MIN(len + 1, rest.len), rest.len);
			if (!end)
				break;
			check_line(inspection, file, line++, buf_str(&text));
			buf_cut(&text, 0);
		}
		if (text.len > LINE_BYTES_MOST) {
			log_line("%s:%" PRIu64 ": the line is longer than %d MiB, which no record is", file,
				 line, LINE_BYTES_MOST >> 20);
			return -EFBIG;
		}
	}
	if (text.len)
		check_line(inspection, file, line, buf_str(&text));
	return 0;
}

/* Lets a rotated file go on from the one before it. The oldest that is kept has none. */
static int find_start(struct inspection *inspection, const char *file)
{
	const char *dot = strrchr(file, '.');
	const size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;
	const bool is_rotated = digits && digits <= 4 && !dot[digits + 1];
	const char *earlier = is_rotated ? arena_printf(&inspection->arena, "%.*s.%lu", (int)(dot - file),
							file, strtoul(dot + 1, NULL, 10) + 1)
					 : arena_printf(&inspection->arena, "%s.1", file);
	struct verifier *verifier = &inspection->verifier;
	struct stat status;

	if (stat(earlier, &status) < 0 || !S_ISREG(status.st_mode)) {
		verifier->takes_any_start = is_rotated;
		return 0;
	}
	verifier->takes_any_start = true;

	const int err = check_file(inspection, earlier);

	*verifier = (struct verifier){ .arena = verifier->arena, .streams = verifier->streams };
	inspection->listed.count = inspection->problems = 0;
	return err;
}

static void print_text(const struct inspection *inspection, struct buf *out)
{
	const struct verifier *verifier = &inspection->verifier;

	VEC_EACH(problem, &inspection->listed) {
		buf_add_printable(out, str_of(problem->file));
		buf_printf(out, ":%" PRIu64 ": %s\n", problem->line, problem->text);
	}
	if (inspection->problems)
		buf_printf(out, "FAILED: %" PRIu64 " problem%s in", inspection->problems,
			   inspection->problems == 1 ? "" : "s");
	else
		buf_add_text(out, "ok:");
	buf_printf(out, " %" PRIu64 " record%s", verifier->records, verifier->records == 1 ? "" : "s");
	if (verifier->streams.count > 1)
		buf_printf(out, " of %zu chains", verifier->streams.count);
	if (verifier->repeats)
		buf_printf(out, "; %" PRIu64 " came twice", verifier->repeats);
	if (verifier->unseen)
		buf_printf(out, "; %" PRIu64 " earlier ones were not seen", verifier->unseen);
	if (verifier->records)
		buf_printf(out, "; the last is number %" PRIu64 ", with the hash %s", verifier->last.sequence,
			   fingerprint_text(verifier->last.hash).digits);
	buf_add_char(out, '\n');
}

static void print_json(const struct inspection *inspection, struct buf *out)
{
	const struct verifier *verifier = &inspection->verifier;
	const struct fingerprint_text hash = fingerprint_text(verifier->last.hash);
	json_t *problems = json_array();

	VEC_EACH(problem, &inspection->listed)
		json_array_append_new(problems,
				      json_pack("{so sI ss}", "file", json_of_text(problem->file), "line",
						(json_int_t)problem->line, "problem", problem->text));
	buf_add_json_line(out,
			  json_pack("{sb sI so sI sI sI sI sI ss?}", "ok", !inspection->problems,
				    "problem_count", (json_int_t)inspection->problems, "problems", problems,
				    "records", (json_int_t)verifier->records, "chains",
				    (json_int_t)verifier->streams.count, "repeats",
				    (json_int_t)verifier->repeats, "unseen", (json_int_t)verifier->unseen,
				    "last_sequence", (json_int_t)verifier->last.sequence, "last_hash",
				    verifier->records ? hash.digits : NULL));
}

static void inspection_free(struct inspection *inspection)
{
	verifier_free(&inspection->verifier);
	arena_free(&inspection->arena);
}

int command_verify(int argc, char **argv)
{
	AUTO(inspection_free) struct inspection inspection = { 0 };
	AUTO(buf_free) struct buf out = { 0 };
	bool json = false;

	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id != 'j' && id != 'p' && complain_of_option("verify", id, argv, known))
			return EXIT_USAGE;
		json |= id == 'j';
		inspection.verifier.takes_any_start |= id == 'p';
	}
	if (optind == argc) {
		log_line("no file to verify; see 'picket verify --help'");
		return EXIT_USAGE;
	}

	int err = inspection.verifier.takes_any_start ? 0 : find_start(&inspection, argv[optind]);

	for (int i = optind; !err && i < argc; i++) {
		err = check_file(&inspection, argv[i]);
		inspection.verifier.takes_any_start &= !inspection.verifier.records;
	}
	if (err < 0)
		return EXIT_FAILURE;
	(json ? print_json : print_text)(&inspection, &out);
	return finish_with(buf_str(&out), inspection.problems ? EXIT_FAILURE : EXIT_SUCCESS);
}
