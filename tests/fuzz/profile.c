/* The input is a profile file. */
#include "lang/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct str input = { (const char *)data, size };
	AUTO(profile_free) struct profile profile = { 0 };
	AUTO(diagnostics_free) struct diagnostics diagnostics = { 0 };
	AUTO(buf_free) struct buf shown = { 0 };

	/* An absolute `extends`, which an escape can spell too, would read this machine's files. */
	if (size && (memchr(data, '/', size) || memchr(data, '\\', size)))
		return -1;

	const int err = profile_load_text(&profile, &(struct profile_request){ 0 }, "/dev/null/profile.yaml",
					  input, &diagnostics);
	const uint32_t items = profile.refused | profile.permitted;

	VEC_EACH(diagnostic, &diagnostics.list)
		diagnostic_format(diagnostic, &shown);
	if ((err < 0) != (diagnostics.errors > 0) || profile.refused & profile.permitted ||
	    (items && items != BASELINE_ALL))
		abort();
	return 0;
}
