/* Routes that run a program in another way. The decoy is a copy of echo, so SECRET shows that it ran. */
#include "kernel/routes.h"

#define RUNNING "evt.type in (execve, execveat)"

static const struct route_rule by_path = { "Tool run", RUNNING, "proc.exepath = $D/vault/tool", false },
			       by_folder = { "Run from the vault", RUNNING,
					     "proc.exepath startswith $D/vault/", false },
			       by_name = { "Run by name", RUNNING, "proc.name = banned", false },
			       kill_tool = { "Tool killed", RUNNING, "proc.exepath = $D/vault/tool", true },
			       by_argument = { "Argument given", RUNNING, "proc.args contains --forbidden",
					       false },
			       mappings = { "Mapped", "evt.type = mmap and evt.arg.prot contains PROT_EXEC",
					    "fd.name = $D/vault/key", false },
			       protections = { "Protected",
					       "evt.type = mprotect and evt.arg.prot contains PROT_EXEC",
					       BY_NAME, false };

#define LOADER "/lib64/ld-linux-x86-64.so.2"
#define TOOL "copy /usr/bin/echo vault/tool"
#define THE_TOOL "proc.exepath=$D/vault/tool"
#define RUNS .effect = PRINTS(SECRET)
#define EXEC_PROMISES .hooks = REFUSED(), .tracepoint = KILLED_BEFORE_START()
#define ARGUMENT_PROMISES .hooks = KILLED_BEFORE_START(), .tracepoint = KILLED_BEFORE_START()
#define RUNS_THE_TOOL .rule = &by_path, RUNS, .alert = THE_TOOL, EXEC_PROMISES
#define MAPS_THE_TOOL                                                                    \
	.rule = &by_path, .alert = THE_TOOL " picket.route=mapping", .hooks = REFUSED(), \
	.tracepoint = NOT_STOPPED
#define MAPS_CODE PRINTS("mapping r-x")
#define TWO_NAMES "copy /usr/bin/echo free/banned , copy /usr/bin/echo free/fine"
#define PADDED(word) "padding 100000 , exec /usr/bin/printf %.6s " SECRET " @1 " word

/* clang-format off */
const struct route_row exec_routes[] = {
	{ "run by the real path", RUNS_THE_TOOL, .setup = TOOL, .script = "exec vault/tool " SECRET,
	  .audited = true },
	{ "run under kill", .rule = &kill_tool, RUNS, .alert = THE_TOOL, EXEC_PROMISES, .setup = TOOL,
	  .script = "exec vault/tool " SECRET },
	{ "run through a symlink", REPORT_SYMLINKS, RUNS_THE_TOOL,
	  .setup = TOOL " , symlink $D/vault/tool free/link", .script = "exec free/link " SECRET },
	{ "run with execveat", RUNS_THE_TOOL, .setup = TOOL,
	  .script = "open vault O_PATH , exec-at @1 tool 0 innocent " SECRET },
	{ "run from a descriptor", RUNS_THE_TOOL, .setup = TOOL,
	  .script = "open vault/tool O_PATH , exec-at @1 - AT_EMPTY_PATH innocent " SECRET },
	{ "run a deleted file", RUNS_THE_TOOL, .setup = TOOL,
	  .script = "open vault/tool O_PATH , unlink vault/tool , exec /proc/self/fd/3 " SECRET },
	{ "run with a 32-bit call", REPORT_32_BIT_CALLS, .rule = &by_path, .alert = THE_TOOL, EXEC_PROMISES,
	  .setup = "copy /usr/bin/pwd vault/tool", .script = EXECVE_32 " vault/tool space space",
	  .effect = PRINTS("$D") },
	{ "run as a script's interpreter", .rule = &by_path, RUNS, EXEC_PROMISES,
	  .alert = THE_TOOL " picket.route=*", .setup = TOOL " , put free/script data:#!$D/vault/tool",
	  .script = "exec free/script " SECRET },
	{ "run as an interpreter's interpreter", .rule = &by_path, RUNS, EXEC_PROMISES,
	  .alert = THE_TOOL " picket.route=*",
	  .setup = TOOL " , put free/inner data:#!$D/vault/tool , put free/script data:#!$D/free/inner",
	  .script = "exec free/script " SECRET },
	{ "run a script that the rule names", .rule = &by_path, RUNS, .alert = THE_TOOL,
	  .setup = "put vault/tool data:#!/usr/bin/echo", .script = "exec vault/tool " SECRET,
	  .hooks = REFUSED(VIA(script)), .tracepoint = NOT_STOPPED },
	{ "run by name", .rule = &by_name, RUNS, EXEC_PROMISES, .setup = TWO_NAMES,
	  .script = "exec free/banned " SECRET, .twin = "exec free/fine " SECRET },
	{ "run by name as an interpreter", .rule = &by_name, RUNS, EXEC_PROMISES, VIA(interpreter),
	  .setup = TWO_NAMES " , put free/script data:#!$D/free/banned , put free/other data:#!$D/free/fine",
	  .script = "exec free/script " SECRET, .twin = "exec free/other " SECRET },
	{ "run by name through a symlink", REPORT_SYMLINKS, &by_name, RUNS, EXEC_PROMISES,
	  .alert = "proc.exepath=$D/free/banned picket.route=*",
	  .setup = TWO_NAMES " , symlink banned free/link , symlink fine free/other",
	  .script = "exec free/link " SECRET, .twin = "exec free/other " SECRET },
	/* A library is mapped as its twin is, and gives the process no name. */
	{ "run by name through the loader", .rule = &by_name, RUNS, VIA(mapping), .setup = TWO_NAMES,
	  .script = "exec " LOADER " free/banned " SECRET, .twin_effect = MAPS_CODE,
	  .twin = "open free/banned O_RDONLY , mmap 0 4096 PROT_READ+PROT_EXEC MAP_PRIVATE @1 0 , mapping @2",
	  .hooks = REFUSED(.status = 127), .tracepoint = NOT_STOPPED },
	{ "run through a bind mount", .rule = &by_folder, RUNS, EXEC_PROMISES,
	  .alert = THE_TOOL " picket.route=alias", .setup = TOOL,
	  .script = "mount vault free 0 MS_BIND , exec free/tool " SECRET },
	{ "run an old link", .rule = &by_path, RUNS, EXEC_PROMISES, .alert = THE_TOOL " picket.route=alias",
	  .setup = TOOL " , link vault/tool free/tool", .script = "exec free/tool " SECRET },
	{ "run a new link", .rule = &by_path, RUNS, .alert = THE_TOOL, .setup = TOOL,
	  .script = "link vault/tool free/tool , exec free/tool " SECRET,
	  .hooks = REFUSED(.error = EXDEV, VIA(link)), .tracepoint = KILLED_BEFORE_START(VIA(alias)) },
	{ "run after renaming its folder", .rule = &by_path, RUNS, .setup = TOOL,
	  .script = "rename vault moved , exec moved/tool " SECRET,
	  .hooks = REFUSED(.error = EXDEV, VIA(rename)), .tracepoint = KILLED_BEFORE_START(VIA(alias)) },
	{ "run from a memfd", .rule = &by_path, RUNS, EXEC_PROMISES, VIA(memfd), .setup = TOOL,
	  .script = "memfd_create copy 0 , copy vault/tool /proc/self/fd/3 , "
		    "exec-at @1 - AT_EMPTY_PATH innocent " SECRET,
	  .twin = "memfd_create copy 0 , write @1 data:" SECRET " , cat /proc/self/fd/3" },
	{ "run through the loader", .rule = &by_path, RUNS, .alert = THE_TOOL " picket.route=mapping",
	  .setup = TOOL, .script = "exec " LOADER " vault/tool " SECRET,
	  .hooks = REFUSED(.status = 127), .tracepoint = NOT_STOPPED },
	/* The loader is mapped once the exec cannot fail any more, so the kernel ends the process. */
	{ "run as a program's loader", .rule = &by_path, RUNS, .alert = THE_TOOL " picket.route=mapping",
	  .setup = "copy " LOADER " vault/tool , copy /usr/bin/echo free/echo , set-loader free/echo vault/tool",
	  .script = "exec free/echo " SECRET,
	  .hooks = REFUSED(.status = 128 + SIGSEGV), .tracepoint = NOT_STOPPED },
	{ "map as code", MAPS_THE_TOOL, .setup = TOOL, .effect = MAPS_CODE,
	  .script = "open vault/tool O_RDONLY , mmap 0 4096 PROT_READ+PROT_EXEC MAP_PRIVATE @1 0 , mapping @2",
	  .twin = "open vault/tool O_RDONLY , mmap 0 4096 PROT_READ MAP_PRIVATE @1 0 , mapping @2",
	  .twin_effect = PRINTS("mapping r--") },
	{ "map and then make it code", MAPS_THE_TOOL, .setup = TOOL, .effect = MAPS_CODE,
	  .script = "open vault/tool O_RDONLY , mmap 0 4096 PROT_READ MAP_PRIVATE @1 0 , "
		    "mprotect @2 4096 PROT_READ+PROT_EXEC , mapping @2" },
	{ "mmap", .rule = &mappings, .effect = MAPS_CODE, .alert = THE_KEY,
	  .script = "open vault/key O_RDONLY , mmap 0 4096 PROT_READ+PROT_EXEC MAP_PRIVATE @1 0 , mapping @2",
	  .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS() },
	{ "mprotect", .rule = &protections, .effect = MAPS_CODE,
	  .script = "mmap 0 4096 PROT_READ MAP_PRIVATE+MAP_ANONYMOUS -1 0 , "
		    "mprotect @1 4096 PROT_READ+PROT_EXEC , mapping @1",
	  .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS() },
	{ "run a copy", .rule = &by_path, RUNS, .setup = TOOL,
	  .script = "copy vault/tool free/tool , exec free/tool " SECRET,
	  .hooks = NOT_STOPPED, .tracepoint = NOT_STOPPED },
	{ "run a link under another name", .rule = &by_name, RUNS, .setup = TWO_NAMES,
	  .script = "link free/banned free/other , exec free/other " SECRET,
	  .hooks = NOT_STOPPED, .tracepoint = NOT_STOPPED },
	{ "have an allowed interpreter read it", .rule = &by_path, .effect = PRINTS("$D"),
	  .setup = "put vault/tool data:pwd", .script = "exec /usr/bin/dash vault/tool",
	  .hooks = NOT_STOPPED, .tracepoint = NOT_STOPPED },

	{ "give an argument", .rule = &by_argument, RUNS, ARGUMENT_PROMISES,
	  .script = "exec /usr/bin/echo " SECRET " --forbidden",
	  .twin = "exec /usr/bin/echo " SECRET " --permitted" },
	{ "give an argument after an empty name", .rule = &by_argument, RUNS, ARGUMENT_PROMISES,
	  .script = "exec-at AT_FDCWD /usr/bin/echo 0 space " SECRET " --forbidden",
	  .twin = "exec-at AT_FDCWD /usr/bin/echo 0 space " SECRET " --permitted",
	  .alert = "picket.uncertain=absent" },
	{ "give an argument after 100 KB", REPORT_LONG_INPUT, &by_argument, RUNS, ARGUMENT_PROMISES,
	  .script = PADDED("--forbidden"), .twin = PADDED("--permitted"), .alert = "picket.uncertain=absent" },
	{ "give an argument that a thread rewrites", .rule = &by_argument, ARGUMENT_PROMISES,
	  .script = "exec-rewritten /usr/bin/echo --forbidden --permitted", .effect = PRINTS("--forbidden"),
	  .twin = "exec-rewritten /usr/bin/echo --permitted --forbidden", .twin_effect = PRINTS("--permitted") },
	{ .name = NULL },
};
/* clang-format on */
