/*
 * What a run without privilege, the client, and its root supervisor say to each other once the door has let
 * it in. The client is untrusted. It sends no descriptor, and the supervisor opens no file for it.
 *
 *	supervisor: HELLO
 *	client:     the parts of its request, then SUBMIT
 *	supervisor: VARIABLEs for the command, then READY once the sandbox exists
 *	command:    PARKED, behind its fence
 *	supervisor: GO once that process is in the sandbox; EMPTY when the sandbox has ended
 *	client:     shuts its side; the supervisor gives the receipt and closes
 */
#pragma once

#include "base/fingerprint.h"
#include "event/identity.h"

enum {
	DELEGATE_VERSION = 1,
	PACKET_BYTES_MOST = 32 << 10,
	REQUEST_MIB_MOST = 32,
	REQUEST_PARTS_MOST = 16384,
	REQUEST_SECONDS = 60,
};

/* The outputs of a run. The client opens them, and the supervisor's bytes reach them through the client. */
enum outlet {
	OUTLET_STDERR,
	OUTLET_ALERTS,
	OUTLET_RECORD,
	OUTLET_STATS,
	OUTLETS,
};

enum message_kind {
	MESSAGE_HELLO,	   /* struct hello */
	MESSAGE_ARGUMENT,  /* a word of the command line */
	MESSAGE_VARIABLE,  /* NAME=VALUE */
	MESSAGE_FILE,	   /* its path, a NUL, and its text */
	MESSAGE_OWN_PATH,  /* one of the run's files, which the baseline protects */
	MESSAGE_HOME,	   /* of another user */
	MESSAGE_SETTING,   /* an enum setting in one byte, and a text */
	MESSAGE_RECORDING, /* that of --compare */
	MESSAGE_SUBMIT,	   /* struct submission */
	MESSAGE_READY,	   /* an enum backend in one byte */
	MESSAGE_PARKED,
	MESSAGE_GO,
	MESSAGE_SECRET,	   /* the stream's descriptor in one byte, and the kind of secret */
	MESSAGE_LIMITS,	   /* the LIMIT_BITs that were reached, in 32 bits */
	MESSAGE_TAKE_BACK, /* as fence_take_back(): `made_name` in one byte, and the path */
	MESSAGE_EMPTY,
	MESSAGE_OUTPUT, /* an enum outlet in one byte, and the bytes */
	MESSAGE_KINDS,
};

/* The texts of a profile's context that only the client knows. One that is not sent is NULL. */
enum setting {
	SETTING_FOLDER,
	SETTING_WORKSPACE,
	SETTING_TMP,
	SETTING_PREFLIGHT,
	SETTING_CALLER_NAME,
	SETTING_CALLER_HOME,
	SETTING_USER_NAME,
	SETTING_USER_HOME,
	SETTING_STDIN,
	SETTING_STDOUT,
	SETTING_STDERR,
	SETTINGS,
};

struct hello {
	uint8_t version, is_nested;
	char id[SANDBOX_ID_DIGITS + 1];
};

struct submission {
	struct fingerprint shape; /* of the profile, as the client has loaded it */
	uint32_t uid, gid;	  /* of the command */
	uint8_t user_is_named, is_on_terminal;
	uint8_t unused[2];
};
