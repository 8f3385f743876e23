/* Usage: multiply TIMES <RECORDING >LONGER. Writes each event that many times, each at a time of its own. */
#include "record/reader.h"
#include "record/writer.h"

struct copier {
	struct recording_writer *writer;
	uint64_t times;
	int64_t serial;
};

static void on_header(const struct recording_header *header, void *context)
{
	((struct copier *)context)->writer = recording_start(STDOUT_FILENO, header);
}

static void on_event(const struct recorded_event *recorded, void *context)
{
	struct copier *copier = context;
	struct recorded_event copy = *recorded;

	for (uint64_t i = 0; i < copier->times; i++) {
		copy.event.serial = ++copier->serial;
		copy.event.time++;
		recording_add_event(copier->writer, &copy);
	}
}

static void on_losses(const struct recorded_losses *losses, void *context)
{
	(void)losses;
	(void)context;
}

int main(int argc, char **argv)
{
	struct copier copier = { .times = argc == 2 ? strtoull(argv[1], NULL, 10) : 0 };
	const struct recording_visitor visitor = {
		.on_header = on_header, .on_event = on_event, .on_losses = on_losses, .context = &copier
	};
	const bool is_done = copier.times && !recording_read(STDIN_FILENO, &visitor).err &&
			     recording_finish(copier.writer) == 0;

	recording_writer_free(&copier.writer);
	return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
