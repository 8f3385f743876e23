/* What rules see of each system call, against what the caller did. */
#include "support/shell.h"

#include <ctype.h>

/*
 * `words` are for tests/helpers/call.c, and `fields` are "FIELD=VALUE;..." of its last call named `type`. In
 * a value, ~ is the test's folder, @N the Nth result, and null a missing field.
 */
struct row {
	const char *type, *words, *fields;
	size_t namesakes; /* earlier events that also go by this name, as the helper's own exec does */
	const char *only; /* a condition that leaves out the C library's calls */
};

struct wanted {
	const char *field, *value;
};

static bool next_wanted(const char **fields, struct wanted *wanted)
{
	const char *at = *fields;
	const int name = (int)strcspn(at, "="), whole = (int)strcspn(at, ";");

	if (!*at)
		return false;
	wanted->field = textf("%.*s", name, at);
	wanted->value = textf("%.*s", whole - name - 1, at + name + 1);
	*fields = at + whole + (at[whole] == ';');
	return true;
}

static const char *filled(const char *value, const char *printed)
{
	AUTO(buf_free) struct buf text = { 0 };

	for (; *value; value++) {
		if (*value == '~') {
			buf_add_text(&text, test_folder());
		} else if (*value == '@' && isdigit(value[1])) {
			const char *result = strstr(printed, textf("@%c=", *++value));

			buf_add_text(&text, result ? textf("%.*s", (int)strcspn(result + 3, "\n"), result + 3)
						   : "?");
		} else {
			buf_add_char(&text, *value);
		}
	}
	return textf("%s", buf_str(&text).data);
}

/*
 * A row's first rule tests each value that is known beforehand, so that conditions are proved as well as
 * outputs. Its second shows what the first missed.
 */
static const char *rules_for(const struct row *row, size_t index)
{
	const char *mine = textf("evt.type = %s and proc.env[ROW] = %zu and %s", row->type, index,
				 row->only ? row->only : "proc.name = call");
	const char *condition = mine, *shown = "%evt.type";
	struct wanted wanted;

	for (const char *fields = row->fields; next_wanted(&fields, &wanted);) {
		shown = textf("%s %%%s", shown, wanted.field);
		if (strcmp(wanted.value, "null") == 0)
			condition = textf("%s and not %s exists", condition, wanted.field);
		else if (!strchr(wanted.value, '@'))
			condition = textf("%s and %s = \"%s\"", condition, wanted.field,
					  filled(wanted.value, ""));
	}
	return JOIN(rule_showing(textf("Row %zu", index), condition, "alert", shown),
		    rule_showing(textf("Rest %zu", index), mine, "alert", shown));
}

static size_t times_called(const struct row *row)
{
	const char *words = textf(", %s ", row->words);
	const size_t named =
		count_in(words, textf(", %s ", row->type)) + count_in(words, textf(", -%s ", row->type));

	/* The rest give it a number, or the kernel's name. */
	return (named ? named : 1) + row->namesakes;
}

static void expect_row(struct shell *shell, const struct row *row, size_t index)
{
	const struct shell_step step = shell_do(shell, "ROW=%zu call %s", index, row->words);
	const size_t count = json_array_size(step.alerts);
	const char *wrong = "";
	struct wanted wanted;

	if (step.status != 0 || count != times_called(row)) {
		cr_expect_fail("`%s` ended with %d and %zu alerts\n%s", row->words, step.status, count,
			       step.out);
		return;
	}

	const json_t *alert = json_array_get(step.alerts, count - 1);

	for (const char *fields = textf("evt.type=%s;%s", row->type, row->fields);
	     next_wanted(&fields, &wanted);) {
		const char *value = filled(wanted.value, step.out), *seen = alert_field(alert, wanted.field);

		if (strcmp(seen, value) != 0)
			wrong = textf("%s\n  %s is \"%s\", not \"%s\"", wrong, wanted.field, seen, value);
	}
	if (!*wrong && strcmp(alert_key(alert, "rule"), textf("Row %zu", index)) != 0)
		wrong = textf(" prints %s, but a condition that says so is false", row->fields);
	cr_expect(!*wrong, "`%s`:%s", row->words, wrong);
}

static void expect_rows(const struct row *rows, size_t count)
{
	const char *rules = "";

	for (size_t i = 0; i < count; i++)
		rules = JOIN(rules, rules_for(&rows[i], i));

	struct shell *shell = SHELL_START(.rules = rules);

	for (size_t i = 0; i < count; i++)
		expect_row(shell, &rows[i], i);
	shell_finish(shell);
}

#define OK "evt.res=SUCCESS;evt.rawres=0;evt.failed=false;"
#define ABSENT "evt.res=ENOENT;evt.rawres=-2;evt.failed=true;"
/* As the first call, these make @1. */
#define IN_SUB "open sub O_DIRECTORY , "
#define ON_NOTES "open notes O_RDWR , "

static const struct row file_rows[] = {
	{ .type = "mkdir",
	  "mkdir made 0750",
	  OK "evt.arg.path=~/made;fs.path.name=~/made;fs.path.nameraw=made;fd.name=null" },
	{ .type = "mkdir",
	  "-mkdir made 0750",
	  "evt.res=EEXIST;evt.rawres=-17;evt.failed=true;evt.arg.res=EEXIST" },
	{ .type = "rmdir", "rmdir ./sub/..//made/", OK "evt.arg.path=~/made;fs.path.name=~/made" },
	{ .type = "mkdirat",
	  IN_SUB "mkdirat @1 made 0750",
	  OK "evt.arg.path=~/sub/made;fs.path.name=~/sub/made" },
	{ .type = "unlinkat",
	  IN_SUB "unlinkat @1 made AT_REMOVEDIR",
	  OK "evt.arg.name=~/sub/made;evt.arg.flags=AT_REMOVEDIR" },
	{ .type = "unlinkat",
	  "-unlinkat AT_FDCWD absent 0",
	  ABSENT "evt.arg.name=~/absent;evt.arg.flags=0;evt.arg.dirfd=AT_FDCWD" },
	{ .type = "unlinkat", IN_SUB "-unlinkat @1 \"$PWD/absent\" 0", ABSENT "evt.arg.name=~/absent" },
	{ .type = "unlink",
	  "chdir sub , -unlink ../absent",
	  ABSENT "evt.arg.path=~/absent;evt.arg[1]=~/absent;evt.arg.name=null" },
	{ .type = "unlink", "-unlink 1", "evt.res=EFAULT" },
	{ .type = "mknod", "mknod fifo S_IFIFO+0600 0", OK "evt.arg.path=~/fifo" },
	{ .type = "mknodat", IN_SUB "mknodat @1 fifo S_IFIFO+0600 0", OK "evt.arg.path=~/sub/fifo" },
	{ .type = "rename",
	  "rename fifo pipe",
	  OK "evt.arg.oldpath=~/fifo;evt.arg.newpath=~/pipe;fs.path.source=~/fifo;"
	     "fs.path.target=~/pipe;fs.path.sourceraw=fifo;fs.path.targetraw=pipe;fs.path.name=null" },
	{ .type = "renameat",
	  IN_SUB "renameat AT_FDCWD pipe @1 pipe",
	  OK "evt.arg.oldpath=~/pipe;evt.arg.newpath=~/sub/pipe" },
	{ .type = "renameat2",
	  IN_SUB "renameat2 @1 pipe AT_FDCWD fifo 0",
	  OK "fs.path.source=~/sub/pipe;fs.path.target=~/fifo" },
	{ .type = "link", "link notes hard", OK "evt.arg.oldpath=~/notes;evt.arg.newpath=~/hard" },
	{ .type = "linkat",
	  IN_SUB "linkat AT_FDCWD notes @1 hard 0",
	  OK "evt.arg.oldpath=~/notes;evt.arg.newpath=~/sub/hard" },
	{ .type = "symlink", "symlink ./notes soft", OK "evt.arg.target=./notes;evt.arg.linkpath=~/soft" },
	{ .type = "symlinkat",
	  IN_SUB "symlinkat ../notes @1 soft",
	  OK "evt.arg.target=../notes;evt.arg.linkpath=~/sub/soft" },
	{ .type = "chmod",
	  "chmod soft 04640",
	  OK "evt.arg.filename=~/soft;evt.arg.mode=S_IRGRP|S_IWUSR|S_IRUSR|S_ISUID" },
	{ .type = "fchmodat",
	  IN_SUB "fchmodat @1 hard 03001",
	  OK "evt.arg.filename=~/sub/hard;evt.arg.mode=S_IXOTH|S_ISVTX|S_ISGID" },
	{ .type = "fchmod",
	  ON_NOTES "fchmod @1 0600",
	  OK "evt.arg.mode=S_IWUSR|S_IRUSR;fd.name=~/notes;fd.num=@1;fd.type=file" },
	{ .type = "chown", "chown notes 0 0", OK "evt.arg.path=~/notes;fs.path.name=~/notes" },
	{ .type = "lchown", "lchown soft 0 0", OK "evt.arg.path=~/soft" },
	{ .type = "fchownat", IN_SUB "fchownat @1 hard 0 0 0", OK "evt.arg.pathname=~/sub/hard" },
	{ .type = "fchown", ON_NOTES "fchown @1 0 0", OK "fd.name=~/notes" },
	{ .type = "chdir", "chdir sub", OK "evt.arg.path=sub;proc.cwd=~/sub/" },
	{ .type = "chroot", "-chroot absent", ABSENT "evt.arg.path=~/absent" },
	{ .type = "dup",
	  ON_NOTES "dup @1",
	  "evt.rawres=@2;fd.name=~/notes;fd.directory=~;fd.filename=notes;fd.typechar=f" },
	{ .type = "dup2", ON_NOTES "dup2 @1 20", "evt.rawres=20;evt.res=SUCCESS;fd.name=~/notes" },
	{ .type = "dup3", IN_SUB "dup3 @1 21 O_CLOEXEC", "evt.rawres=21;fd.name=~/sub;fd.type=directory" },
	{ .type = "dup", "-dup 99", "evt.res=EBADF;fd.name=null" },
	{ .type = "open",
	  "-open absent O_RDONLY",
	  ABSENT "fd.name=~/absent;fd.num=-1;evt.is_open_read=true" },
	{ .type = "openat",
	  IN_SUB "-openat @1 ../sub/absent O_WRONLY+O_TRUNC",
	  ABSENT
	  "fd.name=~/sub/absent;fd.nameraw=../sub/absent;"
	  "fd.num=-1;fd.typechar=f;evt.is_open_write=true;evt.is_open_read=false;evt.arg.name=~/sub/absent;"
	  "evt.arg.flags=O_TRUNC|O_WRONLY",
	  1 },
	{ .type = "openat2",
	  "-openat2 AT_FDCWD absent space 24",
	  ABSENT "fd.name=~/absent;evt.is_open_read=true" },
	{ .type = "creat", "-creat absent/new 0600", ABSENT "fd.name=~/absent/new" },
	{ .type = "openat",
	  "-openat AT_FDCWD notes O_WRONLY+O_CREAT+O_EXCL 0600",
	  "evt.res=EEXIST;evt.is_open_create=false" },
	{ .type = "openat",
	  "openat AT_FDCWD notes O_RDONLY",
	  "evt.res=SUCCESS;evt.failed=false;fd.name=~/notes" },
};

/* In each, @3 is the port that @1 is bound to. */
#define TCP_BOUND "socket AF_INET SOCK_STREAM 0 , bind @1 v4:0 , port @1 , "
#define UDP_BOUND "socket AF_INET SOCK_DGRAM 0 , bind @1 v4:0 , port @1 , "
/* @5 is the client, and @7 its port. */
#define TCP_PAIR TCP_BOUND "listen @1 1 , socket AF_INET SOCK_STREAM 0 , connect @5 at:@1 , port @5 , "
/* @4 is the client, and @6 its port. */
#define UDP_PAIR UDP_BOUND "socket AF_INET SOCK_DGRAM 0 , bind @4 v4:0 , port @4 , "
#define TCP_TUPLE \
	"fd.name=127.0.0.1:@7->127.0.0.1:@3;fd.sport=@3;fd.cport=@7;fd.sip=127.0.0.1;fd.cip=127.0.0.1;fd.l4proto=tcp;"
#define UDP_TUPLE \
	"fd.name=127.0.0.1:@6->127.0.0.1:@3;fd.sport=@3;fd.cport=@6;fd.sip=127.0.0.1;fd.l4proto=udp;"
#define HELLO "evt.rawres=5;evt.buffer=hello;"
#define FORTY "0123456789abcdefghij0123456789ABCDEFGHIJ"

static const struct row socket_rows[] = {
	{ .type = "socket",
	  "socket AF_INET SOCK_STREAM 0",
	  "evt.arg.domain=AF_INET;evt.rawres=@1;fd.num=@1;fd.type=ipv4" },
	{ .type = "socket",
	  "socket AF_UNIX SOCK_DGRAM 0",
	  "evt.arg.domain=AF_LOCAL|AF_UNIX;fd.type=unix;fd.sockfamily=unix" },
	{ .type = "bind",
	  TCP_BOUND "getpid",
	  OK "fd.name=127.0.0.1:@3;fd.sport=@3;fd.sip=127.0.0.1;fd.cip=null" },
	{ .type = "listen",
	  TCP_BOUND "listen @1 7",
	  OK "evt.arg.backlog=7;fd.sport=@3;fd.l4proto=tcp;fd.cport=null;fd.sockfamily=ip" },
	{ .type = "accept",
	  TCP_PAIR "accept @1 0 0",
	  TCP_TUPLE "evt.rawres=@8;fd.num=@8;fd.connected=true;fd.typechar=4" },
	{ .type = "accept4", TCP_PAIR "accept4 @1 0 0 0", TCP_TUPLE "evt.rawres=@8" },
	{ .type = "dup2", TCP_PAIR "dup2 @5 0", TCP_TUPLE "evt.rawres=0;fd.type=ipv4" },
	{ .type = "dup2", TCP_PAIR "accept @1 0 0 , dup2 @8 0", TCP_TUPLE "fd.type=ipv4" },
	{ .type = "sendto", TCP_PAIR "sendto @5 data:hello 0 0 0", TCP_TUPLE HELLO "fd.connected=true" },
	{ .type = "recvfrom",
	  TCP_PAIR "accept @1 0 0 , sendto @5 data:hello 0 0 0 , recvfrom @8 space 64 0 0 0",
	  TCP_TUPLE HELLO },
	{ .type = "sendto",
	  UDP_PAIR "sendto @4 data:hello 0 at:@1",
	  UDP_TUPLE HELLO "fd.connected=false;fd.name_changed=true" },
	{ .type = "sendmsg", UDP_PAIR "sendmsg @4 data:hello at:@1 =message 0", UDP_TUPLE HELLO },
	{ .type = "recvfrom",
	  UDP_PAIR "sendto @4 data:hello 0 at:@1 , recvfrom @1 space 64 0 space '&64'",
	  UDP_TUPLE HELLO },
	{ .type = "recvmsg",
	  UDP_PAIR "sendto @4 data:hello 0 at:@1 , recvmsg @1 space 64 space 64 =message 0",
	  UDP_TUPLE HELLO },
	{ .type = "sendto",
	  UDP_PAIR "sendto @4 data:" FORTY FORTY "cut 0 at:@1",
	  "evt.rawres=83;evt.buffer=" FORTY FORTY },
	{ .type = "bind",
	  "socket AF_UNIX SOCK_STREAM 0 , bind @1 \"unix:$PWD/bound\"",
	  OK "fd.name=~/bound;fd.type=unix" },
	{ .type = "connect",
	  "socket AF_UNIX SOCK_STREAM 0 , bind @1 unix:near , listen @1 1 , "
	  "socket AF_UNIX SOCK_STREAM 0 , connect @4 unix:near",
	  OK "fd.name=~/near" },
	{ .type = "recvfrom",
	  "socket AF_INET SOCK_DGRAM 0 , bind @1 v4:0 , socket AF_INET SOCK_DGRAM 0 , sendto @3 data:hello 0 at:@1 , "
	  "sendto @1 data:reply 0 at:@3 , recvfrom @3 space 64 0 space '&64'",
	  "evt.buffer=reply;fd.is_server=false" },
	{ .type = "connect",
	  "socket AF_UNIX SOCK_STREAM 0 , bind @1 \"unix:$PWD/served\" , listen @1 1 , "
	  "socket AF_UNIX SOCK_STREAM 0 , connect @4 at:@1",
	  OK "fd.name=~/served;fd.typechar=u;fd.sip=null" },
	{ .type = "connect",
	  "socket AF_UNIX SOCK_STREAM 0 , -connect @1 \"unix:$PWD/absent\"",
	  ABSENT "fd.type=unix" },
	{ .type = "connect",
	  TCP_BOUND "listen @1 1 , socket AF_INET SOCK_STREAM+SOCK_NONBLOCK 0 , -connect @5 at:@1",
	  "fd.sport=@3" },
	{ .type = "write",
	  "open copy O_WRONLY+O_CREAT 0600 , write @1 data:hello",
	  HELLO "fd.name=~/copy",
	  .only = "fd.type = file" },
	{ .type = "read", ON_NOTES "read @1 space 5", "evt.rawres=5;evt.buffer=plain;fd.name=~/notes" },
};

/* Those that could change the machine have arguments that no kernel accepts. */
static const struct row process_rows[] = {
	{ .type = "execve",
	  "-execve absent space space",
	  ABSENT "proc.name=call;evt.arg.filename=~/absent",
	  1 },
	{ .type = "execveat",
	  "-execveat AT_FDCWD absent space space 0",
	  ABSENT "proc.name=call;evt.arg.filename=~/absent",
	  1 },
	{ .type = "ptrace", "sleeper , ptrace PTRACE_SEIZE @1 0 0", OK "evt.arg.request=PTRACE_SEIZE" },
	{ .type = "ptrace",
	  "sleeper , -ptrace PTRACE_PEEKDATA @1 0 space",
	  "evt.arg.request=PTRACE_PEEKDATA;evt.res=ESRCH" },
	{ .type = "kill", "sleeper , kill @1 SIGKILL", OK "evt.arg.sig=SIGKILL" },
	{ .type = "tkill", "getpid , tkill @1 SIGCONT", OK "evt.arg.sig=SIGCONT" },
	{ .type = "tgkill", "getpid , tgkill @1 @1 SIGCONT", OK "evt.arg.sig=SIGCONT" },
	{ .type = "setuid", "setuid 65534", OK "evt.arg.uid=nobody;evt.rawarg.uid=65534" },
	{ .type = "setuid",
	  "setresuid 1 1 1 , -setuid 0",
	  "evt.res=EPERM;evt.arg.uid=root;user.name=daemon" },
	{ .type = "setuid", "setuid 54321", OK "evt.arg.uid=<NA>" },
	{ .type = "setgid", "setgid 1", OK "evt.rawarg.gid=1;group.gid=1" },
	{ .type = "setresuid",
	  "setresuid 1 2 3",
	  OK "evt.rawarg.ruid=1;evt.rawarg.euid=2;evt.rawarg.suid=3;user.uid=2" },
	{ .type = "setns",
	  "open /proc/self/ns/uts O_RDONLY , setns @1 CLONE_NEWUTS",
	  OK "evt.arg.nstype=CLONE_NEWUTS" },
	{ .type = "unshare", "unshare CLONE_NEWUTS", OK "evt.arg.flags=CLONE_NEWUTS" },
	{ .type = "mount",
	  "-mount source absent kind MS_RDONLY+MS_BIND 0",
	  ABSENT "evt.arg.dev=source;evt.arg.dir=~/absent;"
		 "evt.arg.flags=RDONLY|BIND" },
	{ .type = "umount2", "-umount2 absent 0", ABSENT "evt.arg.name=~/absent" },
	{ .type = "init_module", "-init_module 0 0 a=b", "evt.rawres=@1;evt.failed=true;evt.arg.uargs=a=b" },
	{ .type = "finit_module",
	  "-finit_module -1 a=b 0",
	  "evt.rawres=@1;evt.failed=true;evt.arg.uargs=a=b" },
	{ .type = "delete_module", "-delete_module 'no such' 0", "evt.rawres=@1;evt.arg.name=no such" },
	{ .type = "bpf", "-bpf BPF_PROG_LOAD 0 0", "evt.rawres=@1;evt.arg.cmd=BPF_PROG_LOAD" },
	{ .type = "userfaultfd", "-userfaultfd 0", "evt.rawres=@1" },
	{ .type = "memfd_create",
	  "memfd_create scratch MFD_CLOEXEC",
	  "evt.rawres=@1;evt.arg.name=scratch;fd.type=memfd" },
	{ .type = "mprotect",
	  "mmap 0 8192 PROT_READ MAP_PRIVATE+MAP_ANONYMOUS -1 0 , mprotect @1 8192 PROT_READ+PROT_EXEC",
	  OK "evt.arg.length=8192;evt.arg.prot=PROT_READ|PROT_EXEC",
	  .only = "evt.arg.prot contains PROT_EXEC" },
	{ .type = "prctl", "prctl PR_SET_NAME other", OK "evt.arg.option=PR_SET_NAME" },

	{ .type = "kexec_load",
	  "-kexec_load 0 9999 0 -1",
	  "syscall.type=kexec_load;evt.rawres=@1;evt.failed=true" },
	{ .type = "getcpu", "getcpu 0 0 0", OK "syscall.type=getcpu;fd.name=null" },
	{ .type = "pread", ON_NOTES "pread64 @1 space 5 0", "evt.rawres=5" },
};

/* Each number is another call in the 64-bit table: 39 is getpid there, 10 mprotect and 102 getuid. */
static const struct row rows_32[] = {
	{ .type = "mkdir", "32:39 made 0700", OK "evt.arg.path=~/made" },
	{ .type = "unlink", "-32:10 absent", ABSENT "evt.arg.path=~/absent" },
	{ .type = "open", "-32:5 absent O_RDONLY", ABSENT "fd.name=~/absent" },
	{ .type = "getcpu", "32:318 0 0 0", OK },
	{ .type = "setuid", "32:213 65534", OK "evt.arg.uid=nobody" },
	{ .type = "socket", "32:359 AF_INET SOCK_DGRAM 0", "evt.arg.domain=AF_INET;evt.rawres=@1" },
	{ .type = "socket", "32:102 1 AF_INET SOCK_DGRAM 0 =words", "evt.arg.domain=AF_INET;evt.rawres=@1" },
	{ .type = "listen", TCP_BOUND "32:102 4 @1 7 =words", OK "evt.arg.backlog=7;fd.sport=@3" },
	{ .type = "sendto", UDP_PAIR "32:102 11 @4 data:hello 0 at:@1 =words", UDP_TUPLE HELLO },
	{ .type = "getpid", "32:39 other 0700 , getpid", "evt.rawres=@2" },
	{ .type = "mkdir", "getpid , -mkdir absent/new 0700", ABSENT },
};

Test(calls, on_files)
{
	make_folder("sub");
	write_file("notes", PLAIN);
	expect_rows(file_rows, ARRAY_SIZE(file_rows));
}

Test(calls, on_sockets)
{
	write_file("notes", PLAIN);
	expect_rows(socket_rows, ARRAY_SIZE(socket_rows));
}

Test(calls, on_processes_and_the_kernel)
{
	write_file("notes", PLAIN);
	expect_rows(process_rows, ARRAY_SIZE(process_rows));
}

Test(calls, of_a_32_bit_caller)
{
	if (RUN(.argv = ARGS(helper_path("act"), "has-32"))->status != 0)
		cr_skip_test("this kernel takes no 32-bit calls");
	expect_rows(rows_32, ARRAY_SIZE(rows_32));
}
