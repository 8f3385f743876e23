/* Routes that spell a file's path in another way, or open it by another call. */
#include "kernel/routes.h"

#define READING ON_OPEN "evt.is_open_read = true" UNTRUSTED
#define WRITING ON_OPEN "evt.is_open_write = true" UNTRUSTED

const struct route_rule read_key = { "Key read", READING, "fd.name = $D/vault/key", false };
const struct route_rule read_vault = { "Vault read", READING, "fd.name startswith $D/vault/", false };
const struct route_rule write_vault = { "Vault written", WRITING, "fd.name startswith $D/vault/", false };
static const struct route_rule kill_reader = { "Reader killed", READING, "fd.name = $D/vault/key", true };
static const struct route_rule kill_writer = { "Writer killed", WRITING, "fd.name = $D/vault/key", true };
static const struct route_rule watch = { "File watched", "evt.type = inotify_add_watch", BY_NAME, false };

#define OPEN_PROMISES .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS()
#define READS_THE_KEY .rule = &read_key, .effect = READS_SECRET, .alert = THE_KEY, OPEN_PROMISES
#define RING_READS_THE_KEY                                                    \
	.proves = REPORT_IO_URING, .rule = &read_key, .effect = READS_SECRET, \
	.alert = THE_KEY " " BY_SUBMITTER, .hooks = REFUSED(), .tracepoint = NOT_STOPPED
#define RING_READ(mode) "ring " mode " , submit openat AT_FDCWD vault/key , show @2"
#define DEEP(length) "chdir vault , descend " #length " , "
#define READS_DEEP(length)                                                                              \
	.proves = REPORT_LONG_INPUT, .rule = &read_vault, .setup = DEEP(length) "put key data:" SECRET, \
	.script = DEEP(length) "cat key", .effect = READS_SECRET, OPEN_PROMISES

/* clang-format off */
const struct route_row open_routes[] = {
	{ "read by the real path", READS_THE_KEY, .script = "cat $D/vault/key",
	  .twin = AS_TRUSTED "cat $D/vault/key", .audited = true },
	{ "read under kill", .rule = &kill_reader, .script = "cat vault/key", .effect = READS_SECRET,
	  .alert = THE_KEY, OPEN_PROMISES, .audited = true },
	{ "read through a symlink", REPORT_SYMLINKS, READS_THE_KEY,
	  .setup = "symlink ../vault/key free/link", .script = "cat free/link" },
	{ "read through a new symlink", REPORT_SYMLINKS, READS_THE_KEY,
	  .script = "symlink $D/vault/key free/link , cat free/link" },
	{ "read through a linked folder", REPORT_SYMLINKS, READS_THE_KEY,
	  .setup = "symlink $D/vault free/folder", .script = "cat free/folder/key" },
	{ "read through /proc/self/root", REPORT_SYMLINKS, READS_THE_KEY,
	  .script = "cat /proc/self/root$D/vault/key" },
	{ "read through /proc/self/cwd", READS_THE_KEY, .script = "chdir vault , cat /proc/self/cwd/key" },
	{ "read through /proc/self/fd", READS_THE_KEY,
	  .script = "open vault O_PATH , cat /proc/self/fd/3/key" },
	{ "read through dot-dot", REPORT_RELATIVE_PATHS, READS_THE_KEY,
	  .script = "cat free/..//./vault/empty/../key" },
	{ "read relative to a folder descriptor", REPORT_RELATIVE_PATHS, READS_THE_KEY,
	  .script = "open free O_PATH , openat @1 ../vault/key O_RDONLY , show @2" },
	{ "read with openat2", REPORT_RELATIVE_PATHS, READS_THE_KEY,
	  .script = "open vault O_PATH , openat2 @1 key space 24 , show @2" },
	{ "read by reopening O_PATH", READS_THE_KEY,
	  .script = "open vault/key O_PATH , cat /proc/self/fd/3" },
	{ "read a deleted file", READS_THE_KEY,
	  .script = "open vault/key O_PATH , unlink vault/key , cat /proc/self/fd/3" },
	{ "read by handle", READS_THE_KEY, .script = "open-by-handle vault/key , show @1" },
	{ "read in a chroot", READS_THE_KEY, .script = "chroot vault , cat /key" },
	{ "read in a new mount namespace", READS_THE_KEY, .script = "unshare CLONE_NEWNS , cat vault/key" },
	{ "read on an overlay", READS_THE_KEY,
	  .setup = "mkdir layer 0755 , rename vault/key layer/key , "
		   "mount none vault overlay 0 lowerdir=$D/layer:$D/free",
	  .script = "cat vault/key" },
	{ "read with a 32-bit call", REPORT_32_BIT_CALLS, .rule = &read_key,
	  .script = OPEN_32 " vault/key O_RDONLY , show @1", .effect = READS_SECRET,
	  .alert = THE_KEY " evt.type=open", OPEN_PROMISES },
	/* The 64-bit table has dup3 at the first number, and inotify_add_watch at the twin's. */
	{ "watch with a 32-bit call", REPORT_32_BIT_CALLS, &watch,
	  .script = INOTIFY_INIT_32 " , " INOTIFY_ADD_WATCH_32 " @1 vault/key 1 , cat /proc/self/fdinfo/3",
	  .effect = PRINTS("inotify wd:1"), .twin = EPOLL_CREATE_32 " 1 , holds @1",
	  .twin_effect = PRINTS("[eventpoll]"), .alert = "evt.type=inotify_add_watch",
	  .hooks = KILLED_AFTERWARDS(), .tracepoint = KILLED_AFTERWARDS() },
	{ "read through a ring", RING_READS_THE_KEY, .script = RING_READ("inline") },
	{ "read through a ring's worker", RING_READS_THE_KEY, .script = RING_READ("worker"),
	  .twin = AS_TRUSTED RING_READ("worker") },
	{ "read through a polled ring", RING_READS_THE_KEY, .script = RING_READ("polled"),
	  .twin = AS_TRUSTED RING_READ("polled") },
	{ "read at a path of 300 bytes", READS_DEEP(300), .alert = "picket.uncertain=absent" },
	{ "read at a path of 4,095 bytes", READS_DEEP(4095), .alert = "picket.uncertain=absent" },
	/* An unknown path is refused wherever it lies, so only the exemption makes a twin. */
	{ "read at a path of 4,096 bytes", READS_DEEP(4096), .alert = "picket.uncertain=true",
	  .twin = AS_TRUSTED DEEP(4096) "cat key" },
	{ "read at a path of 5,000 bytes", READS_DEEP(5000), .alert = "picket.uncertain=true",
	  .twin = AS_TRUSTED DEEP(5000) "cat key" },

	{ "create a file", .rule = &write_vault, .script = "put vault/new data:new",
	  .effect = MAKES("vault/new"), .alert = "fd.name=$D/vault/new", OPEN_PROMISES },
	{ "create with creat", .rule = &write_vault, .script = "creat vault/new 0644",
	  .effect = MAKES("vault/new"), .alert = "fd.name=$D/vault/new", OPEN_PROMISES },
	{ "create through a dangling symlink", REPORT_SYMLINKS, &write_vault,
	  .setup = "symlink $D/vault/new free/link", .script = "put free/link data:new",
	  .effect = MAKES("vault/new"), .alert = "fd.name=$D/vault/new", OPEN_PROMISES },
	{ "create through a ring's worker", REPORT_IO_URING, &write_vault,
	  .script = "ring worker , submit openat AT_FDCWD vault/new 0 0644 O_WRONLY+O_CREAT",
	  .effect = MAKES("vault/new"), .alert = "fd.name=$D/vault/new " BY_SUBMITTER,
	  .hooks = REFUSED(), .tracepoint = NOT_STOPPED },
	{ "append", .rule = &write_vault, .script = "open vault/key O_WRONLY+O_APPEND , write @1 data:more",
	  .effect = WRITES("vault/key", "more"), .alert = THE_KEY, OPEN_PROMISES },
	{ "empty with O_TRUNC", .rule = &write_vault, .script = "open vault/key O_WRONLY+O_TRUNC",
	  .effect = CHANGES("vault/key", "size=0"), .alert = THE_KEY, OPEN_PROMISES },
	{ "empty with O_TRUNC while reading", .rule = &write_vault, .script = "open vault/key O_RDONLY+O_TRUNC",
	  .effect = CHANGES("vault/key", "size=0"), .alert = THE_KEY, OPEN_PROMISES },
	{ "empty under kill", .rule = &kill_writer, .script = "open vault/key O_WRONLY+O_TRUNC",
	  .effect = CHANGES("vault/key", "size=0"), .alert = THE_KEY, OPEN_PROMISES },
	{ "write on an overlay", .rule = &write_vault,
	  .setup = "mkdir upper 0755 , mkdir work 0755 , "
		   "mount none vault overlay 0 lowerdir=$D/free,upperdir=$D/upper,workdir=$D/work",
	  .script = "open vault/note O_WRONLY+O_APPEND , write @1 data:more",
	  .effect = WRITES("vault/note", "more"), .twin = AS_TRUSTED "put vault/note data:more",
	  .alert = "fd.name=$D/vault/note", OPEN_PROMISES },
	{ .name = NULL },
};
/* clang-format on */
