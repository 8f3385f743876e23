/* The routines that the hooks share. knock.h tells how. */
#pragma once

/* What stands in for a routine when its knock is not answered. */
enum silence {
	SILENCE_MATCHES, /* the event is unjudged, and the routine returns true */
	SILENCE_EXCUSES_NOTHING,
	SILENCE_LOSES_REPORT, /* and changes no verdict */
};

/*
 * Each takes a scratch and then that many numbers, and must not signal: it runs with preemption off.
 */
#define SHARED_ROUTINES(X)                              \
	X(evaluate, 0, SILENCE_MATCHES)                 \
	X(has_precedent, 0, SILENCE_EXCUSES_NOTHING)    \
	X(set_precedent, 1, SILENCE_MATCHES)            \
	X(try_used, 0, SILENCE_MATCHES)                 \
	X(try_homes, 1, SILENCE_MATCHES)                \
	X(take_next_form, 1, SILENCE_MATCHES)           \
	X(apply_names, 0, SILENCE_MATCHES)              \
	X(weigh, 0, SILENCE_MATCHES)                    \
	X(escalate, 0, SILENCE_MATCHES)                 \
	X(walk_to_root, 1, SILENCE_MATCHES)             \
	X(make_absolute, 2, SILENCE_MATCHES)            \
	X(port_gather_text, 1, SILENCE_MATCHES)         \
	X(describe_open, 1, SILENCE_MATCHES)            \
	X(describe_call, 2, SILENCE_MATCHES)            \
	X(describe_program, 1, SILENCE_MATCHES)         \
	X(foresee_name, 0, SILENCE_MATCHES)             \
	X(describe_ip, 2, SILENCE_MATCHES)              \
	X(describe_unix, 1, SILENCE_MATCHES)            \
	X(name_peer, 1, SILENCE_MATCHES)                \
	X(is_listed_socket, 2, SILENCE_EXCUSES_NOTHING) \
	X(send_report, 2, SILENCE_LOSES_REPORT)         \
	X(send_brief_report, 2, SILENCE_LOSES_REPORT)

#define ROUTINE_NUMBER(name, numbers, silence) SHARED_##name,

enum shared_routine {
	SHARED_ROUTINES(ROUTINE_NUMBER)
};

/* The last argument of knock(). */
#define ERRAND_CODE(routine, silence) ((routine) | (silence) << 8)
#define ERRAND_ROUTINE(code) ((code) & 0xff)
#define ERRAND_SILENCE(code) ((code) >> 8)

enum {
	ERRAND_NUMBERS = 2,
};
