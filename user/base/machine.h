/* What user space must know of the architecture. bpf/call.h has the kernel's side. */
#pragma once

#include <seccomp.h>

/* ARCH_32 is the table of the 32-bit programs that the kernel may run too. */
#if defined(__x86_64__)
#define ARCH_64 SCMP_ARCH_X86_64
#define ARCH_32 SCMP_ARCH_X86
#define ARCH_HAS_X32 1
#define ARCH_GO_NAME "amd64"
#define ARCH_CALL_PREFIX "__x64_sys_"
#define ARCH_32_BIT_OPEN "__ia32_compat_sys_open"
#define ARCH_LOADERS "/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux.so.2", "/lib/ld-musl-x86_64.so.1"
#elif defined(__aarch64__)
#define ARCH_64 SCMP_ARCH_AARCH64
#define ARCH_32 SCMP_ARCH_ARM
#define ARCH_HAS_X32 0
#define ARCH_GO_NAME "arm64"
#define ARCH_CALL_PREFIX "__arm64_sys_"
#define ARCH_32_BIT_OPEN "__arm64_compat_sys_open"
#define ARCH_LOADERS "/lib/ld-linux-aarch64.so.1", "/lib/ld-linux-armhf.so.3", "/lib/ld-musl-aarch64.so.1"
#else
#error "picket runs on x86-64 and arm64"
#endif
