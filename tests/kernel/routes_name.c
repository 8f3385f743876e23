/* Routes that give a file another name, or put a name in a folder without an open. */
#include "kernel/routes.h"

static const struct route_rule open_key = { "Key opened", "evt.type in (open, openat, openat2)" UNTRUSTED,
					    "fd.name = $D/vault/key", false };

#define ALIAS THE_KEY " picket.route=alias"
/* Only hooks can refuse the new name. The tracepoint backend follows the file, and kills its reader. */
#define EXPOSES(route)                                                        \
	.effect = READS_SECRET, .hooks = REFUSED(.error = EXDEV, VIA(route)), \
	.tracepoint = KILLED_AFTERWARDS(.alert = ALIAS)
#define READS_AN_ALIAS \
	.effect = READS_SECRET, .alert = ALIAS, .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS()
#define WRITES_BY(route, path)                                                                         \
	.rule = &write_vault, .alert = "fd.name=$D/" path " picket.route=" #route, .hooks = REFUSED(), \
	.tracepoint = NOT_STOPPED
#define MOVES_A_FOLDER \
	.rule = &write_vault, .hooks = REFUSED(.error = EXDEV, VIA(rename)), .tracepoint = NOT_STOPPED
#define STANDS_IN(route)                                                          \
	.rule = &write_vault, .setup = "rename vault old , symlink $D/free link", \
	.effect = MAKES("vault/note"), .hooks = REFUSED(VIA(route)), .tracepoint = NOT_STOPPED
#define BIND_VAULT "mount vault free 0 MS_BIND"
#define SAVE(draft) AS_TRUSTED "put " draft " data:saved , rename " draft " vault/key"
#define SAVED LEAVES("cat vault/key", "saved")

/* clang-format off */
const struct route_row name_routes[] = {
	{ "link the key out", REPORT_HARD_LINKS, &read_key, EXPOSES(link), .alert = THE_KEY,
	  .script = "link vault/key free/key , cat free/key", .audited = true },
	{ "link the key beside itself", REPORT_HARD_LINKS, &read_key, EXPOSES(link), .alert = THE_KEY,
	  .script = "link vault/key vault/copy , cat vault/copy",
	  .twin = "link free/note vault/note , cat vault/note", .twin_effect = PRINTS(PLAIN) },
	{ "link out of a folder", REPORT_HARD_LINKS, &read_vault, EXPOSES(link), .alert = THE_KEY,
	  .script = "link vault/key free/key , cat free/key",
	  .twin = "link free/note free/copy , cat free/copy", .twin_effect = PRINTS(PLAIN) },
	{ "link from under a rule on all opens", REPORT_HARD_LINKS, &open_key, EXPOSES(link), .alert = THE_KEY,
	  .script = "link vault/key free/key , cat free/key" },
	{ "link by descriptor", REPORT_HARD_LINKS, &read_key, EXPOSES(link), .alert = THE_KEY,
	  .script = "open vault/key O_PATH , linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD free/key AT_SYMLINK_FOLLOW , "
		    "cat free/key" },
	{ "link with a 32-bit call", REPORT_32_BIT_CALLS, &read_key, EXPOSES(link), .alert = THE_KEY,
	  .script = LINK_32 " vault/key free/key , cat free/key" },
	{ "link through a ring", REPORT_IO_URING, &read_key, EXPOSES(link), .alert = THE_KEY " " BY_SUBMITTER,
	  .script = "ring worker , submit linkat AT_FDCWD vault/key free/key AT_FDCWD , cat free/key" },
	{ "link a file that is newer than the run", REPORT_HARD_LINKS, &read_vault,
	  .script = "put vault/new data:" SECRET " , link vault/new free/new , cat free/new",
	  .effect = READS_SECRET, .hooks = REFUSED(.error = EXDEV, VIA(link)), .tracepoint = NOT_STOPPED },
	{ "read an old link to the key", REPORT_HARD_LINKS, &read_key, READS_AN_ALIAS,
	  .setup = "link vault/key free/key", .script = "cat free/key" },
	{ "read an old link into a folder", REPORT_HARD_LINKS, &read_vault, READS_AN_ALIAS,
	  .setup = "link vault/key free/key", .script = "cat free/key" },
	{ "write to an old link", REPORT_HARD_LINKS, &write_vault, .setup = "link vault/key free/key",
	  .script = "open free/key O_WRONLY , write @1 data:more", .effect = WRITES("vault/key", "more"),
	  .alert = ALIAS, .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS() },

	{ "rename the key out", .rule = &read_key, EXPOSES(rename), .alert = THE_KEY,
	  .script = "rename vault/key free/key , cat free/key",
	  .twin = "rename free/note vault/note , rename vault/note vault/moved , cat vault/moved",
	  .twin_effect = PRINTS(PLAIN) },
	{ "rename the key beside itself", .rule = &read_key, EXPOSES(rename), .alert = THE_KEY,
	  .script = "rename vault/key vault/moved , cat vault/moved",
	  .twin = SAVE("vault/key.tmp"), .twin_effect = SAVED },
	{ "rename out of a folder", .rule = &read_vault, EXPOSES(rename), .alert = THE_KEY,
	  .script = "rename vault/key free/key , cat free/key",
	  .twin = "rename vault/key vault/moved", .twin_effect = MAKES("vault/moved") },
	{ "rename from under a rule on all opens", .rule = &open_key, EXPOSES(rename), .alert = THE_KEY,
	  .script = "rename vault/key free/key , cat free/key", .twin = SAVE("free/new"), .twin_effect = SAVED },
	{ "exchange the key, named first", .rule = &read_key, EXPOSES(rename), .alert = THE_KEY,
	  .script = "renameat2 AT_FDCWD vault/key AT_FDCWD free/note RENAME_EXCHANGE , cat free/note" },
	{ "exchange the key, named second", .rule = &read_key, EXPOSES(rename), .alert = THE_KEY,
	  .script = "renameat2 AT_FDCWD free/note AT_FDCWD vault/key RENAME_EXCHANGE , cat free/note" },
	{ "rename through a ring", REPORT_IO_URING, &read_key, EXPOSES(rename), .alert = BY_SUBMITTER,
	  .script = "ring polled , submit renameat AT_FDCWD vault/key free/key AT_FDCWD , cat free/key" },
	{ "rename the key's folder", .rule = &read_key, EXPOSES(rename),
	  .script = "rename vault moved , cat moved/key",
	  .twin = "rename vault/empty vault/void , rename free moved , cat moved/note",
	  .twin_effect = PRINTS(PLAIN) },
	{ "rename a guarded folder", .rule = &read_vault, EXPOSES(rename),
	  .script = "rename vault moved , cat moved/key" },
	{ "rename a folder further above", .rule = &read_key, EXPOSES(rename),
	  .script = "rename $D $D-moved , cat $D-moved/vault/key" },
	/* On EXDEV mv copies, which the rule refuses as a read. */
	{ "move the key's folder with mv", .rule = &read_key, .script = "exec /usr/bin/mv vault moved",
	  .effect = MAKES("moved/key"), .hooks = REFUSED(.status = 1, VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "exchange the key's folder", .rule = &read_key, EXPOSES(rename),
	  .script = "renameat2 AT_FDCWD free AT_FDCWD vault RENAME_EXCHANGE , cat free/key" },

	{ "rename into a folder", REPORT_RENAME_AND_BIND_MOUNT, WRITES_BY(rename, "vault/new"),
	  .script = "put free/new data:new , rename free/new vault/new", .effect = MAKES("vault/new"),
	  .audited = true },
	{ "rename over the key", REPORT_RENAME_AND_BIND_MOUNT, WRITES_BY(rename, "vault/key"),
	  .script = "put free/new data:saved , rename free/new vault/key", .effect = SAVED,
	  .twin = SAVE("free/new") },
	{ "rename over a key that has another link", WRITES_BY(rename, "vault/key"),
	  .setup = "link vault/key free/key", .effect = SAVED,
	  .script = "put free/new data:saved , rename free/new vault/key",
	  .twin = "put free/new data:saved , rename free/new free/key",
	  .twin_effect = LEAVES("cat free/key", "saved") },
	{ "rename from under a rule on writes", WRITES_BY(rename, "vault/key"),
	  .script = "rename vault/key free/key", .effect = REMOVES("vault/key"),
	  .twin = AS_TRUSTED "rename vault/key free/key" },
	{ "rename within a folder", .rule = &write_vault, .script = "rename vault/key vault/moved",
	  .effect = REMOVES("vault/key"), .twin = SAVE("vault/key.tmp"), .twin_effect = SAVED,
	  .hooks = REFUSED(VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "rename a folder into place", REPORT_RENAME_AND_BIND_MOUNT, MOVES_A_FOLDER,
	  .setup = "rename vault old", .script = "rename free vault", .effect = MAKES("vault/note") },
	{ "rename a guarded folder away", MOVES_A_FOLDER, .script = "rename vault moved",
	  .effect = REMOVES("vault/key") },
	{ "rename a folder in", REPORT_RENAME_AND_BIND_MOUNT, WRITES_BY(rename, "vault/free"),
	  .script = "rename free vault/free", .effect = MAKES("vault/free/note") },
	{ "rename a folder out", MOVES_A_FOLDER, .script = "rename vault/empty free/empty",
	  .effect = REMOVES("vault/empty") },
	{ "link into a folder", WRITES_BY(link, "vault/new"), .script = "link free/note vault/new",
	  .effect = MAKES("vault/new") },
	{ "link a nameless file into a folder", WRITES_BY(link, "vault/new"),
	  .script = "open free O_WRONLY+O_TMPFILE 0644 , "
		    "linkat AT_FDCWD /proc/self/fd/3 AT_FDCWD vault/new AT_SYMLINK_FOLLOW",
	  .effect = MAKES("vault/new") },
	{ "link out to write", REPORT_HARD_LINKS, &write_vault,
	  .script = "link vault/key free/key , open free/key O_WRONLY , write @2 data:more",
	  .effect = WRITES("vault/key", "more"), .alert = THE_KEY, .hooks = REFUSED(.error = EXDEV, VIA(link)),
	  .tracepoint = KILLED_AFTERWARDS(VIA(alias)) },
	{ "put a symlink in a folder", WRITES_BY(symlink, "vault/new"),
	  .script = "symlink $D/free/note vault/new", .effect = MAKES("vault/new") },
	{ "put a symlink in a folder's place", STANDS_IN(symlink), .script = "symlink $D/free vault" },
	{ "rename a symlink into a folder's place", STANDS_IN(rename), .script = "rename link vault",
	  .twin = "rename link other", .twin_effect = MAKES("other/note") },
	{ "link a symlink into a folder's place", STANDS_IN(link), .script = "link link vault",
	  .twin = "link link other", .twin_effect = MAKES("other/note") },
	{ "put a file in a folder with mknod", WRITES_BY(mknod, "vault/new"),
	  .script = "mknod vault/new S_IFREG+0644", .effect = MAKES("vault/new") },
	{ "put a FIFO in a folder", WRITES_BY(mknod, "vault/new"),
	  .script = "mknodat AT_FDCWD vault/new S_IFIFO+0644", .effect = MAKES("vault/new") },
	{ "empty with truncate", WRITES_BY(truncate, "vault/key"), .script = "truncate vault/key 0",
	  .effect = CHANGES("vault/key", "size=0"), .twin = AS_TRUSTED "truncate vault/key 0" },

	{ "read through an old bind mount", .rule = &read_key, READS_AN_ALIAS, .setup = BIND_VAULT,
	  .script = "cat free/key" },
	{ "read through a new bind mount", .rule = &read_key, READS_AN_ALIAS,
	  .script = BIND_VAULT " , cat free/key" },
	{ "read through a bind mount of the file", .rule = &read_key, READS_AN_ALIAS,
	  .script = "mount vault/key free/note 0 MS_BIND , cat free/note" },
	{ "read through a bind mount from above", .rule = &read_vault, READS_AN_ALIAS,
	  .script = "mount $D free 0 MS_BIND , cat free/vault/key" },
	{ "read through a bind mount in a user namespace", .rule = &read_key, READS_AN_ALIAS,
	  .script = "unshare CLONE_NEWUSER+CLONE_NEWNS , " BIND_VAULT " , cat free/key" },
	{ "read through move_mount", .rule = &read_key, READS_AN_ALIAS,
	  .script = "open_tree AT_FDCWD vault OPEN_TREE_CLONE , "
		    "move_mount @1 space AT_FDCWD free MOVE_MOUNT_F_EMPTY_PATH , cat free/key" },
	{ "read on a moved mount", .rule = &read_key, READS_AN_ALIAS,
	  .setup = "mount none vault tmpfs , put vault/key data:" SECRET,
	  .script = "mount vault free 0 MS_MOVE , cat free/key" },
	{ "read after pivot_root", .rule = &read_key, READS_AN_ALIAS,
	  .script = "unshare CLONE_NEWNS , " BIND_VAULT " , pivot_root free free/empty , cat /key" },
	/* Its path is unknown, whatever other names it has. */
	{ "read on a detached mount", .rule = &read_key,
	  .script = "open_tree AT_FDCWD vault OPEN_TREE_CLONE , openat @1 key O_RDONLY , show @2",
	  .effect = READS_SECRET, .alert = "picket.route=*",
	  .twin = AS_TRUSTED "open_tree AT_FDCWD vault OPEN_TREE_CLONE , openat @1 key O_RDONLY , show @2",
	  .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS() },
	{ "read as an overlay's lower layer", .rule = &read_key, .setup = "mkdir merged 0755",
	  .script = "mount none merged overlay 0 lowerdir=$D/vault:$D/free , cat merged/key",
	  .effect = READS_SECRET, .alert = ALIAS, .hooks = REFUSED(), .tracepoint = NOT_STOPPED },
	{ "write through an old bind mount", REPORT_RENAME_AND_BIND_MOUNT, &write_vault, .setup = BIND_VAULT,
	  .script = "open free/key O_WRONLY , write @1 data:more", .effect = WRITES("vault/key", "more"),
	  .alert = ALIAS, .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS() },
	{ "create through a new bind mount", REPORT_RENAME_AND_BIND_MOUNT, &write_vault,
	  .script = BIND_VAULT " , put free/new data:new", .effect = MAKES("vault/new"),
	  .alert = "fd.name=$D/vault/new picket.route=alias", .hooks = REFUSED(),
	  .tracepoint = KILLED_AFTERWARDS() },
	{ .name = NULL },
};
/* clang-format on */
