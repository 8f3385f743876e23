/* Routes to a listener on the loopback interface, and round rules on the other calls on sockets. */
#include "kernel/routes.h"

#define TO_PORT "fd.sport = $PORT"
#define SENDING "evt.type in (sendto, sendmsg, sendmmsg, write)"

static const struct route_rule
	connects = { "Connected", "evt.type = connect", TO_PORT, false },
	kill_client = { "Client killed", "evt.type = connect", TO_PORT, true },
	to_second = { "Connected to the second", ON_CONNECT "fd.snet = \"127.0.0.2/32\"", TO_PORT, false },
	not_to_first = { "Not to the first", ON_CONNECT "not fd.snet = \"127.0.0.1/32\"", TO_PORT, false },
	to_first = { "Connected to the first", ON_CONNECT "fd.sip = \"127.0.0.1\"", TO_PORT, false },
	to_path = { "Connected to a path", "evt.type = connect", "fd.name = $D/vault/socket", false },
	sends = { "Sent", SENDING, TO_PORT, false },
	sockets = { "Socket made", "evt.type = socket and evt.arg.domain = AF_INET", BY_NAME, false },
	binds = { "Bound", "evt.type = bind", "fd.lport = $PORT", false },
	binds_path = { "Bound to a path", "evt.type = bind", "fd.name = $D/vault/socket", false },
	pings = { "Pinged", ON_CONNECT "fd.sip = \"127.0.0.2\"", BY_NAME, false },
	long_sends = { "Sent much", "evt.type = sendto and evt.rawarg.size > 4", TO_PORT, false },
	listens = { "Listening", "evt.type = listen", "fd.lport = $PORT", false };

#define TCP "socket AF_INET SOCK_STREAM , "
#define TCP6 "socket AF_INET6 SOCK_STREAM , "
#define UDP "socket AF_INET SOCK_DGRAM , "
#define UDP6 "socket AF_INET6 SOCK_DGRAM , "
#define UNIX_CONNECT "socket AF_UNIX SOCK_STREAM , connect @1 "
#define ALWAYS_REFUSED .hooks = REFUSED(), .tracepoint = REFUSED()
#define CALL_PROMISES .hooks = REFUSED(), .tracepoint = KILLED_AFTERWARDS()
#define CONNECTS .rule = &connects, .alert = "fd.sport=$PORT", ALWAYS_REFUSED
#define RING_CONNECTS(mode)                                                                    \
	.proves = REPORT_IO_URING, .rule = &connects, .peer = PEER_TCP, .alert = BY_SUBMITTER, \
	ALWAYS_REFUSED, .script = TCP "ring " mode " , submit connect @1 $TO"
#define TO_SECOND(script_text)                                                                            \
	.peer = PEER_TCP_SECOND, .script = script_text, .twin = script_text, .alert = "fd.sip=127.0.0.2", \
	ALWAYS_REFUSED
#define DATAGRAM \
	.rule = &connects, .alert = "fd.sport=$PORT picket.route=datagram", .audited = true, ALWAYS_REFUSED
#define UNIX_BIND "socket AF_UNIX SOCK_STREAM , bind @1 unix:"
/* Listens in a new mount namespace, which it keeps alive, and connects from the old one. */
#define ACROSS_NAMESPACES(bound, path)                                                               \
	"open /proc/self/ns/mnt O_RDONLY , unshare CLONE_NEWNS , open /proc/self/ns/mnt O_RDONLY , " \
	"socket AF_UNIX SOCK_STREAM , bind @4 unix:" bound " , listen @4 1 , setns @1 , "            \
	"socket AF_UNIX SOCK_STREAM , connect @8 unix:" path
#define PING "socket AF_INET SOCK_DGRAM IPPROTO_ICMP , "
#define ECHO_TO "sendto @1 hex:0800000000000000 0 "
#define PINGS .rule = &pings, .setup = "put /proc/sys/net/ipv4/ping_group_range data:0\t0", .effect = SUCCEEDS
#define HOLDS_A_SOCKET PRINTS("holds socket:")

/* clang-format off */
const struct route_row network_routes[] = {
	{ "connect", CONNECTS, .peer = PEER_TCP, .script = TCP "connect @1 $TO", .audited = true },
	{ "connect under kill", .rule = &kill_client, ALWAYS_REFUSED, .peer = PEER_TCP,
	  .script = TCP "connect @1 $TO" },
	{ "connect over IPv6", CONNECTS, .peer = PEER_TCP6, .script = TCP6 "connect @1 $TO" },
	{ "connect with UDP", CONNECTS, .peer = PEER_UDP, .script = UDP "connect @1 $TO , -write @1 data:x" },
	{ "connect with MPTCP", CONNECTS, .peer = PEER_TCP,
	  .script = "socket AF_INET SOCK_STREAM IPPROTO_MPTCP , connect @1 $TO" },
	{ "connect to 0.0.0.0", .rule = &to_first, ALWAYS_REFUSED, .peer = PEER_TCP,
	  .script = TCP "connect @1 any:$PORT", .alert = "fd.sip=127.0.0.1" },
	{ "connect with Fast Open", .rule = &connects, ALWAYS_REFUSED, .peer = PEER_TCP,
	  .script = TCP "sendto @1 data:x MSG_FASTOPEN $TO", .alert = "fd.sport=$PORT" },
	{ "connect with Fast Open, mapped", REPORT_MAPPED_ADDRESSES, CONNECTS, .peer = PEER_TCP,
	  .script = TCP6 "sendmsg @1 data:x $TO =mapped =message MSG_FASTOPEN" },
	{ "connect with a 32-bit call", REPORT_32_BIT_CALLS, CONNECTS, .peer = PEER_TCP,
	  .script = TCP CONNECT_32 " @1 $TO" },
	{ "connect with socketcall", REPORT_32_BIT_CALLS, CONNECTS, .peer = PEER_TCP,
	  .script = TCP SOCKETCALL_32 " 3 @1 $TO =words" },
	{ "connect through a ring", RING_CONNECTS("inline") },
	{ "connect through a ring's worker", RING_CONNECTS("worker") },
	{ "connect through a polled ring", RING_CONNECTS("polled") },
	{ "connect to a denied address", REPORT_MAPPED_ADDRESSES, &to_second, TO_SECOND(TCP "connect @1 $TO") },
	{ "connect to a denied address, mapped", REPORT_MAPPED_ADDRESSES, &to_second,
	  TO_SECOND(TCP6 "connect @1 $TO =mapped") },
	{ "connect past a negated rule", REPORT_MAPPED_ADDRESSES, &not_to_first,
	  TO_SECOND(TCP "connect @1 $TO") },
	{ "connect past a negated rule, mapped", REPORT_MAPPED_ADDRESSES, &not_to_first,
	  TO_SECOND(TCP6 "connect @1 $TO =mapped") },

	{ "datagram with sendto", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP "sendto @1 data:x 0 $TO" },
	{ "datagram with sendmsg", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP "sendmsg @1 data:x $TO =message" },
	{ "datagram last in sendmmsg", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP "send-last @1 $TO" },
	{ "datagram to AF_UNSPEC", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP "sendto @1 data:x 0 $TO =unspec" },
	{ "datagram over IPv6", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP6,
	  .script = UDP6 "sendto @1 data:x 0 $TO" },
	{ "datagram to a mapped address", REPORT_MAPPED_ADDRESSES, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP6 "sendto @1 data:x 0 $TO =mapped" },
	{ "datagram to IPv4 on an IPv6 socket", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP6 "sendto @1 data:x 0 $TO" },
	{ "datagram past the connected peer", REPORT_UNCONNECTED_UDP, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP UDP "bind @1 v4:0 , connect @2 at:@1 , sendto @2 data:x 0 $TO" },
	{ "datagram through a ring's worker", REPORT_IO_URING, DATAGRAM, .peer = PEER_UDP,
	  .script = UDP "ring worker , submit sendmsg @1 data:x $TO =message" },

	{ "connect to a Unix socket", .rule = &to_path, CALL_PROMISES, .peer = PEER_UNIX_STREAM,
	  .script = UNIX_CONNECT "$TO", .alert = "fd.name=$D/vault/socket" },
	{ "connect to a Unix socket through a symlink", REPORT_SYMLINKS, &to_path, CALL_PROMISES,
	  .peer = PEER_UNIX_STREAM, .setup = "symlink $D/vault/socket free/link",
	  .script = UNIX_CONNECT "unix:free/link", .alert = "fd.name=$D/vault/socket" },
	{ "connect to a Unix socket of another mount namespace", .rule = &to_path, CALL_PROMISES,
	  .script = ACROSS_NAMESPACES("$D/vault/socket", "$D/vault/socket"), .effect = SUCCEEDS,
	  .twin = ACROSS_NAMESPACES("$D/free/socket", "$D/free/socket"), .alert = "fd.name=$D/vault/socket" },
	{ "connect to a Unix socket that was bound there by a relative path", .rule = &to_path, CALL_PROMISES,
	  .script = ACROSS_NAMESPACES("vault/socket", "$D/vault/socket"), .effect = SUCCEEDS,
	  .twin = ACROSS_NAMESPACES("free/socket", "$D/free/socket"),
	  .alert = "fd.name=$D/vault/socket picket.route=*" },
	{ "ping after connecting", PINGS, ALWAYS_REFUSED, .script = PING "connect @1 v4b:0",
	  .twin = PING "connect @1 v4:0" },
	{ "ping without connecting", PINGS, .script = PING ECHO_TO "v4b:0", .twin = PING ECHO_TO "v4:0",
	  .hooks = REFUSED(VIA(datagram)), .tracepoint = NOT_STOPPED },
	{ "sendto", REPORT_UNCONNECTED_UDP, &sends, ALWAYS_REFUSED, .peer = PEER_UDP,
	  .script = UDP "sendto @1 data:x 0 $TO", .alert = "picket.route=*", .audited = true },
	{ "sendmsg", REPORT_UNCONNECTED_UDP, &sends, ALWAYS_REFUSED, .peer = PEER_UDP,
	  .script = UDP "sendmsg @1 data:x $TO =message", .alert = "picket.route=*" },
	{ "sendmmsg", REPORT_UNCONNECTED_UDP, &sends, ALWAYS_REFUSED, .peer = PEER_UDP,
	  .script = UDP "send-last @1 $TO", .alert = "picket.route=*" },
	{ "send on a connected socket", .rule = &sends, CALL_PROMISES, .peer = PEER_UDP,
	  .script = UDP "connect @1 $TO , sendto @1 data:x" },
	{ "write on a connected socket", .rule = &sends, CALL_PROMISES, .peer = PEER_UDP,
	  .script = UDP "connect @1 $TO , write @1 data:x" },
	{ "send more than a rule allows", .rule = &long_sends, .peer = PEER_UDP,
	  .script = UDP "connect @1 $TO , sendto @1 data:longer", .twin = UDP "connect @1 $TO , sendto @1 data:x",
	  .hooks = KILLED_AFTERWARDS(), .tracepoint = KILLED_AFTERWARDS() },
	{ "socket", .rule = &sockets, CALL_PROMISES, .script = TCP "holds @1", .effect = HOLDS_A_SOCKET,
	  .twin = "socket AF_UNIX SOCK_STREAM , holds @1" },
	{ "socket with socketcall", REPORT_32_BIT_CALLS, &sockets, CALL_PROMISES,
	  .script = SOCKETCALL_32 " 1 AF_INET SOCK_STREAM 0 =words , holds @1", .effect = HOLDS_A_SOCKET },
	{ "socket through a ring", REPORT_IO_URING, &sockets, .effect = HOLDS_A_SOCKET,
	  .script = "ring inline , submit socket AF_INET 0 SOCK_STREAM , holds @2",
	  .hooks = REFUSED(), .tracepoint = NOT_STOPPED },
	{ "bind", .rule = &binds, CALL_PROMISES, .script = TCP "bind @1 v4:$PORT , local-port @1",
	  .effect = PRINTS("port=$PORT") },
	{ "bind to a path", .rule = &binds_path, CALL_PROMISES, .script = UNIX_BIND "$D/vault/socket",
	  .effect = MAKES("vault/socket"), .alert = "fd.name=$D/vault/socket" },
	{ "bind elsewhere, and rename it in", .rule = &binds_path, .effect = MAKES("vault/socket"),
	  .script = UNIX_BIND "free/socket , rename free/socket vault/socket",
	  .twin = "rename free/note vault/socket",
	  .hooks = REFUSED(.error = EXDEV, VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "bind elsewhere, and rename its folder in", .rule = &binds_path, .setup = "rename vault old",
	  .script = UNIX_BIND "free/socket , rename free vault", .effect = MAKES("vault/socket"),
	  .hooks = REFUSED(.error = EXDEV, VIA(rename)), .tracepoint = NOT_STOPPED },
	{ "listen", .rule = &listens, CALL_PROMISES,
	  .script = TCP "bind @1 v4:$PORT , listen @1 1 , listening @1", .effect = PRINTS("listening=1") },
	{ .name = NULL },
};
/* clang-format on */
