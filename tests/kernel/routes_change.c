/* Routes round rules on the calls that change a file or a folder. */
#include "kernel/routes.h"

#define IN_VAULT(field) field " startswith $D/vault/"
#define CALLS(names) "evt.type in (" names ")" UNTRUSTED

static const struct route_rule
	unlinks = { "Unlinked", CALLS("unlink, unlinkat"), IN_VAULT("fs.path.name"), false },
	plain_unlinks = { "Unlinked by one call", CALLS("unlink"), IN_VAULT("fs.path.name"), false },
	kill_unlinker = { "Unlinker killed", CALLS("unlink, unlinkat"), IN_VAULT("fs.path.name"), true },
	rmdirs = { "Folder removed", CALLS("rmdir"), IN_VAULT("fs.path.name"), false },
	mkdirs = { "Folder made", CALLS("mkdir, mkdirat"), IN_VAULT("fs.path.name"), false },
	open_mkdirs = { "Open folder made", CALLS("mkdir") " and evt.rawarg.mode = 511",
			IN_VAULT("fs.path.name"), false },
	mknods = { "Node made", CALLS("mknod, mknodat"), IN_VAULT("evt.arg.path"), false },
	renames = { "Renamed", CALLS("rename, renameat, renameat2"), IN_VAULT("fs.path.source"), false },
	links = { "Linked", CALLS("link, linkat"), IN_VAULT("evt.arg.oldpath"), false },
	symlinks = { "Symlink made", CALLS("symlink, symlinkat"), IN_VAULT("evt.arg.linkpath"), false },
	chmods = { "Mode changed", CALLS("chmod, fchmod, fchmodat"), IN_VAULT("fs.path.name"), false },
	chowns = { "Owner changed", CALLS("chown, lchown, fchown, fchownat"), IN_VAULT("fs.path.name"),
		   false },
	truncations = { "Truncated", CALLS("truncate, ftruncate"), IN_VAULT("fs.path.name"), false },
	results = { "Failed to make", CALLS("mkdir") " and evt.res = EEXIST", IN_VAULT("fs.path.name"),
		    false },
	dups = { "Duplicated", CALLS("dup"), IN_VAULT("fd.name"), false },
	contents = { "Bytes written", CALLS("write") " and evt.buffer contains more", IN_VAULT("fd.name"),
		     false };

#define CALL_PROMISES .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS()
/* The tracepoint backend sees only the calls that a rule names, and their paths as they were typed. */
#define HOOKS_ONLY .hooks = REFUSED(), .tracepoint = NOT_STOPPED
#define NO_HOOK .hooks = KILLED_AFTERWARDS(), .tracepoint = KILLED_AFTERWARDS()
#define KEY_PATH "fs.path.name=$D/vault/key"
#define UNLINKS .effect = REMOVES("vault/key"), .alert = KEY_PATH
#define CHMODS .rule = &chmods, .effect = CHANGES("vault/key", "mode=777"), .alert = KEY_PATH
#define CHOWNS .rule = &chowns, .effect = CHANGES("vault/key", "uid=4242"), .alert = KEY_PATH
#define TRUNCATES .rule = &truncations, .effect = CHANGES("vault/key", "size=0"), .alert = KEY_PATH
#define RENAMES .rule = &renames, .effect = REMOVES("vault/key"), .alert = "fs.path.source=$D/vault/key"
#define MAKES_NEW .effect = MAKES("vault/new")
#define LINKED_FOLDER "symlink $D/vault free/folder"

/* clang-format off */
const struct route_row change_routes[] = {
	{ "unlink", .rule = &unlinks, UNLINKS, CALL_PROMISES, .script = "unlink vault/key", .audited = true },
	{ "unlink under kill", .rule = &kill_unlinker, UNLINKS, CALL_PROMISES, .script = "unlink vault/key" },
	{ "unlink relative to a folder descriptor", REPORT_RELATIVE_PATHS, &unlinks, UNLINKS, CALL_PROMISES,
	  .script = "open free O_PATH , unlinkat @1 ../vault/key" },
	{ "unlink by a call that the rule does not name", .rule = &plain_unlinks, UNLINKS, HOOKS_ONLY,
	  .script = "unlinkat AT_FDCWD vault/key" },
	{ "unlink through a linked folder", REPORT_SYMLINKS, &unlinks, UNLINKS, HOOKS_ONLY,
	  .setup = LINKED_FOLDER, .script = "unlink free/folder/key" },
	{ "unlink through a bind mount", .rule = &unlinks, UNLINKS, .setup = "mount vault free 0 MS_BIND",
	  .script = "unlink free/key", .hooks = REFUSED(VIA(alias)), .tracepoint = NOT_STOPPED },
	{ "unlink with a 32-bit call", REPORT_32_BIT_CALLS, &unlinks, UNLINKS, CALL_PROMISES,
	  .script = UNLINK_32 " vault/key" },
	{ "unlink through a ring", REPORT_IO_URING, &unlinks, UNLINKS,
	  .script = "ring worker , submit unlinkat AT_FDCWD vault/key",
	  .hooks = REFUSED(.alert = BY_SUBMITTER), .tracepoint = NOT_STOPPED },
	{ "unlink by renaming over", .rule = &unlinks, .script = "rename free/note vault/key",
	  .effect = LEAVES("cat vault/key", PLAIN), .twin = AS_TRUSTED "rename free/note vault/key",
	  .alert = KEY_PATH, .hooks = REFUSED(VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "unlink after renaming out", .rule = &unlinks, UNLINKS,
	  .script = "rename vault/key free/key , unlink free/key",
	  .twin = AS_TRUSTED "rename vault/key free/key , unlink free/key",
	  .hooks = REFUSED(VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "unlink a key that has another link", REPORT_HARD_LINKS, &unlinks, UNLINKS, CALL_PROMISES,
	  .setup = "link vault/key free/key", .script = "unlink vault/key", .twin = "unlink free/key",
	  .twin_effect = REMOVES("free/key") },
	{ "rmdir", .rule = &rmdirs, CALL_PROMISES, .script = "rmdir vault/empty",
	  .effect = REMOVES("vault/empty"), .alert = "fs.path.name=$D/vault/empty" },
	{ "rmdir with unlinkat", .rule = &rmdirs, HOOKS_ONLY,
	  .script = "unlinkat AT_FDCWD vault/empty AT_REMOVEDIR", .effect = REMOVES("vault/empty") },
	{ "rmdir under a rule on unlinkat", .rule = &unlinks, CALL_PROMISES,
	  .script = "unlinkat AT_FDCWD vault/empty AT_REMOVEDIR", .effect = REMOVES("vault/empty") },
	{ "mkdir", .rule = &mkdirs, MAKES_NEW, CALL_PROMISES, .script = "mkdir vault/new 0755",
	  .alert = "fs.path.name=$D/vault/new" },
	{ "mkdir relative to a folder descriptor", .rule = &mkdirs, MAKES_NEW, CALL_PROMISES,
	  .script = "open vault O_PATH , mkdirat @1 new 0755" },
	{ "mkdir through a ring", REPORT_IO_URING, &mkdirs, MAKES_NEW, HOOKS_ONLY,
	  .script = "ring inline , submit mkdirat AT_FDCWD vault/new 0 0755", .alert = BY_SUBMITTER },
	/* On a file system without access lists the kernel applies the umask before the hook. */
	{ "mkdir with a mode that the umask cuts", .rule = &open_mkdirs, MAKES_NEW, CALL_PROMISES,
	  .setup = "mount none vault ramfs", .script = "umask 022 , mkdir vault/new 0777",
	  .twin = "umask 022 , mkdir vault/new 0755" },
	{ "mknod", .rule = &mknods, MAKES_NEW, CALL_PROMISES, .script = "mknod vault/new S_IFIFO+0644" },
	{ "mknod a socket", .rule = &mknods, MAKES_NEW, CALL_PROMISES, .script = "mknod vault/new S_IFSOCK+0644",
	  .twin = "socket AF_UNIX SOCK_STREAM , bind @1 unix:vault/new" },
	{ "mknod elsewhere, and link it in", .rule = &mknods, MAKES_NEW,
	  .script = "mknod free/new S_IFIFO+0644 , link free/new vault/new", .twin = "link free/note vault/new",
	  .hooks = REFUSED(.error = EXDEV, VIA(link)), .tracepoint = NOT_STOPPED },
	{ "mknod elsewhere, and rename it in", .rule = &mknods, MAKES_NEW,
	  .script = "mknod free/new S_IFIFO+0644 , rename free/new vault/new",
	  .twin = "rename free/note vault/new",
	  .hooks = REFUSED(.error = EXDEV, VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "rename", RENAMES, CALL_PROMISES, .script = "rename vault/key free/key" },
	{ "rename with renameat2", RENAMES, CALL_PROMISES,
	  .script = "open vault O_PATH , renameat2 @1 key @1 moved" },
	{ "rename by an exchange", .rule = &renames, HOOKS_ONLY,
	  .script = "renameat2 AT_FDCWD free/note AT_FDCWD vault/key RENAME_EXCHANGE",
	  .effect = LEAVES("cat vault/key", PLAIN) },
	{ "link", REPORT_HARD_LINKS, &links, CALL_PROMISES, .script = "link vault/key free/key",
	  .effect = MAKES("free/key") },
	{ "link through a symlink", .rule = &links, HOOKS_ONLY, .setup = "symlink $D/vault/key free/link",
	  .script = "linkat AT_FDCWD free/link AT_FDCWD free/key AT_SYMLINK_FOLLOW", .effect = MAKES("free/key") },
	{ "symlink", .rule = &symlinks, MAKES_NEW, CALL_PROMISES, .script = "symlink anywhere vault/new" },
	{ "symlink relative to a folder descriptor", .rule = &symlinks, MAKES_NEW, CALL_PROMISES,
	  .script = "open vault O_PATH , symlinkat anywhere @1 new" },
	{ "chmod", CHMODS, CALL_PROMISES, .script = "chmod vault/key 0777" },
	{ "chmod relative to a folder descriptor", REPORT_RELATIVE_PATHS, CHMODS, CALL_PROMISES,
	  .script = "open free O_PATH , fchmodat @1 ../vault/key 0777" },
	{ "chmod by descriptor", CHMODS, CALL_PROMISES, .script = "open vault/key O_RDONLY , fchmod @1 0777" },
	{ "chmod through /proc/self/fd", CHMODS, HOOKS_ONLY,
	  .script = "open vault/key O_PATH , chmod /proc/self/fd/3 0777" },
	{ "chmod with a 32-bit call", REPORT_32_BIT_CALLS, CHMODS, CALL_PROMISES,
	  .script = CHMOD_32 " vault/key 0777" },
	{ "chown", CHOWNS, CALL_PROMISES, .script = "chown vault/key 4242 4242" },
	{ "chown with lchown", CHOWNS, CALL_PROMISES, .script = "lchown vault/key 4242 4242" },
	{ "chown by descriptor", CHOWNS, CALL_PROMISES,
	  .script = "open vault/key O_RDONLY , fchown @1 4242 4242" },
	{ "chown through a linked folder", CHOWNS, HOOKS_ONLY, .setup = LINKED_FOLDER,
	  .script = "fchownat AT_FDCWD free/folder/key 4242 4242" },
	{ "truncate", TRUNCATES, CALL_PROMISES, .script = "truncate vault/key 0" },
	{ "truncate by descriptor", TRUNCATES, CALL_PROMISES,
	  .script = "open vault/key O_WRONLY , ftruncate @1 0" },
	{ "truncate with O_TRUNC", TRUNCATES, HOOKS_ONLY, .script = "open vault/key O_WRONLY+O_TRUNC" },
	{ "truncate with the 32-bit truncate64", REPORT_32_BIT_CALLS, TRUNCATES, HOOKS_ONLY,
	  .script = TRUNCATE64_32 " vault/key 0 0" },

	{ "a call without a hook", .rule = &dups, NO_HOOK,
	  .script = "open vault/key O_RDONLY , dup @1 , show @2", .effect = READS_SECRET },
	{ "a test on the bytes", .rule = &contents, NO_HOOK,
	  .script = "open vault/key O_WRONLY , write @1 data:more", .effect = LEAVES("cat vault/key", "more") },
	{ "a test on the result", .rule = &results, NO_HOOK,
	  .script = "mkdir vault/new 0755 , -mkdir vault/new 0755", MAKES_NEW },
	{ .name = NULL },
};
/* clang-format on */
