#include "event/vocabulary.h"

#include "bpf/abi.h"

#include <asm/fcntl.h>
#include <linux/capability.h>

/* clang-format off */
#define WORD(number, text) [number] = { text, number, UINT64_MAX }
#define FLAG(name) { #name, name, name }
#define NAMED(text, bits) { text, bits, bits }
#define CAPABILITY(name) { "CAP_" #name, UINT64_C(1) << CAP_##name, UINT64_C(1) << CAP_##name }
/* clang-format on */

static const struct term fd_type_terms[FD_TYPE_COUNT] = {
	WORD(FD_FILE, "file"),
	WORD(FD_DIRECTORY, "directory"),
	WORD(FD_IPV4, "ipv4"),
	WORD(FD_IPV6, "ipv6"),
	WORD(FD_UNIX, "unix"),
	WORD(FD_PIPE, "pipe"),
	WORD(FD_EVENT, "event"),
	WORD(FD_SIGNALFD, "signalfd"),
	WORD(FD_EVENTPOLL, "eventpoll"),
	WORD(FD_INOTIFY, "inotify"),
	WORD(FD_TIMERFD, "timerfd"),
	WORD(FD_NETLINK, "netlink"),
	WORD(FD_BPF, "bpf"),
	WORD(FD_USERFAULTFD, "userfaultfd"),
	WORD(FD_IO_URING, "io_uring"),
	WORD(FD_MEMFD, "memfd"),
	WORD(FD_PIDFD, "pidfd"),
	WORD(FD_OTHER, "<NA>"),
};

static const struct term fd_letter_terms[FD_TYPE_COUNT] = {
	WORD(FD_FILE, "f"),	 WORD(FD_DIRECTORY, "d"),   WORD(FD_IPV4, "4"),	    WORD(FD_IPV6, "6"),
	WORD(FD_UNIX, "u"),	 WORD(FD_PIPE, "p"),	    WORD(FD_EVENT, "e"),    WORD(FD_SIGNALFD, "s"),
	WORD(FD_EVENTPOLL, "l"), WORD(FD_INOTIFY, "i"),	    WORD(FD_TIMERFD, "t"),  WORD(FD_NETLINK, "n"),
	WORD(FD_BPF, "b"),	 WORD(FD_USERFAULTFD, "u"), WORD(FD_IO_URING, "r"), WORD(FD_MEMFD, "m"),
	WORD(FD_PIDFD, "P"),	 WORD(FD_OTHER, "o"),
};

static const struct term family_terms[] = { WORD(FAMILY_IP, "ip"), WORD(FAMILY_UNIX, "unix") };

static const struct term protocol_terms[PROTOCOL_COUNT] = {
	WORD(PROTOCOL_OTHER, "<NA>"), WORD(PROTOCOL_TCP, "tcp"), WORD(PROTOCOL_UDP, "udp"),
	WORD(PROTOCOL_ICMP, "icmp"),  WORD(PROTOCOL_RAW, "raw"),
};

/* In the order in which Falco prints them. */
static const struct term open_terms[] = {
	FLAG(O_LARGEFILE),
	FLAG(O_DIRECTORY),
	FLAG(O_DIRECT),
	FLAG(O_TRUNC),
	FLAG(O_SYNC),
	FLAG(O_NONBLOCK),
	FLAG(O_EXCL),
	FLAG(O_DSYNC),
	FLAG(O_APPEND),
	FLAG(O_CREAT),
	FLAG(O_RDWR),
	{ "O_WRONLY", O_WRONLY, O_ACCMODE },
	{ "O_RDONLY", O_RDONLY, O_ACCMODE },
	FLAG(O_CLOEXEC),
	FLAG(O_TMPFILE),
	NAMED("O_F_CREATED", OPEN_CREATED),
	NAMED("FD_UPPER_LAYER", OPEN_UPPER_LAYER),
	NAMED("FD_LOWER_LAYER", OPEN_LOWER_LAYER),
};

static const struct term exe_terms[] = {
	FLAG(EXE_WRITABLE),
	FLAG(EXE_UPPER_LAYER),
	FLAG(EXE_FROM_MEMFD),
	FLAG(EXE_LOWER_LAYER),
};

/* clang-format off */
static const struct term capability_terms[] = {
	CAPABILITY(CHOWN), CAPABILITY(DAC_OVERRIDE), CAPABILITY(DAC_READ_SEARCH), CAPABILITY(FOWNER),
	CAPABILITY(FSETID), CAPABILITY(KILL), CAPABILITY(SETGID), CAPABILITY(SETUID), CAPABILITY(SETPCAP),
	CAPABILITY(LINUX_IMMUTABLE), CAPABILITY(NET_BIND_SERVICE), CAPABILITY(NET_BROADCAST),
	CAPABILITY(NET_ADMIN), CAPABILITY(NET_RAW), CAPABILITY(IPC_LOCK), CAPABILITY(IPC_OWNER),
	CAPABILITY(SYS_MODULE), CAPABILITY(SYS_RAWIO), CAPABILITY(SYS_CHROOT), CAPABILITY(SYS_PTRACE),
	CAPABILITY(SYS_PACCT), CAPABILITY(SYS_ADMIN), CAPABILITY(SYS_BOOT), CAPABILITY(SYS_NICE),
	CAPABILITY(SYS_RESOURCE), CAPABILITY(SYS_TIME), CAPABILITY(SYS_TTY_CONFIG), CAPABILITY(MKNOD),
	CAPABILITY(LEASE), CAPABILITY(AUDIT_WRITE), CAPABILITY(AUDIT_CONTROL), CAPABILITY(SETFCAP),
	CAPABILITY(MAC_OVERRIDE), CAPABILITY(MAC_ADMIN), CAPABILITY(SYSLOG), CAPABILITY(WAKE_ALARM),
	CAPABILITY(BLOCK_SUSPEND), CAPABILITY(AUDIT_READ), CAPABILITY(PERFMON), CAPABILITY(BPF),
	CAPABILITY(CHECKPOINT_RESTORE),
};
/* clang-format on */

const struct vocabulary fd_types = { fd_type_terms, ARRAY_SIZE(fd_type_terms), NULL, 0 };
const struct vocabulary fd_type_letters = { fd_letter_terms, ARRAY_SIZE(fd_letter_terms), NULL, 0 };
const struct vocabulary families = { family_terms, ARRAY_SIZE(family_terms), NULL, 0 };
const struct vocabulary protocols = { protocol_terms, ARRAY_SIZE(protocol_terms), NULL, 0 };
const struct vocabulary open_flags = { open_terms, ARRAY_SIZE(open_terms), "0", '|' };
const struct vocabulary exe_flags = { exe_terms, ARRAY_SIZE(exe_terms), "0", '|' };
const struct vocabulary capabilities = { capability_terms, ARRAY_SIZE(capability_terms), "", ' ' };

void vocabulary_spell(const struct vocabulary *vocabulary, uint64_t value, struct buf *out)
{
	const size_t start = out->len;

	for (size_t i = 0; i < vocabulary->count; i++) {
		const struct term *term = &vocabulary->terms[i];

		if ((value & term->mask) != term->number)
			continue;
		if (out->len > start)
			buf_add_char(out, vocabulary->separator);
		buf_add_text(out, term->text);
	}
	if (out->len == start && vocabulary->none)
		buf_add_text(out, vocabulary->none);
}
