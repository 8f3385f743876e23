#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "policy/held_output.h"
#include "record/writer.h"
#include "report/forms.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static const char usage[] =
	"Usage: picket report RECORDING [OPTION]...\n"
	"Say what a sandbox did, from what 'picket run --record' wrote: its processes, files, destinations,\n"
	"levels and alerts, and whether any event was lost. Needs no privileges.\n"
	"\n"
	"      --json       print one JSON object instead of text\n"
	"      --html FILE  write a page that needs no network instead of text; - for stdout\n"
	"  -h, --help\n"
	"      --version\n"
	"\n"
	"Exits with 0 when the whole recording was read, alerts or not. A cut or corrupt one is reported\n"
	"up to the damage, and gives 1.\n";

enum option_id {
	OPTION_JSON = 256,
	OPTION_HTML,
};

static const struct option known[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "html", required_argument, NULL, OPTION_HTML },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

struct request {
	const char *recording, *page;
	bool json;
};

static bool is_stdout(const char *path)
{
	return path && strcmp(path, "-") == 0;
}

static bool is_same_file(int fd, const char *path)
{
	struct stat held;
	struct stat named;

	return fstat(fd, &held) == 0 && stat(path, &named) == 0 && S_ISREG(held.st_mode) &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* The page may go where the workload could plant a link, and it is as private as the recording. */
static int write_page(const struct summary *summary, const char *path)
{
	AUTO(output_release) struct held_output output = { .fd = -1 };
	AUTO(buf_free) struct buf page = { 0 };
	int err = is_stdout(path) ? 0 : output_hold_nonblocking(&output, path, 0600);

	if (err < 0)
		return output_complain(&output, err, path, "the page");

	AUTO(close_fd) int fd = is_stdout(path) ? dup(STDOUT_FILENO) : recording_create(output.path);

	report_page(summary, &page);
	err = fd < 0 ? (is_stdout(path) ? -errno : fd) : write_all(fd, buf_str(&page));
	return err < 0 ? log_errno(err, "cannot write the page %s", path) : 0;
}

static int tell(const struct summary *summary, const struct request *request)
{
	AUTO(buf_free) struct buf out = { 0 };
	const int status = summary->reading.err ? EXIT_FAILURE : EXIT_SUCCESS;

	if (request->page && write_page(summary, request->page) < 0)
		return EXIT_FAILURE;
	if (request->json) {
		report_json(summary, REPORT_JSON_BYTES, &out);
		buf_add_char(&out, '\n');
	} else if (!request->page) {
		report_text(summary, &out);
	}
	/* The text begins with them, and damage has been told of. */
	for (size_t i = summary->reading.err != 0;
	     (request->json || request->page) && i < summary->gaps.count; i++)
		log_line("the report is incomplete: %s", summary->gaps.items[i]);
	return finish_with(buf_str(&out), status);
}

static int report(const struct request *request)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(summary_free) struct summary summary = { 0 };
	AUTO(close_fd) int fd = open(request->recording, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0) {
		log_errno(-errno, "cannot open the recording %s", request->recording);
		return EXIT_FAILURE;
	}
	if (request->page && !is_stdout(request->page) && is_same_file(fd, request->page)) {
		log_line("will not write the page over the recording %s", request->recording);
		return EXIT_FAILURE;
	}

	struct progress progress = progress_start(arena_printf(&arena, "reading %s", request->recording), fd);

	summary_read(&summary, fd, &progress);
	progress_clear(&progress);
	if (summary.reading.err)
		log_line("%s %s", request->recording, reading_problem(&summary.reading, &arena));
	return summary.id ? tell(&summary, request) : EXIT_FAILURE;
}

int command_report(int argc, char **argv)
{
	struct request request = { 0 };

	for (int id; (id = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (id == 'h')
			return finish_with(str_of(usage), EXIT_SUCCESS);
		if (id == 'V')
			return finish_with_version();
		if (id == OPTION_JSON)
			request.json = true;
		else if (id == OPTION_HTML)
			request.page = optarg;
		else if (complain_of_option("report", id, argv, known) < 0)
			return EXIT_USAGE;
	}
	if (argc - optind != 1) {
		log_line("%s; see 'picket report --help'",
			 optind == argc ? "no recording to report on" : "give one recording");
		return EXIT_USAGE;
	}
	if (request.json && is_stdout(request.page)) {
		log_line("--json and --html - cannot both have stdout");
		return EXIT_USAGE;
	}
	request.recording = argv[optind];
	return report(&request);
}
