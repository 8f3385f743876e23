#include "exporters/library.h"

#include <dlfcn.h>
#include <errno.h>

int library_load(const char *file, const char *package, const char *const *names, void *functions,
		 struct buf *why)
{
	void **slots = (void **)functions;
	size_t count = 0;

	while (names[count])
		count++;
	if (slots[count - 1])
		return 0;

	void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	for (size_t i = 0; library && i < count && (!i || slots[i - 1]); i++)
		slots[i] = dlsym(library, names[i]);
	if (slots[count - 1])
		return 0;
	buf_printf(why, "%s; on Debian, install %s", dlerror() ?: file, package);
	return -ENOENT;
}
