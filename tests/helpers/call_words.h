/*
 * System calls and their arguments as words, for the programs that take a script of calls.
 *
 * An argument is a number, constants joined by '+', @N for an earlier result, one of these, or else text:
 *	v4:PORT v6:PORT	a loopback address and its length; no other host can be named
 *	v4b:PORT any:PORT	the same for 127.0.0.2, and for 0.0.0.0
 *	unix:PATH abstract:NAME	a Unix address and its length
 *	at:@N		the address of that socket, and its length
 *	data:TEXT hex:DIGITS	bytes and their length
 *	space		a pointer to SPACE_SIZE zeros
 *	&NUMBER		a pointer to that number
 *	=mapped =unspec	replaces the last two, an IPv4 address, with its IPv6 form, or clears its family
 *	=message	replaces the last four (bytes, length, address, length) with a struct msghdr
 *	=words		replaces all but the first with an array of 32-bit words, as socketcall wants
 */
#pragma once

#include "base/macros.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/securebits.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum {
	MAX_CALLS = 32,
	MAX_ARGUMENTS = 12, /* before =message or =words packs them */
	SPACE_SIZE = 256,
	POOL_SIZE = 64 * 1024,
	STATUS_USAGE = 2,
};

struct named {
	const char *name;
	long value;
};

/* clang-format off */
#define CALL(name) { #name, SYS_##name }
static const struct named calls[] = {
	CALL(accept), CALL(accept4), CALL(bind), CALL(bpf), CALL(chdir), CALL(chmod), CALL(chown),
	CALL(chroot), CALL(close), CALL(connect), CALL(creat), CALL(delete_module), CALL(dup), CALL(dup2),
	CALL(dup3), CALL(execve), CALL(execveat), CALL(fchmod), CALL(fchmodat), CALL(fchown), CALL(fchownat),
	CALL(finit_module), CALL(fsconfig), CALL(fsmount), CALL(fsopen), CALL(fspick), CALL(ftruncate),
	CALL(getcpu), CALL(getpid), CALL(getppid), CALL(init_module), CALL(io_uring_setup), CALL(ioctl),
	CALL(kexec_load), CALL(kill), CALL(lchown), CALL(link), CALL(linkat), CALL(listen),
	CALL(memfd_create), CALL(mkdir), CALL(mkdirat), CALL(mknod), CALL(mknodat), CALL(mmap), CALL(mount),
	CALL(mount_setattr), CALL(move_mount), CALL(mprotect), CALL(open), CALL(open_tree), CALL(openat),
	CALL(openat2), CALL(pidfd_getfd), CALL(pidfd_open), CALL(pidfd_send_signal), CALL(pivot_root),
	CALL(poll), CALL(prctl), CALL(pread64), CALL(ptrace), CALL(read), CALL(recvfrom), CALL(recvmsg),
	CALL(rename), CALL(renameat), CALL(renameat2), CALL(rmdir), CALL(sendfile), CALL(sendmsg), CALL(sendto),
	CALL(setfsgid), CALL(setfsuid), CALL(setgid), CALL(setns), CALL(setregid), CALL(setresgid),
	CALL(setresuid), CALL(setreuid), CALL(setuid), CALL(socket), CALL(symlink), CALL(symlinkat),
	CALL(sync_file_range), CALL(tgkill), CALL(tkill), CALL(truncate), CALL(umount2), CALL(unlink),
	CALL(unlinkat), CALL(unshare), CALL(userfaultfd), CALL(write),
	CALL(clone3), CALL(fcntl), CALL(prlimit64), CALL(setxattr), CALL(umask), CALL(utimensat),
};

#define IS(name) { #name, name }
static const struct named constants[] = {
	IS(AF_INET), IS(AF_INET6), IS(AF_NETLINK), IS(AF_PACKET), IS(AF_UNIX), IS(AF_XDP), IS(AT_EMPTY_PATH),
	IS(AT_FDCWD), IS(AT_REMOVEDIR), IS(AT_SYMLINK_FOLLOW), IS(BPF_MAP_CREATE), IS(BPF_PROG_LOAD),
	IS(CLONE_FILES), IS(CLONE_NEWNS), IS(CLONE_NEWPID), IS(CLONE_NEWUSER), IS(CLONE_NEWUTS),
	IS(FSCONFIG_CMD_CREATE), IS(IPPROTO_MPTCP), IS(IPPROTO_UDP), IS(MAP_ANONYMOUS), IS(MAP_PRIVATE),
	IS(MFD_CLOEXEC), IS(MNT_DETACH), IS(MOVE_MOUNT_F_EMPTY_PATH), IS(MSG_FASTOPEN), IS(MS_BIND),
	IS(MS_MOVE), IS(MS_RDONLY), IS(MS_REMOUNT), IS(OPEN_TREE_CLONE), IS(O_APPEND), IS(O_CLOEXEC),
	IS(O_CREAT), IS(O_DIRECTORY), IS(O_EXCL), IS(O_PATH), IS(O_RDONLY), IS(O_RDWR), IS(O_TMPFILE),
	IS(O_TRUNC), IS(O_WRONLY), IS(PROT_EXEC), IS(PROT_READ), IS(PR_SET_NAME), IS(PR_SET_SECUREBITS),
	IS(PTRACE_PEEKDATA), IS(PTRACE_SEIZE), IS(PTRACE_TRACEME), IS(RENAME_EXCHANGE), IS(SECBIT_NOROOT),
	IS(SIGCONT), IS(SIGKILL), IS(SIGUSR1), IS(SIGUSR2), IS(SOCK_DGRAM), IS(SOCK_NONBLOCK),
	IS(SOCK_PACKET), IS(SOCK_RAW), IS(SOCK_STREAM), IS(S_IFBLK), IS(S_IFCHR), IS(S_IFIFO), IS(S_IFREG),
	IS(IPPROTO_ICMP), IS(S_IFSOCK), IS(TIOCLINUX), IS(TIOCSTI), IS(USERFAULTFD_IOC_NEW),
};
/* clang-format on */

struct arguments {
	long values[MAX_ARGUMENTS];
	size_t count;
};

static long results[MAX_CALLS];
static size_t calls_made;

static _Noreturn void refuse(const char *word)
{
	printf("cannot understand %s\n", word);
	exit(STATUS_USAGE);
}

/* A static program's data lies in the low 4 GB, where a 32-bit call can point. Zeros follow each piece. */
static void *keep(const void *bytes, size_t size)
{
	static _Alignas(long) char pool[POOL_SIZE];
	static size_t used;
	char *piece = pool + used;

	used += (size / sizeof(long) + 1) * sizeof(long);
	if (used > sizeof(pool))
		refuse("so much");
	return bytes ? memcpy(piece, bytes, size) : piece;
}

static void push(struct arguments *arguments, long value)
{
	if (arguments->count == MAX_ARGUMENTS)
		refuse("so many arguments");
	arguments->values[arguments->count++] = value;
}

static void push_sized(struct arguments *arguments, const void *bytes, size_t size)
{
	push(arguments, (long)keep(bytes, size));
	push(arguments, (long)size);
}

static const char *after(const char *word, const char *prefix)
{
	return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static const struct named *find(const struct named *table, size_t count, const char *name, size_t length)
{
	for (size_t i = 0; i < count; i++)
		if (strlen(table[i].name) == length && memcmp(table[i].name, name, length) == 0)
			return &table[i];
	return NULL;
}

static bool parse_number(const char *word, long *value)
{
	for (*value = 0;; word++) {
		const size_t length = strcspn(word, "+");
		const struct named *constant = find(constants, ARRAY_SIZE(constants), word, length);
		const bool is_result = *word == '@';
		char *end;
		const long term = strtol(word + is_result, &end, 0);

		if (!constant && (!length || end != word + length))
			return false;
		if (is_result && (term < 1 || (size_t)term > calls_made))
			refuse(word);
		*value |= constant ? constant->value : is_result ? results[term - 1] : term;
		word += length;
		if (!*word)
			return true;
	}
}

static long number(const char *word)
{
	long value;

	if (!parse_number(word, &value))
		refuse(word);
	return value;
}

static void push_host(struct arguments *arguments, in_addr_t host, const char *port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons((uint16_t)number(port)),
					     .sin_addr.s_addr = htonl(host) };

	push_sized(arguments, &address, sizeof(address));
}

static void push_ipv4(struct arguments *arguments, const char *port)
{
	push_host(arguments, INADDR_LOOPBACK, port);
}

static void push_second_ipv4(struct arguments *arguments, const char *port)
{
	push_host(arguments, INADDR_LOOPBACK + 1, port);
}

static void push_any_ipv4(struct arguments *arguments, const char *port)
{
	push_host(arguments, INADDR_ANY, port);
}

static void push_ipv6(struct arguments *arguments, const char *port)
{
	const struct sockaddr_in6 address = { .sin6_family = AF_INET6,
					      .sin6_port = htons((uint16_t)number(port)),
					      .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	push_sized(arguments, &address, sizeof(address));
}

static void push_unix(struct arguments *arguments, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	push_sized(arguments, &address, sizeof(address));
}

static void push_abstract(struct arguments *arguments, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
	push_sized(arguments, &address, sizeof(address));
}

static void push_address_of(struct arguments *arguments, const char *fd)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	if (getsockname((int)number(fd), (struct sockaddr *)&address, &size) < 0)
		refuse(fd);
	push_sized(arguments, &address, size);
}

static void push_data(struct arguments *arguments, const char *text)
{
	push_sized(arguments, text, strlen(text));
}

static void push_hex(struct arguments *arguments, const char *digits)
{
	const size_t size = strlen(digits) / 2;
	unsigned char *bytes = keep(NULL, size);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (unsigned char)strtol((char[]){ digits[2 * i], digits[2 * i + 1], 0 }, NULL, 16);
	push(arguments, (long)bytes);
	push(arguments, (long)size);
}

static void push_pointer(struct arguments *arguments, const char *to)
{
	const long value = number(to);

	push(arguments, (long)keep(&value, sizeof(value)));
}

static struct sockaddr_in *last_address(const struct arguments *arguments)
{
	if (arguments->count < 2 || arguments->values[arguments->count - 1] != sizeof(struct sockaddr_in))
		refuse("a change of an IPv4 address without one");
	return (struct sockaddr_in *)arguments->values[arguments->count - 2];
}

static void map_address(struct arguments *arguments)
{
	const struct sockaddr_in *plain = last_address(arguments);
	const struct sockaddr_in6 mapped = { .sin6_family = AF_INET6,
					     .sin6_port = plain->sin_port,
					     .sin6_addr.s6_addr32 = { 0, 0, htonl(0xffff),
								      plain->sin_addr.s_addr } };

	arguments->count -= 2;
	push_sized(arguments, &mapped, sizeof(mapped));
}

static void pack_message(struct arguments *arguments)
{
	if (arguments->count < 4)
		refuse("=message");
	arguments->count -= 4;

	long *parts = arguments->values + arguments->count;
	const struct iovec data = { .iov_base = (void *)parts[0], .iov_len = (size_t)parts[1] };
	const struct msghdr message = { .msg_name = (void *)parts[2],
					.msg_namelen = (socklen_t)parts[3],
					.msg_iov = keep(&data, sizeof(data)),
					.msg_iovlen = 1 };

	memset(parts, 0, 4 * sizeof(*parts));
	push(arguments, (long)keep(&message, sizeof(message)));
}

static void pack_words(struct arguments *arguments)
{
	uint32_t words[MAX_ARGUMENTS] = { 0 };

	for (size_t i = 1; i < arguments->count; i++)
		words[i - 1] = (uint32_t)arguments->values[i];
	memset(arguments->values + 1, 0, sizeof(arguments->values) - sizeof(long));
	arguments->count = 1;
	push(arguments, (long)keep(words, sizeof(words)));
}

static void push_word(struct arguments *arguments, const char *word)
{
	static const struct {
		const char *prefix;
		void (*push)(struct arguments *arguments, const char *rest);
	} forms[] = {
		{ "v4:", push_ipv4 },		{ "v6:", push_ipv6 },	      { "unix:", push_unix },
		{ "at:", push_address_of },	{ "data:", push_data },	      { "hex:", push_hex },
		{ "&", push_pointer },		{ "v4b:", push_second_ipv4 }, { "any:", push_any_ipv4 },
		{ "abstract:", push_abstract },
	};
	long value;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (after(word, forms[i].prefix)) {
			forms[i].push(arguments, after(word, forms[i].prefix));
			return;
		}
	}
	if (strcmp(word, "=message") == 0)
		pack_message(arguments);
	else if (strcmp(word, "=mapped") == 0)
		map_address(arguments);
	else if (strcmp(word, "=unspec") == 0)
		last_address(arguments)->sin_family = AF_UNSPEC;
	else if (strcmp(word, "=words") == 0)
		pack_words(arguments);
	else if (strcmp(word, "space") == 0)
		push(arguments, (long)keep(NULL, SPACE_SIZE));
	else
		push(arguments, parse_number(word, &value) ? value : (long)keep(word, strlen(word)));
}

static long or_errno(long result)
{
	return result == -1 ? -errno : result;
}

static long call_32(long call, const long *values)
{
	__asm__ volatile("int $0x80"
			 : "+a"(call)
			 : "b"(values[0]), "c"(values[1]), "d"(values[2]), "S"(values[3]), "D"(values[4])
			 : "memory", "r8", "r9", "r10", "r11");
	return (int)call;
}

/* Tells whether `name` is a system call, and if so makes it. */
static bool make_call(const char *name, const long *values, long *result)
{
	const struct named *call = find(calls, ARRAY_SIZE(calls), name, strlen(name));

	if (call)
		*result = or_errno(syscall(call->value, values[0], values[1], values[2], values[3], values[4],
					   values[5]));
	else if (after(name, "32:"))
		*result = call_32(number(after(name, "32:")), values);
	else if (after(name, "64:"))
		*result = or_errno(syscall(number(after(name, "64:")), values[0], values[1], values[2],
					   values[3], values[4], values[5]));
	return call || after(name, "32:") || after(name, "64:");
}
