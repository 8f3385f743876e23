/*
 * The baseline on the hook backends. Its programs decide by the sandbox's bits, without the evaluator. They
 * come after those for rules in the object, so they are attached last and run first.
 */
#pragma once

#include "bpf/baseline_files.h"
#include "bpf/baseline_outside.h"
#include "bpf/baseline_powers.h"

/* The requests that name a descriptor's owner do so in memory that another thread can rewrite. */
INLINE bool refuses_request(const struct file *file, __u32 request)
{
	switch (request) {
	case TIOCSTI:
	case TIOCLINUX:
		return refuses_any(BASELINE_TERMINAL_INPUT);
	case FIOSETOWN:
	case SIOCSPGRP:
		return refuses_any(BASELINE_OUTSIDE_SIGNALS);
	case FS_IOC_SETFLAGS:
	case FS_IOC32_SETFLAGS:
	case FS_IOC_FSSETXATTR:
		return refuses_attribute((__u64)BPF_CORE_READ(file, f_path.dentry));
	default:
		return false;
	}
}

SEC("lsm/file_ioctl")
int BPF_PROG(baseline_ioctl, const struct file *file, __u32 request)
{
	return lsm_verdict(refuses_request(file, request));
}

SEC("lsm/file_ioctl_compat")
int BPF_PROG(baseline_ioctl32, const struct file *file, __u32 request)
{
	return lsm_verdict(refuses_request(file, request));
}
