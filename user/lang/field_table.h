/*
 * Every field of Falco's syscall source: X(id, name, type, argument, flags, description). A field that is
 * listed here loads; whether an event supplies it is a separate matter.
 */
#pragma once

/* What may follow a field's name. */
enum takes {
	TAKES_NOTHING,
	TAKES_KEY,	    /* k8s.pod.label[app] */
	TAKES_EITHER,	    /* an index if it is all digits, and otherwise a key */
	TAKES_DOTTED,	    /* evt.arg.flags; brackets work too */
	TAKES_MAYBE_INDEX,  /* proc.aname, proc.aname[2] */
	TAKES_MAYBE_KEY,    /* proc.env, proc.env[HOME] */
	TAKES_MAYBE_EITHER, /* proc.aenv, proc.aenv[2], proc.aenv[HOME] */
	TAKES_MAYBE_DOTTED, /* evt.abspath, evt.abspath.dst */
};

enum field_flag {
	FLAG_ANCESTORS = 1 << 0,  /* without an argument, it stands for every ancestor */
	FLAG_ENDS = 1 << 1,	  /* it stands for both ends of a socket */
	FLAG_PLAIN = 1 << 2,	  /* it takes no transformer, and no field on the other side */
	FLAG_DEPRECATED = 1 << 3, /* a condition that uses it gets a warning */
	FLAG_RETIRED = 1 << 4,	  /* always missing, in Falco too */
	FLAG_CHOSEN = 1 << 5,	  /* a process can make it whatever it likes */
	FLAG_NAMES = 1 << 6,	  /* it stands for each name of an address */
};

/* clang-format off */
#define FIELD_TABLE(X) \
	X(EVT_NUM, "evt.num", NUMBER, NOTHING, 0, "Position of the event, from 1") \
	X(EVT_TIME, "evt.time", TEXT, NOTHING, 0, "Local time of day, with nanoseconds") \
	X(EVT_TIME_S, "evt.time.s", TEXT, NOTHING, 0, "Local time of day, in whole seconds") \
	X(EVT_TIME_ISO8601, "evt.time.iso8601", TEXT, NOTHING, 0, "UTC date and time in ISO 8601 form") \
	X(EVT_DATETIME, "evt.datetime", TEXT, NOTHING, 0, "Local date and time, with nanoseconds") \
	X(EVT_DATETIME_S, "evt.datetime.s", TEXT, NOTHING, 0, "Local date and time, in whole seconds") \
	X(EVT_OUTPUTTIME, "evt.outputtime", TEXT, NOTHING, 0, "The time as an alert line shows it") \
	X(EVT_RAWTIME, "evt.rawtime", NUMBER, NOTHING, 0, "Nanoseconds since 1970") \
	X(EVT_RAWTIME_S, "evt.rawtime.s", NUMBER, NOTHING, 0, "Seconds since 1970") \
	X(EVT_RAWTIME_NS, "evt.rawtime.ns", NUMBER, NOTHING, 0, "Nanoseconds within the second") \
	X(EVT_RELTIME, "evt.reltime", NUMBER, NOTHING, 0, "Nanoseconds since watching began") \
	X(EVT_RELTIME_S, "evt.reltime.s", NUMBER, NOTHING, 0, "Whole seconds of evt.reltime") \
	X(EVT_RELTIME_NS, "evt.reltime.ns", NUMBER, NOTHING, 0, "Fraction of evt.reltime") \
	X(EVT_DELTATIME, "evt.deltatime", NUMBER, NOTHING, 0, "Nanoseconds since the event before") \
	X(EVT_DELTATIME_S, "evt.deltatime.s", NUMBER, NOTHING, 0, "Whole seconds of evt.deltatime") \
	X(EVT_DELTATIME_NS, "evt.deltatime.ns", NUMBER, NOTHING, 0, "Fraction of evt.deltatime") \
	X(EVT_LATENCY, "evt.latency", NUMBER, NOTHING, FLAG_DEPRECATED, "Time in the call; always 0") \
	X(EVT_LATENCY_S, "evt.latency.s", NUMBER, NOTHING, FLAG_DEPRECATED, \
	  "Seconds in the call; always 0") \
	X(EVT_LATENCY_NS, "evt.latency.ns", NUMBER, NOTHING, FLAG_DEPRECATED, "Fraction of that; always 0") \
	X(EVT_LATENCY_QUANTIZED, "evt.latency.quantized", NUMBER, NOTHING, FLAG_DEPRECATED, \
	  "Its logarithm; always 0") \
	X(EVT_LATENCY_HUMAN, "evt.latency.human", TEXT, NOTHING, FLAG_DEPRECATED, \
	  "Time in the call, with a unit") \
	X(EVT_WAIT_LATENCY, "evt.wait_latency", NUMBER, NOTHING, FLAG_DEPRECATED, \
	  "Time spent waiting; always 0") \
	X(EVT_DIR, "evt.dir", TEXT, NOTHING, FLAG_DEPRECATED, "Direction; always <") \
	X(EVT_TYPE, "evt.type", TEXT, NOTHING, 0, "Name of the event") \
	X(EVT_TYPE_IS, "evt.type.is", NUMBER, DOTTED, 0, "1 if the event has that name, or 0") \
	X(EVT_CATEGORY, "evt.category", TEXT, NOTHING, 0, "Broad kind of the event") \
	X(EVT_SOURCE, "evt.source", TEXT, NOTHING, 0, "Source of the event") \
	X(EVT_HOSTNAME, "evt.hostname", TEXT, NOTHING, 0, "Name of the machine") \
	X(EVT_CPU, "evt.cpu", NUMBER, NOTHING, 0, "Processor that ran the call") \
	X(EVT_PLUGINNAME, "evt.pluginname", TEXT, NOTHING, 0, "Plugin that made the event") \
	X(EVT_PLUGININFO, "evt.plugininfo", TEXT, NOTHING, 0, "That plugin's summary of it") \
	X(EVT_ASYNCTYPE, "evt.asynctype", TEXT, NOTHING, 0, "Kind of an asynchronous event") \
	X(EVT_IS_ASYNC, "evt.is_async", BOOL, NOTHING, 0, "No call caused the event") \
	X(EVT_ARGS, "evt.args", TEXT, NOTHING, 0, "All arguments, as name=value") \
	X(EVT_ARG, "evt.arg", TEXT, DOTTED, 0, "One argument, decoded, as text") \
	X(EVT_RAWARG, "evt.rawarg", NUMBER, DOTTED, FLAG_PLAIN, "One argument, undecoded") \
	X(EVT_ABSPATH, "evt.abspath", TEXT, MAYBE_DOTTED, 0, "Absolute path of an *at call") \
	X(EVT_INFO, "evt.info", TEXT, NOTHING, 0, "Summary of the arguments") \
	X(EVT_BUFFER, "evt.buffer", BYTES, NOTHING, 0, "Bytes read or written") \
	X(EVT_BUFLEN, "evt.buflen", NUMBER, NOTHING, 0, "Length of those bytes") \
	X(EVT_BUFLEN_IN, "evt.buflen.in", NUMBER, NOTHING, 0, "Bytes read") \
	X(EVT_BUFLEN_OUT, "evt.buflen.out", NUMBER, NOTHING, 0, "Bytes written") \
	X(EVT_BUFLEN_FILE, "evt.buflen.file", NUMBER, NOTHING, 0, "Bytes moved on a file") \
	X(EVT_BUFLEN_FILE_IN, "evt.buflen.file.in", NUMBER, NOTHING, 0, "Bytes read from a file") \
	X(EVT_BUFLEN_FILE_OUT, "evt.buflen.file.out", NUMBER, NOTHING, 0, "Bytes written to a file") \
	X(EVT_BUFLEN_NET, "evt.buflen.net", NUMBER, NOTHING, 0, "Bytes moved on a socket") \
	X(EVT_BUFLEN_NET_IN, "evt.buflen.net.in", NUMBER, NOTHING, 0, "Bytes received") \
	X(EVT_BUFLEN_NET_OUT, "evt.buflen.net.out", NUMBER, NOTHING, 0, "Bytes sent") \
	X(EVT_RES, "evt.res", TEXT, NOTHING, 0, "SUCCESS, or the errno's name") \
	X(EVT_RAWRES, "evt.rawres", NUMBER, NOTHING, 0, "Result, or minus the errno") \
	X(EVT_FAILED, "evt.failed", BOOL, NOTHING, 0, "The result is below 0") \
	X(EVT_IO_DIR, "evt.io_dir", TEXT, NOTHING, 0, "r for a read, w for a write") \
	X(EVT_IS_IO, "evt.is_io", BOOL, NOTHING, 0, "The call moves data") \
	X(EVT_IS_IO_READ, "evt.is_io_read", BOOL, NOTHING, 0, "The call reads data") \
	X(EVT_IS_IO_WRITE, "evt.is_io_write", BOOL, NOTHING, 0, "The call writes data") \
	X(EVT_IS_WAIT, "evt.is_wait", BOOL, NOTHING, 0, "The call only waits") \
	X(EVT_IS_SYSLOG, "evt.is_syslog", BOOL, NOTHING, 0, "A write to /dev/log") \
	X(EVT_IS_OPEN_READ, "evt.is_open_read", BOOL, NOTHING, 0, "An open that allows reading") \
	X(EVT_IS_OPEN_WRITE, "evt.is_open_write", BOOL, NOTHING, 0, "An open that allows writing") \
	X(EVT_IS_OPEN_EXEC, "evt.is_open_exec", BOOL, NOTHING, 0, "An open that may make an executable") \
	X(EVT_IS_OPEN_CREATE, "evt.is_open_create", BOOL, NOTHING, 0, "An open that made the file") \
	X(EVT_COUNT, "evt.count", NUMBER, NOTHING, 0, "Always 1, for sums") \
	X(EVT_COUNT_ERROR, "evt.count.error", NUMBER, NOTHING, 0, "1 for a failed call") \
	X(EVT_COUNT_ERROR_FILE, "evt.count.error.file", NUMBER, NOTHING, 0, "1 for a failed file call") \
	X(EVT_COUNT_ERROR_NET, "evt.count.error.net", NUMBER, NOTHING, 0, "1 for a failed network call") \
	X(EVT_COUNT_ERROR_MEMORY, "evt.count.error.memory", NUMBER, NOTHING, 0, \
	  "1 for a failed memory call") \
	X(EVT_COUNT_ERROR_OTHER, "evt.count.error.other", NUMBER, NOTHING, 0, \
	  "1 for any other failed call") \
	X(EVT_COUNT_EXIT, "evt.count.exit", NUMBER, NOTHING, 0, "1 for the return of a call") \
	X(EVT_COUNT_PROCINFO, "evt.count.procinfo", NUMBER, NOTHING, 0, "1 for a process summary") \
	X(EVT_COUNT_THREADINFO, "evt.count.threadinfo", NUMBER, NOTHING, 0, "1 for a thread summary") \
	X(EVT_INFRA_DOCKER_NAME, "evt.infra.docker.name", TEXT, NOTHING, 0, "Name of a Docker event") \
	X(EVT_INFRA_DOCKER_CONTAINER_ID, "evt.infra.docker.container.id", TEXT, NOTHING, 0, \
	  "Its container's id") \
	X(EVT_INFRA_DOCKER_CONTAINER_NAME, "evt.infra.docker.container.name", TEXT, NOTHING, 0, \
	  "Its container's name") \
	X(EVT_INFRA_DOCKER_CONTAINER_IMAGE, "evt.infra.docker.container.image", TEXT, NOTHING, 0, \
	  "Its container's image") \
	X(SYSCALL_TYPE, "syscall.type", TEXT, NOTHING, 0, "Name of the system call") \
	X(PROC_NAME, "proc.name", TEXT, NOTHING, FLAG_CHOSEN, "The kernel's name: at most 15 bytes") \
	X(PROC_PNAME, "proc.pname", TEXT, NOTHING, FLAG_CHOSEN, "proc.name of the parent") \
	X(PROC_ANAME, "proc.aname", TEXT, MAYBE_INDEX, FLAG_ANCESTORS | FLAG_PLAIN | FLAG_CHOSEN, \
	  "proc.name of ancestors") \
	X(PROC_EXE, "proc.exe", TEXT, NOTHING, FLAG_CHOSEN, "argv[0], as the caller chose it") \
	X(PROC_PEXE, "proc.pexe", TEXT, NOTHING, FLAG_CHOSEN, "proc.exe of the parent") \
	X(PROC_AEXE, "proc.aexe", TEXT, MAYBE_INDEX, FLAG_ANCESTORS | FLAG_PLAIN | FLAG_CHOSEN, \
	  "proc.exe of ancestors") \
	X(PROC_EXEPATH, "proc.exepath", TEXT, NOTHING, 0, "Real path of the running file") \
	X(PROC_PEXEPATH, "proc.pexepath", TEXT, NOTHING, 0, "proc.exepath of the parent") \
	X(PROC_AEXEPATH, "proc.aexepath", TEXT, MAYBE_INDEX, FLAG_ANCESTORS | FLAG_PLAIN, \
	  "Their proc.exepath") \
	X(PROC_ARGS, "proc.args", TEXT, MAYBE_INDEX, FLAG_CHOSEN, "argv[1] onwards, joined by spaces") \
	X(PROC_AARGS, "proc.aargs", TEXT, MAYBE_INDEX, FLAG_ANCESTORS | FLAG_CHOSEN, \
	  "proc.args of ancestors") \
	X(PROC_CMDLINE, "proc.cmdline", TEXT, NOTHING, FLAG_CHOSEN, "proc.name, then proc.args") \
	X(PROC_PCMDLINE, "proc.pcmdline", TEXT, NOTHING, FLAG_CHOSEN, "proc.cmdline of the parent") \
	X(PROC_ACMDLINE, "proc.acmdline", TEXT, MAYBE_INDEX, FLAG_ANCESTORS | FLAG_PLAIN | FLAG_CHOSEN, \
	  "Their proc.cmdline") \
	X(PROC_EXELINE, "proc.exeline", TEXT, NOTHING, FLAG_CHOSEN, "proc.exe, then proc.args") \
	X(PROC_CMDNARGS, "proc.cmdnargs", NUMBER, NOTHING, FLAG_CHOSEN, "Number of arguments") \
	X(PROC_CMDLENARGS, "proc.cmdlenargs", NUMBER, NOTHING, FLAG_CHOSEN, "Bytes in the arguments") \
	X(PROC_ENV, "proc.env", TEXT, MAYBE_KEY, FLAG_CHOSEN, "Environment at exec, or one variable") \
	X(PROC_AENV, "proc.aenv", TEXT, MAYBE_EITHER, FLAG_ANCESTORS | FLAG_PLAIN | FLAG_CHOSEN, \
	  "proc.env of ancestors") \
	X(PROC_CWD, "proc.cwd", TEXT, NOTHING, FLAG_CHOSEN, "Working directory, ending in /") \
	X(PROC_TTY, "proc.tty", NUMBER, NOTHING, 0, "Controlling terminal; 0 for none") \
	X(PROC_LOGINSHELLID, "proc.loginshellid", NUMBER, NOTHING, 0, "Id of the oldest ancestor shell") \
	X(PROC_PID, "proc.pid", NUMBER, NOTHING, 0, "Process id on the host") \
	X(PROC_PPID, "proc.ppid", NUMBER, NOTHING, 0, "proc.pid of the parent") \
	X(PROC_APID, "proc.apid", NUMBER, MAYBE_INDEX, FLAG_ANCESTORS | FLAG_PLAIN, \
	  "proc.pid of ancestors") \
	X(PROC_VPID, "proc.vpid", NUMBER, NOTHING, 0, "Process id in its own namespace") \
	X(PROC_PVPID, "proc.pvpid", NUMBER, NOTHING, 0, "proc.vpid of the parent") \
	X(PROC_SID, "proc.sid", NUMBER, NOTHING, 0, "Session id") \
	X(PROC_SNAME, "proc.sname", TEXT, NOTHING, FLAG_CHOSEN, "proc.name of the session leader") \
	X(PROC_SID_EXE, "proc.sid.exe", TEXT, NOTHING, FLAG_CHOSEN, "proc.exe of the session leader") \
	X(PROC_SID_EXEPATH, "proc.sid.exepath", TEXT, NOTHING, 0, "proc.exepath of the session leader") \
	X(PROC_IS_SID_LEADER, "proc.is_sid_leader", BOOL, NOTHING, 0, "It leads its session") \
	X(PROC_VPGID, "proc.vpgid", NUMBER, NOTHING, 0, "Process group in its own namespace") \
	X(PROC_VPGID_NAME, "proc.vpgid.name", TEXT, NOTHING, FLAG_CHOSEN, \
	  "proc.name of that group's leader") \
	X(PROC_VPGID_EXE, "proc.vpgid.exe", TEXT, NOTHING, FLAG_CHOSEN, "proc.exe of that group's leader") \
	X(PROC_VPGID_EXEPATH, "proc.vpgid.exepath", TEXT, NOTHING, 0, "proc.exepath of that leader") \
	X(PROC_IS_VPGID_LEADER, "proc.is_vpgid_leader", BOOL, NOTHING, 0, "It leads that group") \
	X(PROC_PGID, "proc.pgid", NUMBER, NOTHING, 0, "Process group on the host") \
	X(PROC_PGID_NAME, "proc.pgid.name", TEXT, NOTHING, FLAG_CHOSEN, "proc.name of that group's leader") \
	X(PROC_PGID_EXE, "proc.pgid.exe", TEXT, NOTHING, FLAG_CHOSEN, "proc.exe of that group's leader") \
	X(PROC_PGID_EXEPATH, "proc.pgid.exepath", TEXT, NOTHING, 0, "proc.exepath of that leader") \
	X(PROC_IS_PGID_LEADER, "proc.is_pgid_leader", BOOL, NOTHING, 0, "It leads that group") \
	X(PROC_DURATION, "proc.duration", NUMBER, NOTHING, 0, "Nanoseconds since it was cloned") \
	X(PROC_PPID_DURATION, "proc.ppid.duration", NUMBER, NOTHING, 0, "proc.duration of the parent") \
	X(PROC_PID_TS, "proc.pid.ts", NUMBER, NOTHING, 0, "When it was cloned, in nanoseconds") \
	X(PROC_PPID_TS, "proc.ppid.ts", NUMBER, NOTHING, 0, "proc.pid.ts of the parent") \
	X(PROC_PIDNS_INIT_START_TS, "proc.pidns_init_start_ts", NUMBER, NOTHING, 0, \
	  "When its pid namespace began") \
	X(PROC_EXE_INO, "proc.exe_ino", NUMBER, NOTHING, 0, "Inode of the running file") \
	X(PROC_EXE_INO_CTIME, "proc.exe_ino.ctime", NUMBER, NOTHING, 0, "That inode's ctime at exec") \
	X(PROC_EXE_INO_MTIME, "proc.exe_ino.mtime", NUMBER, NOTHING, 0, "That inode's mtime at exec") \
	X(PROC_EXE_INO_CTIME_DURATION_PROC_START, "proc.exe_ino.ctime_duration_proc_start", NUMBER, NOTHING, 0, \
	  "Clone time minus that ctime") \
	X(PROC_EXE_INO_CTIME_DURATION_PIDNS_START, "proc.exe_ino.ctime_duration_pidns_start", NUMBER, NOTHING, 0, \
	  "That ctime minus the start of the pid namespace") \
	X(PROC_IS_EXE_WRITABLE, "proc.is_exe_writable", BOOL, NOTHING, 0, \
	  "Its user may write the running file") \
	X(PROC_IS_EXE_UPPER_LAYER, "proc.is_exe_upper_layer", BOOL, NOTHING, 0, \
	  "It runs from an upper overlay layer") \
	X(PROC_IS_EXE_LOWER_LAYER, "proc.is_exe_lower_layer", BOOL, NOTHING, 0, \
	  "It runs from a lower overlay layer") \
	X(PROC_IS_EXE_FROM_MEMFD, "proc.is_exe_from_memfd", BOOL, NOTHING, 0, "It runs from a memfd") \
	X(PROC_STDIN_TYPE, "proc.stdin.type", TEXT, NOTHING, 0, "fd.type of descriptor 0") \
	X(PROC_STDOUT_TYPE, "proc.stdout.type", TEXT, NOTHING, 0, "fd.type of descriptor 1") \
	X(PROC_STDERR_TYPE, "proc.stderr.type", TEXT, NOTHING, 0, "fd.type of descriptor 2") \
	X(PROC_STDIN_NAME, "proc.stdin.name", TEXT, NOTHING, 0, "fd.name of descriptor 0") \
	X(PROC_STDOUT_NAME, "proc.stdout.name", TEXT, NOTHING, 0, "fd.name of descriptor 1") \
	X(PROC_STDERR_NAME, "proc.stderr.name", TEXT, NOTHING, 0, "fd.name of descriptor 2") \
	X(PROC_FDOPENCOUNT, "proc.fdopencount", NUMBER, NOTHING, 0, "Open descriptors") \
	X(PROC_FDLIMIT, "proc.fdlimit", NUMBER, NOTHING, 0, "Most descriptors allowed") \
	X(PROC_FDUSAGE, "proc.fdusage", NUMBER, NOTHING, 0, "Per cent of that limit in use") \
	X(PROC_VMSIZE, "proc.vmsize", NUMBER, NOTHING, 0, "Virtual memory in KiB") \
	X(PROC_VMRSS, "proc.vmrss", NUMBER, NOTHING, 0, "Resident memory in KiB") \
	X(PROC_VMSWAP, "proc.vmswap", NUMBER, NOTHING, 0, "Swapped memory in KiB") \
	X(PROC_NTHREADS, "proc.nthreads", NUMBER, NOTHING, 0, "Living threads") \
	X(PROC_NCHILDS, "proc.nchilds", NUMBER, NOTHING, 0, "Living threads but the main one") \
	X(PROC_IS_CONTAINER_HEALTHCHECK, "proc.is_container_healthcheck", BOOL, NOTHING, FLAG_RETIRED, \
	  "A health check") \
	X(PROC_IS_CONTAINER_LIVENESS_PROBE, "proc.is_container_liveness_probe", BOOL, NOTHING, FLAG_RETIRED, \
	  "A liveness probe") \
	X(PROC_IS_CONTAINER_READINESS_PROBE, "proc.is_container_readiness_probe", BOOL, NOTHING, FLAG_RETIRED, \
	  "A readiness probe") \
	X(THREAD_TID, "thread.tid", NUMBER, NOTHING, 0, "Thread id on the host") \
	X(THREAD_VTID, "thread.vtid", NUMBER, NOTHING, 0, "Thread id in its own namespace") \
	X(THREAD_ISMAIN, "thread.ismain", BOOL, NOTHING, 0, "It is the main thread") \
	X(THREAD_NAMETID, "thread.nametid", TEXT, NOTHING, FLAG_CHOSEN, "proc.name, then thread.tid") \
	X(THREAD_CAP_PERMITTED, "thread.cap_permitted", TEXT, NOTHING, 0, \
	  "Names of permitted capabilities") \
	X(THREAD_CAP_INHERITABLE, "thread.cap_inheritable", TEXT, NOTHING, 0, "Names of inheritable ones") \
	X(THREAD_CAP_EFFECTIVE, "thread.cap_effective", TEXT, NOTHING, 0, "Names of effective ones") \
	X(THREAD_CGROUPS, "thread.cgroups", TEXT, NOTHING, 0, "All its cgroups") \
	X(THREAD_CGROUP, "thread.cgroup", TEXT, DOTTED, 0, "Its cgroup for one controller") \
	X(THREAD_PFMAJOR, "thread.pfmajor", NUMBER, NOTHING, 0, "Major page faults") \
	X(THREAD_PFMINOR, "thread.pfminor", NUMBER, NOTHING, 0, "Minor page faults") \
	X(THREAD_EXECTIME, "thread.exectime", NUMBER, NOTHING, 0, "Length of its last time slice") \
	X(THREAD_TOTEXECTIME, "thread.totexectime", NUMBER, NOTHING, 0, "Processor time in all") \
	X(THREAD_CPU, "thread.cpu", NUMBER, NOTHING, 0, "Per cent of a processor in use") \
	X(THREAD_CPU_USER, "thread.cpu.user", NUMBER, NOTHING, 0, "The part in user mode") \
	X(THREAD_CPU_SYSTEM, "thread.cpu.system", NUMBER, NOTHING, 0, "The part in the kernel") \
	X(THREAD_VMSIZE, "thread.vmsize", NUMBER, NOTHING, 0, "proc.vmsize on the main thread") \
	X(THREAD_VMRSS, "thread.vmrss", NUMBER, NOTHING, 0, "proc.vmrss on the main thread") \
	X(THREAD_VMSIZE_B, "thread.vmsize.b", NUMBER, NOTHING, 0, "thread.vmsize in bytes") \
	X(THREAD_VMRSS_B, "thread.vmrss.b", NUMBER, NOTHING, 0, "thread.vmrss in bytes") \
	X(USER_UID, "user.uid", NUMBER, NOTHING, 0, "Effective user id on the host") \
	X(USER_NAME, "user.name", TEXT, NOTHING, 0, "Name of that user") \
	X(USER_HOMEDIR, "user.homedir", TEXT, NOTHING, 0, "Home directory of that user") \
	X(USER_SHELL, "user.shell", TEXT, NOTHING, 0, "Login shell of that user") \
	X(USER_LOGINUID, "user.loginuid", NUMBER, NOTHING, 0, "Audit login id; -1 if unset") \
	X(USER_LOGINNAME, "user.loginname", TEXT, NOTHING, 0, "Name of the login user") \
	X(GROUP_GID, "group.gid", NUMBER, NOTHING, 0, "Effective group id on the host") \
	X(GROUP_NAME, "group.name", TEXT, NOTHING, 0, "Name of that group") \
	X(FD_NUM, "fd.num", NUMBER, NOTHING, 0, "The descriptor; -1 if an open failed") \
	X(FD_TYPE, "fd.type", TEXT, NOTHING, 0, "Its kind: file, ipv4, unix, ...") \
	X(FD_TYPECHAR, "fd.typechar", TEXT, NOTHING, 0, "Its kind as one letter") \
	X(FD_TYPES, "fd.types", LIST, MAYBE_INDEX, 0, "Kinds of all open descriptors") \
	X(FD_NAME, "fd.name", TEXT, NOTHING, 0, "Path of a file, or ends of a socket") \
	X(FD_NAMERAW, "fd.nameraw", TEXT, NOTHING, FLAG_CHOSEN, "The path as typed") \
	X(FD_DIRECTORY, "fd.directory", TEXT, NOTHING, 0, "fd.name before its last /") \
	X(FD_FILENAME, "fd.filename", TEXT, NOTHING, 0, "fd.name after its last /") \
	X(FD_CONTAINERNAME, "fd.containername", TEXT, NOTHING, 0, "container.id, then fd.name") \
	X(FD_CONTAINERDIRECTORY, "fd.containerdirectory", TEXT, NOTHING, 0, \
	  "container.id, then fd.directory") \
	X(FD_UID, "fd.uid", TEXT, NOTHING, 0, "thread.tid, then fd.num") \
	X(FD_DEV, "fd.dev", NUMBER, NOTHING, 0, "Device that holds the file") \
	X(FD_DEV_MAJOR, "fd.dev.major", NUMBER, NOTHING, 0, "Major number of that device") \
	X(FD_DEV_MINOR, "fd.dev.minor", NUMBER, NOTHING, 0, "Minor number of that device") \
	X(FD_INO, "fd.ino", NUMBER, NOTHING, 0, "Inode of the file") \
	X(FD_IS_UPPER_LAYER, "fd.is_upper_layer", BOOL, NOTHING, 0, "It is in an upper overlay layer") \
	X(FD_IS_LOWER_LAYER, "fd.is_lower_layer", BOOL, NOTHING, 0, "It is in a lower overlay layer") \
	X(FD_L4PROTO, "fd.l4proto", TEXT, NOTHING, 0, "tcp, udp, icmp or raw") \
	X(FD_SOCKFAMILY, "fd.sockfamily", TEXT, NOTHING, 0, "ip or unix") \
	X(FD_IS_SERVER, "fd.is_server", BOOL, NOTHING, 0, "This process is the server end") \
	X(FD_CONNECTED, "fd.connected", BOOL, NOTHING, 0, "The socket has a peer") \
	X(FD_NAME_CHANGED, "fd.name_changed", BOOL, NOTHING, 0, "This event changed fd.name") \
	X(FD_IP, "fd.ip", ADDRESS, NOTHING, FLAG_ENDS | FLAG_PLAIN, "Address of either end") \
	X(FD_CIP, "fd.cip", ADDRESS, NOTHING, 0, "Address of the client") \
	X(FD_SIP, "fd.sip", ADDRESS, NOTHING, 0, "Address of the server") \
	X(FD_LIP, "fd.lip", ADDRESS, NOTHING, 0, "Address of the local end") \
	X(FD_RIP, "fd.rip", ADDRESS, NOTHING, 0, "Address of the remote end") \
	X(FD_NET, "fd.net", NETWORK, NOTHING, FLAG_ENDS | FLAG_PLAIN, "Network of either end") \
	X(FD_CNET, "fd.cnet", NETWORK, NOTHING, FLAG_PLAIN, "Network of the client") \
	X(FD_SNET, "fd.snet", NETWORK, NOTHING, FLAG_PLAIN, "Network of the server") \
	X(FD_LNET, "fd.lnet", NETWORK, NOTHING, FLAG_PLAIN, "Network of the local end") \
	X(FD_RNET, "fd.rnet", NETWORK, NOTHING, FLAG_PLAIN, "Network of the remote end") \
	X(FD_PORT, "fd.port", PORT, NOTHING, FLAG_ENDS | FLAG_PLAIN, "Port of either end") \
	X(FD_CPORT, "fd.cport", PORT, NOTHING, 0, "Port of the client") \
	X(FD_SPORT, "fd.sport", PORT, NOTHING, 0, "Port of the server") \
	X(FD_LPORT, "fd.lport", PORT, NOTHING, 0, "Port of the local end") \
	X(FD_RPORT, "fd.rport", PORT, NOTHING, 0, "Port of the remote end") \
	X(FD_PROTO, "fd.proto", PORT, NOTHING, FLAG_ENDS | FLAG_PLAIN, "Service of either end") \
	X(FD_CPROTO, "fd.cproto", TEXT, NOTHING, 0, "Service of the client") \
	X(FD_SPROTO, "fd.sproto", TEXT, NOTHING, 0, "Service of the server") \
	X(FD_LPROTO, "fd.lproto", TEXT, NOTHING, 0, "Service of the local end") \
	X(FD_RPROTO, "fd.rproto", TEXT, NOTHING, 0, "Service of the remote end") \
	X(FD_CIP_NAME, "fd.cip.name", TEXT, NOTHING, FLAG_PLAIN, "Host name of the client") \
	X(FD_SIP_NAME, "fd.sip.name", TEXT, NOTHING, FLAG_NAMES | FLAG_PLAIN, "Host names of the server") \
	X(FD_LIP_NAME, "fd.lip.name", TEXT, NOTHING, FLAG_PLAIN, "Host name of the local end") \
	X(FD_RIP_NAME, "fd.rip.name", TEXT, NOTHING, FLAG_NAMES | FLAG_PLAIN, "Host names of the remote end") \
	X(FS_PATH_NAME, "fs.path.name", TEXT, NOTHING, 0, "Absolute path that a call acts on") \
	X(FS_PATH_NAMERAW, "fs.path.nameraw", TEXT, NOTHING, FLAG_CHOSEN, "That path as typed") \
	X(FS_PATH_SOURCE, "fs.path.source", TEXT, NOTHING, 0, "Absolute source of a two-path call") \
	X(FS_PATH_SOURCERAW, "fs.path.sourceraw", TEXT, NOTHING, FLAG_CHOSEN, "That source as typed") \
	X(FS_PATH_TARGET, "fs.path.target", TEXT, NOTHING, 0, "Absolute target of a two-path call") \
	X(FS_PATH_TARGETRAW, "fs.path.targetraw", TEXT, NOTHING, FLAG_CHOSEN, "That target as typed") \
	X(FDLIST_NUMS, "fdlist.nums", TEXT, NOTHING, 0, "Descriptors given to poll") \
	X(FDLIST_NAMES, "fdlist.names", TEXT, NOTHING, 0, "Their names") \
	X(FDLIST_CIPS, "fdlist.cips", TEXT, NOTHING, 0, "Their client addresses") \
	X(FDLIST_SIPS, "fdlist.sips", TEXT, NOTHING, 0, "Their server addresses") \
	X(FDLIST_CPORTS, "fdlist.cports", TEXT, NOTHING, 0, "Their client ports") \
	X(FDLIST_SPORTS, "fdlist.sports", TEXT, NOTHING, 0, "Their server ports") \
	X(CONTAINER_ID, "container.id", TEXT, NOTHING, 0, "Short id of the sandbox, or host") \
	X(CONTAINER_FULL_ID, "container.full_id", TEXT, NOTHING, 0, "Its whole id") \
	X(CONTAINER_NAME, "container.name", TEXT, NOTHING, 0, "Its name") \
	X(CONTAINER_TYPE, "container.type", TEXT, NOTHING, 0, "Runtime that made it") \
	X(CONTAINER_IMAGE, "container.image", TEXT, NOTHING, 0, "Image with its tag") \
	X(CONTAINER_IMAGE_ID, "container.image.id", TEXT, NOTHING, 0, "Id of the image") \
	X(CONTAINER_IMAGE_REPOSITORY, "container.image.repository", TEXT, NOTHING, 0, \
	  "Image without its tag") \
	X(CONTAINER_IMAGE_TAG, "container.image.tag", TEXT, NOTHING, 0, "Tag of the image") \
	X(CONTAINER_IMAGE_DIGEST, "container.image.digest", TEXT, NOTHING, 0, \
	  "Registry digest of the image") \
	X(CONTAINER_PRIVILEGED, "container.privileged", BOOL, NOTHING, 0, "It runs privileged") \
	X(CONTAINER_HOST_PID, "container.host_pid", BOOL, NOTHING, 0, "It shares the host's process ids") \
	X(CONTAINER_HOST_NETWORK, "container.host_network", BOOL, NOTHING, 0, \
	  "It shares the host's network") \
	X(CONTAINER_HOST_IPC, "container.host_ipc", BOOL, NOTHING, 0, "It shares the host's IPC") \
	X(CONTAINER_MOUNTS, "container.mounts", TEXT, NOTHING, 0, "All its mounts, joined by commas") \
	X(CONTAINER_MOUNT, "container.mount", TEXT, EITHER, 0, "One mount, by index or source") \
	X(CONTAINER_MOUNT_SOURCE, "container.mount.source", TEXT, EITHER, 0, "Source of a mount") \
	X(CONTAINER_MOUNT_DEST, "container.mount.dest", TEXT, EITHER, 0, "Destination of a mount") \
	X(CONTAINER_MOUNT_MODE, "container.mount.mode", TEXT, EITHER, 0, "Mode of a mount") \
	X(CONTAINER_MOUNT_RDWR, "container.mount.rdwr", TEXT, EITHER, 0, "Whether it is writable") \
	X(CONTAINER_MOUNT_PROPAGATION, "container.mount.propagation", TEXT, EITHER, 0, "Its propagation") \
	X(CONTAINER_LABEL, "container.label", TEXT, KEY, 0, "One label") \
	X(CONTAINER_LABELS, "container.labels", TEXT, NOTHING, 0, "All labels") \
	X(CONTAINER_IP, "container.ip", TEXT, NOTHING, 0, "Its IPv4 address") \
	X(CONTAINER_CNI_JSON, "container.cni.json", TEXT, NOTHING, 0, "Result of its network set-up") \
	X(CONTAINER_START_TS, "container.start_ts", NUMBER, NOTHING, 0, "When it started, in nanoseconds") \
	X(CONTAINER_DURATION, "container.duration", NUMBER, NOTHING, 0, "Nanoseconds since then") \
	X(CONTAINER_HEALTHCHECK, "container.healthcheck", TEXT, NOTHING, FLAG_RETIRED, "Its health check") \
	X(CONTAINER_LIVENESS_PROBE, "container.liveness_probe", TEXT, NOTHING, FLAG_RETIRED, \
	  "Its liveness probe") \
	X(CONTAINER_READINESS_PROBE, "container.readiness_probe", TEXT, NOTHING, FLAG_RETIRED, \
	  "Its readiness probe") \
	X(K8S_NS_NAME, "k8s.ns.name", TEXT, NOTHING, 0, "Namespace of the pod") \
	X(K8S_POD_NAME, "k8s.pod.name", TEXT, NOTHING, 0, "Name of the pod") \
	X(K8S_POD_ID, "k8s.pod.id", TEXT, NOTHING, 0, "Older name of k8s.pod.uid") \
	X(K8S_POD_UID, "k8s.pod.uid", TEXT, NOTHING, 0, "Unique id of the pod") \
	X(K8S_POD_SANDBOX_ID, "k8s.pod.sandbox_id", TEXT, NOTHING, 0, "Short id of the pod's sandbox") \
	X(K8S_POD_FULL_SANDBOX_ID, "k8s.pod.full_sandbox_id", TEXT, NOTHING, 0, \
	  "Whole id of the pod's sandbox") \
	X(K8S_POD_LABEL, "k8s.pod.label", TEXT, KEY, 0, "One label of the pod") \
	X(K8S_POD_LABELS, "k8s.pod.labels", TEXT, NOTHING, 0, "All labels of the pod") \
	X(K8S_POD_IP, "k8s.pod.ip", TEXT, NOTHING, 0, "Address of the pod") \
	X(K8S_POD_CNI_JSON, "k8s.pod.cni.json", TEXT, NOTHING, 0, "Result of the pod's network set-up") \
	X(K8S_NS_ID, "k8s.ns.id", TEXT, NOTHING, FLAG_RETIRED, "Namespace id") \
	X(K8S_NS_LABEL, "k8s.ns.label", TEXT, KEY, FLAG_RETIRED, "Namespace label") \
	X(K8S_NS_LABELS, "k8s.ns.labels", TEXT, NOTHING, FLAG_RETIRED, "Namespace labels") \
	X(K8S_RC_NAME, "k8s.rc.name", TEXT, NOTHING, FLAG_RETIRED, "Controller name") \
	X(K8S_RC_ID, "k8s.rc.id", TEXT, NOTHING, FLAG_RETIRED, "Controller id") \
	X(K8S_RC_LABEL, "k8s.rc.label", TEXT, KEY, FLAG_RETIRED, "Controller label") \
	X(K8S_RC_LABELS, "k8s.rc.labels", TEXT, NOTHING, FLAG_RETIRED, "Controller labels") \
	X(K8S_SVC_NAME, "k8s.svc.name", TEXT, NOTHING, FLAG_RETIRED, "Service name") \
	X(K8S_SVC_ID, "k8s.svc.id", TEXT, NOTHING, FLAG_RETIRED, "Service id") \
	X(K8S_SVC_LABEL, "k8s.svc.label", TEXT, KEY, FLAG_RETIRED, "Service label") \
	X(K8S_SVC_LABELS, "k8s.svc.labels", TEXT, NOTHING, FLAG_RETIRED, "Service labels") \
	X(K8S_RS_NAME, "k8s.rs.name", TEXT, NOTHING, FLAG_RETIRED, "Replica set name") \
	X(K8S_RS_ID, "k8s.rs.id", TEXT, NOTHING, FLAG_RETIRED, "Replica set id") \
	X(K8S_RS_LABEL, "k8s.rs.label", TEXT, KEY, FLAG_RETIRED, "Replica set label") \
	X(K8S_RS_LABELS, "k8s.rs.labels", TEXT, NOTHING, FLAG_RETIRED, "Replica set labels") \
	X(K8S_DEPLOYMENT_NAME, "k8s.deployment.name", TEXT, NOTHING, FLAG_RETIRED, "Deployment name") \
	X(K8S_DEPLOYMENT_ID, "k8s.deployment.id", TEXT, NOTHING, FLAG_RETIRED, "Deployment id") \
	X(K8S_DEPLOYMENT_LABEL, "k8s.deployment.label", TEXT, KEY, FLAG_RETIRED, "Deployment label") \
	X(K8S_DEPLOYMENT_LABELS, "k8s.deployment.labels", TEXT, NOTHING, FLAG_RETIRED, "Deployment labels")

enum field_id {
#define FIELD_ID(id, ...) FIELD_##id,
	FIELD_TABLE(FIELD_ID)
#undef FIELD_ID
	FIELD_COUNT,
};
/* clang-format on */
