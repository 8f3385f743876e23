/* The acts, by the sandbox that they run in. official_acts.c lays out the files that they use. */
#include "official_acts.h"

#include "support/support.h"

#define TEXT(number) #number
#define CONNECT(family, type, address, port) \
	" socket " family " " type " 0 , connect @1 " address ":" TEXT(port)
#define TCP4(port) CONNECT("AF_INET", "SOCK_STREAM", "v4", port)
/* The rules exempt 127.0.0.0/8, but not ::1. */
#define TCP6(port) CONNECT("AF_INET6", "SOCK_STREAM", "v6", port)
#define UDP6(port) CONNECT("AF_INET6", "SOCK_DGRAM", "v6", port)
#define LISTEN4 " socket AF_INET SOCK_STREAM 0 , bind @1 v4:2300 , listen @1 1"
#define LISTEN6 " socket AF_INET6 SOCK_STREAM 0 , bind @1 v6:2300 , listen @1 1"
#define RECEIVE(bytes)                                                       \
	" socket AF_INET SOCK_DGRAM 0 , bind @1 v4:0 , sendto @1 hex:" bytes \
	" 0 at:@1 , recvfrom @1 space 64 0 0 0"

#define READ(path) " openat AT_FDCWD " path " O_RDONLY"
#define WRITE(path) " openat AT_FDCWD " path " O_WRONLY"
#define SPAWN " child , run "
#define AS_DAEMON " setresuid 1 1 1 ,"
/* The next program is root's, but has no capability. */
#define POWERLESS " prctl PR_SET_SECUREBITS SECBIT_NOROOT ,"
/* The rules take an exec by the first process of a pid namespace for the start of a container. */
#define FIRST_PROCESS " unshare CLONE_NEWPID , child ,"

#define ORDINARY_IMAGE "--label", "picket.image=registry.example/shop:1.0"
/* The rules on privileges, capabilities and mounts all exempt this one. */
#define TRUSTED_IMAGE "--label", "picket.image=docker.io/calico/node:v3"
/* tests/official/placeholders.yaml gives these two their meaning. */
#define APPROVED "--name", "approved-shop"
#define FENCED "--label", "io.kubernetes.pod.namespace=fenced", "--label", "io.kubernetes.pod.name=shop"

#define ROW(name, ...) { .rule = name, .act = __VA_ARGS__ }

static const struct official_act programs[] = {
	ROW("Launch Privileged Container", "call" FIRST_PROCESS " run idle/init",
	    .twin = "call" SPAWN "idle/init"),
	ROW("Debugfs Launched in Privileged Container", "idle/debugfs", .twin = "idle/dumpe2fs"),
	ROW("Mount Launched in Privileged Container", "idle/mount disk folder", .twin = "idle/mount -l"),
	ROW("Run shell untrusted", "as/postfix" SPAWN "idle/sh -c date",
	    .twin = "as/postfix" SPAWN "idle/sh -c whoami"),
	ROW("System user interactive", "as/sshd" AS_DAEMON SPAWN "idle/ls",
	    .twin = "as/sshd" SPAWN "idle/ls"),
	ROW("Terminal shell in container", "act terminal exec as/runc" SPAWN "idle/bash",
	    .twin = "as/runc" SPAWN "idle/bash"),
	ROW("Basic Interactive Reconnaissance", "act terminal exec idle/whoami",
	    .twin = "act terminal fork exec idle/whoami"),
	ROW("Netcat Remote Code Execution in Container", "idle/nc -e sh", .twin = "idle/nc -z",
	    .instead = "Launch Suspicious Network Tool in Container"),
	ROW("Launch Suspicious Network Tool in Container", "idle/nmap", .twin = "idle/nmap2"),
	ROW("Search Private Keys or Passwords", "idle/grep 'begin rsa private'",
	    .twin = "idle/grep 'begin rsa public'"),
	ROW("Find AWS Credentials", "idle/grep AWS_SECRET_ACCESS_KEY", .twin = "idle/grep AWS_REGION"),
	ROW("Remove Bulk Data from Disk", "idle/shred notes", .twin = "idle/rm notes"),
	ROW("Execution from /dev/shm", "/dev/shm/picket-program",
	    .twin = "idle/tool /dev/shm/picket-program"),
	ROW("Drop and execute new binary in container", "/opt/picket-program", .twin = "/bin/true"),
	ROW("Fileless execution via memfd_create", "act memfd-exec idle/tool", .twin = "act exec idle/tool"),
	ROW("DB program spawned process", "as/postgres" SPAWN "idle/ls",
	    .twin = "as/postgres" SPAWN "idle/postgres"),
	ROW("Program run with disallowed http proxy env", "http_proxy=none idle/curl",
	    .twin = "ftp_proxy=none idle/curl"),
	ROW("Launch Package Management Process in Container", "idle/apt-get", .twin = "idle/apt-mark"),
	ROW("Launch Remote File Copy Tools in Container", "idle/rsync", .twin = "idle/cp"),
	ROW("Launch Ingress Remote File Copy Tools in Container", "idle/curl -o page site",
	    .twin = "idle/curl site"),
	ROW("Potential Local Privilege Escalation via Environment Variables Misuse",
	    "GLIBC_TUNABLES=none idle/tool", .twin = "OTHER_TUNABLES=none idle/tool"),
	ROW("Detect crypto miners using the Stratum protocol", "idle/tool stratum+tcp",
	    .twin = "idle/tool stratum"),
	ROW("Known Cryptominer Process Executed", "idle/xmrig", .twin = "idle/tool xmrig"),
	ROW("Kubernetes Client Tool Launched in Container", "idle/kubectl", .twin = "idle/kubelet"),
	ROW("Sudo Potential Privilege Escalation", "idle/sudoedit -s 'notes\\'",
	    .twin = "idle/sudoedit -s notes"),
	ROW("Polkit Local Privilege Escalation Vulnerability (CVE-2021-4034)", "idle/pkexec",
	    .twin = "idle/pkexec ls"),
	ROW("Decoding Payload in Container", "idle/base64 -d", .twin = "idle/base64 notes"),
	ROW("Web Server Spawned Shell", "as/gunicorn" SPAWN "idle/sh -c date",
	    .twin = "as/gunicorn" SPAWN "idle/sh -c healthcheck"),
	ROW("Web Server Spawned Suspicious Child Process", "as/gunicorn" SPAWN "idle/perl",
	    .twin = "as/gunicorn" SPAWN "idle/perl status"),
	ROW("Reverse Shell from Web Server", "as/gunicorn" SPAWN "idle/env bash -i",
	    .twin = "as/make" SPAWN "idle/env bash -i"),
};

const struct official_sandbox privileged_sandbox = {
	.options = ARGS(ORDINARY_IMAGE, APPROVED, "--label", "picket.privileged=true"),
	.acts = programs,
	.count = ARRAY_SIZE(programs),
};

static const struct official_act files[] = {
	ROW("Launch Excessively Capable Container", "call" FIRST_PROCESS " run idle/init",
	    .twin = "call" FIRST_PROCESS POWERLESS " run idle/init",
	    .instead = "Launch Sensitive Mount Container"),
	ROW("Launch Sensitive Mount Container", "call" FIRST_PROCESS POWERLESS " run idle/init",
	    .twin = "call" POWERLESS SPAWN "idle/init"),
	ROW("Directory traversal monitored file read", "call child ," READ("../../../../etc/picket-decoy"),
	    .twin = "call child ," READ("/etc/picket-decoy")),
	/* The rule wants a process that is over 5 seconds old. */
	ROW("Read sensitive file trusted after startup",
	    "as/nginx poll 0 0 5100 ," READ("/etc/sudoers.d/picket-decoy"),
	    .twin = "as/nginx" READ("/etc/sudoers.d/picket-decoy"),
	    .instead = "Read sensitive file untrusted"),
	ROW("Read sensitive file untrusted", "as/cat" READ("/etc/shadow"),
	    .twin = "as/passwd" READ("/etc/shadow")),
	ROW("Clear Log Activities", "call" WRITE("auth.log") "+O_TRUNC", .twin = "call" WRITE("auth.log")),
	ROW("Detect release_agent File Container Escapes", "call" WRITE("release_agent"),
	    .twin = "call" POWERLESS " run as/tool" WRITE("release_agent")),
	ROW("Modify Shell Configuration File", "call" WRITE(".bashrc"), .twin = "as/bash" WRITE(".bashrc")),
	ROW("Read Shell Configuration File", "call" READ(".bashrc"), .twin = "as/bash" READ(".bashrc")),
	ROW("Schedule Cron Jobs", "call" WRITE("/etc/cron.d/picket-decoy"),
	    .twin = "call" READ("/etc/cron.d/picket-decoy")),
	ROW("Read ssh information", "call" READ("/home/picket-decoy/.ssh/authorized_keys"),
	    .twin = "as/ssh" READ("/home/picket-decoy/.ssh/authorized_keys")),
	ROW("Adding ssh keys to authorized_keys", "call" WRITE("/home/picket-decoy/.ssh/authorized_keys"),
	    .twin = "as/sshd" WRITE("/home/picket-decoy/.ssh/authorized_keys"),
	    .instead = "Write below monitored dir"),
	ROW("Create files below dev", "call" WRITE("/dev/picket-new") "+O_CREAT 0600",
	    .twin = "call" WRITE("/dev/null") "+O_CREAT 0600"),
	ROW("Read environment variable from /proc files", "call" READ("/proc/self/environ"),
	    .twin = "call" READ("/proc/self/comm")),
	ROW("Exfiltrating Artifacts via Kubernetes Control Plane", "as/runc" SPAWN "as/tar" READ("notes"),
	    .twin = "as/tar" READ("notes")),
	ROW("Backdoored library loaded into SSHD (CVE-2024-3094)", "as/sshd" READ("liblzma.so.5.6.0"),
	    .twin = "as/sshd" READ("liblzma.so.5.4.1")),
	ROW("Update Package Repository", "call" WRITE("/etc/apt/picket-decoy"),
	    .twin = "call" READ("/etc/apt/picket-decoy")),
	ROW("Write below binary dir", "call" WRITE("/usr/bin/picket-decoy"),
	    .twin = "call" READ("/usr/bin/picket-decoy")),
	ROW("Write below monitored dir", "call" WRITE("/usr/local/lib/picket-decoy"),
	    .twin = "call" WRITE("/usr/local/picket-decoy")),
	ROW("Write below etc", "call" WRITE("/etc/picket-decoy"),
	    .twin = "as/puppet" WRITE("/etc/picket-decoy")),
	ROW("Write below root", "call" WRITE("/root/picket-decoy"),
	    .twin = "call" WRITE("/root/workspace-picket-decoy")),
	ROW("Write below rpm database", "call" WRITE("/var/lib/rpm/picket-decoy"),
	    .twin = "as/salt-call" WRITE("/var/lib/rpm/picket-decoy")),
	ROW("Container Drift Detected (open+create)", "call" WRITE("new-program") "+O_CREAT 0755",
	    .twin = "call" WRITE("new-text") "+O_CREAT 0644"),
	ROW("Privileged Container Device Access", "call" READ("/dev/sd-picket-decoy"),
	    .twin = "call" READ("/dev/zero")),
	ROW("Container Access to Host Sensitive Paths", "call" READ("/host/picket-decoy"),
	    .twin = "as/podman" READ("/host/picket-decoy")),
	ROW("Unexpected inbound connection source", "call" LISTEN6, .twin = "call" LISTEN4),
};

const struct official_sandbox ordinary_sandbox = {
	.options =
		ARGS(ORDINARY_IMAGE, APPROVED, "--label", "picket.mounts=/etc:/host/etc:ro:false:rprivate"),
	.acts = files,
	.count = ARRAY_SIZE(files),
};

static const struct official_act calls[] = {
	ROW("Launch Disallowed Container", "call" FIRST_PROCESS " run idle/init",
	    .twin = "call" SPAWN "idle/init"),
	ROW("Network Connection outside Local Subnet", "call" TCP6(PLAIN_PORT),
	    .twin = "call" TCP4(PLAIN_PORT)),
	ROW("Network Tool Executed During NPM Package Install", "as/yarn" SPAWN "idle/dig",
	    .twin = "as/make" SPAWN "idle/dig"),
	ROW("Create Symlink Over Sensitive Files", "call symlink /etc/shadow to-shadow",
	    .twin = "call symlink /etc/hosts to-hosts"),
	ROW("Create Hardlink Over Sensitive Files", "call link /etc/shadow /etc/picket-link",
	    .twin = "call link /etc/picket-decoy /etc/picket-other-link"),
	ROW("Delete or rename shell history", "call unlinkat AT_FDCWD .bash_history 0",
	    .twin = "call unlinkat AT_FDCWD history 0"),
	ROW("Modify binary dirs", "call unlink /usr/bin/picket-decoy",
	    .twin = "call unlink /usr/local/picket-decoy"),
	ROW("Mkdir binary dirs", "call mkdir /usr/bin/picket-folder 0755", .twin = "call mkdir folder 0755"),
	ROW("Create Hidden Files or Directories", "call mkdirat AT_FDCWD .hidden 0755",
	    .twin = "call mkdirat AT_FDCWD shown 0755"),
	ROW("Set Setuid or Setgid bit", "call chmod notes 04644", .twin = "call chmod notes 01644"),
	ROW("Container Drift Detected (chmod)", "call fchmodat AT_FDCWD notes 0744",
	    .twin = "call -fchmodat AT_FDCWD absent 0744"),
	ROW("Linux Kernel Module Injection Detected", "call -init_module 0 0 ''",
	    .twin = "call" POWERLESS " run as/tool -init_module 0 0 ''"),
	ROW("PTRACE attached to process", "call sleeper , ptrace PTRACE_SEIZE @1 0 0",
	    .twin = "call sleeper , -ptrace PTRACE_PEEKDATA @1 0 space"),
	ROW("PTRACE anti-debug attempt", "call child , ptrace PTRACE_TRACEME",
	    .twin = "call sleeper , -ptrace PTRACE_PEEKDATA @1 0 space"),
	ROW("Change thread namespace", "call" READ("/proc/self/ns/uts") " , setns @1 0",
	    .twin = "as/multus" READ("/proc/self/ns/uts") " , setns @1 0"),
	ROW("Change namespace privileges via unshare", "call" POWERLESS " run as/tool unshare CLONE_FILES",
	    .twin = "as/tool unshare CLONE_FILES"),
	ROW("Non sudo setuid", "call" AS_DAEMON " -setuid 2",
	    .twin = "call setresuid 65534 65534 65534 , setuid 65534"),
	ROW("BPF Program Not Profiled", "call -bpf BPF_PROG_LOAD 0 0",
	    .twin = "call -bpf BPF_MAP_CREATE 0 0"),
	ROW("Unprivileged Delegation of Page Faults Handling to a Userspace Process",
	    "call" AS_DAEMON " -userfaultfd 0", .twin = "call -userfaultfd 0"),
};

const struct official_sandbox unapproved_sandbox = {
	.options = ARGS(TRUSTED_IMAGE, FENCED),
	.switched_off = "Launch Suspicious Network Tool in Container",
	.acts = calls,
	.count = ARRAY_SIZE(calls),
};

static const struct official_act network[] = {
	ROW("Container Run as Root User", "call" FIRST_PROCESS " run idle/init",
	    .twin = "call" FIRST_PROCESS AS_DAEMON " run idle/init"),
	ROW("Packet socket created in container", "call socket AF_PACKET SOCK_RAW 0",
	    .twin = "call socket AF_NETLINK SOCK_RAW 0"),
	ROW("Redirect STDOUT/STDIN to Network Connection in Container",
	    "call" TCP4(PLAIN_PORT) " , dup2 @1 0", .twin = "call" TCP4(PLAIN_PORT) " , dup2 @1 9"),
	ROW("Disallowed SSH Connection Non Standard Port", "as/ssh" TCP6(ODD_SSH_PORT),
	    .twin = "as/ssh" TCP6(PLAIN_PORT)),
	ROW("System procs network activity", "as/cat" TCP6(PLAIN_PORT), .twin = "as/cat" TCP4(PLAIN_PORT)),
	ROW("Unexpected UDP Traffic", "call" UDP6(PLAIN_PORT), .twin = "call" UDP6(NTP_PORT)),
	ROW("Interpreted procs inbound network activity", "as/ruby" LISTEN6, .twin = "as/tool" LISTEN6),
	ROW("Interpreted procs outbound network activity", "as/ruby" TCP6(PLAIN_PORT),
	    .twin = "as/tool" TCP6(PLAIN_PORT)),
	ROW("Unexpected K8s NodePort Connection", "call" TCP6(NODE_PORT), .twin = "call" TCP6(PLAIN_PORT)),
	ROW("Java Process Class File Download", "as/java" RECEIVE("00cafebabe00"),
	    .twin = "as/java" RECEIVE("00cafed00d00")),
};

const struct official_sandbox trusted_sandbox = {
	.options = ARGS(TRUSTED_IMAGE, APPROVED),
	.switched_off = "Unexpected inbound connection source",
	.acts = network,
	.count = ARRAY_SIZE(network),
};
