/* What user space tells the programs that hold the baseline on hooks. */
#pragma once

#include "bpf/abi.h"

enum own_role {
	OWN_DEVICE, /* under a key without an inode: this file system holds an OWN_WHOLE folder */
	OWN_WAY,    /* a folder or link on the way to one of picket's files: it must keep its name */
	OWN_WHOLE,  /* one of picket's files, or a folder with all that is below it */
};

struct own_key {
	__u64 owner; /* see struct terms */
	struct file_key file;
};

struct own_file {
	__u64 mount; /* to name the file by, where a hook is not given one */
	__u32 role;
	__u32 unused;
};

/* Each own_key has a bit in guard_state.home_bits: this for OWN_DEVICE, and otherwise that of its inode. */
static inline __u64 device_bit(__u32 device)
{
	return home_bit(HOME_BITS / 2 + device + (device >> 12));
}

/* Starts the compiled list of Unix sockets. Its one test is passed by each name of a listed socket. */
struct socket_list {
	__u32 automaton;
};

/* Stands before a path within a file system. No real path or abstract name starts with a NUL. */
struct device_prefix {
	__u32 zero, device;
};
