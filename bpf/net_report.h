/* Reports what the network's programs refuse, as briefly as bpf/baseline_report.h does. */
#pragma once

#include "bpf/net_maps.h"

enum {
	PIECES_ROOM = sizeof(((struct net_work *)0)->pieces) / 2,
};

NET_INLINE void add_piece(struct net_work *work, __u8 source, __u8 depth, const void *text,
			  struct extent extent)
{
	char *at = work->pieces + masked(work->pieces_len, PIECES_ROOM - 1);

	*(struct piece *)at = (struct piece){ source, depth, extent };
	bpf_probe_read_kernel(at + sizeof(struct piece), at_most(extent.len, VECTOR_ROOM), text);
	work->pieces_len += sizeof(struct piece) + extent.len;
}

NET_INLINE void add_name(struct net_work *work, __u8 source, const char *text, __u32 len)
{
	add_piece(work, source, 0, text, (struct extent){ .len = (__u16)len, .held = HELD_PRESENT });
}

NET_INLINE void set_fact(struct net_work *work, enum fact fact, __u64 number)
{
	work->report.facts.held[fact] = HELD_PRESENT;
	work->report.facts.number[fact] = number;
}

NET_INLINE void set_end(struct net_work *work, enum fact fact, const struct net_end *end)
{
	set_fact(work, fact, end->address.high);
	set_fact(work, fact + 1, end->address.low);
	set_fact(work, fact + 2, end->port);
}

NET_INLINE void add_process(struct net_work *work, const struct net_note *note)
{
	const __u32 pid = note->pid;
	const struct process *process = bpf_map_lookup_elem(&processes, &pid);

	work->report.lineage_count = 1;
	work->report.lineage_cut = true;
	work->report.pids[0] = pid;
	if (!pid)
		return;
	set_fact(work, FACT_PID, pid);
	set_fact(work, FACT_TID, note->tid);
	set_fact(work, FACT_UID, note->uid);
	if (!process)
		return;

	const struct relative *self = &process->line[masked(process->first, LINEAGE_ROOM - 1)];
	const struct relative *parent = &process->line[masked(process->first + 1U, LINEAGE_ROOM - 1)];
	const __u64 id = self->program;
	const struct program *program = bpf_map_lookup_elem(&programs, &id);

	work->report.lineage_count += process->count > 1;
	work->report.pids[1] = parent->pid;
	add_piece(work, TEXT_NAME, 0, self->name, self->name_extent);
	add_piece(work, TEXT_NAME, 1, parent->name, parent->name_extent);
	if (program) {
		add_piece(work, TEXT_EXEPATH, 0, program->exepath, program->exepath_extent);
		add_piece(work, TEXT_ARGS, 0, program->args, program->args_extent);
	}
}

NET_INLINE void add_question(struct net_work *work)
{
	const struct dns_message *message = &work->message;

	add_name(work, TEXT_FD_NAME, message->name.text, work->stem_len);
	if (work->stem_len != message->name_len)
		add_name(work, TEXT_BUFFER, message->name.text, message->name_len);
}

NET_INLINE void add_first_name(struct net_work *work)
{
	const struct known_names *known = names_of(&work->box, work->server.address);
	char *name = work->name.text;
	const long size = known ? bpf_probe_read_kernel_str(name, sizeof(work->name.text), known->text) : 0;

	if (size > 1)
		add_name(work, TEXT_FD_NAME, name, (__u32)size - 1);
}

/* Sends the work's refusal. */
NET_ROUTINE int send_report(__u32 index, const struct net_note *note)
{
	struct net_work *work = work_at(index);

	if (!work || !note)
		return 0;

	const struct net_view *box = &work->box;
	struct report *report = &work->report;
	const struct net_end *server = &work->server;

	bpf_probe_read_kernel(report, sizeof(*report), NULL); /* A read that fails leaves zeros. */
	report->time = bpf_ktime_get_boot_ns();
	report->kind = EVENT_CONNECT;
	report->outcome = box->enforces ? OUTCOME_DENIED : OUTCOME_WOULD_DENY;
	report->match_count = 1;
	report->matches[0] = (struct match){ .rule = box->level ? NET_REFUSED_LEVEL : work->refusal,
					     .image = IMAGE_NETWORK,
					     .certain = true };
	set_end(work, FACT_SERVER, server);
	set_fact(work, FACT_PROTOCOL, server->transport); /* The first two of enum protocol are the same. */
	work->pieces_len = 0;
	if (work->refusal == NET_REFUSED_CLIENT) {
		set_end(work, FACT_CLIENT, &work->client);
	} else if (work->refusal == NET_REFUSED_NAME) {
		add_question(work);
	} else if (work->refusal == NET_REFUSED_ADDRESS) {
		add_first_name(work);
	}
	add_process(work, note);
	send_record(box->id, report, sizeof(*report) + at_most(work->pieces_len, PIECES_ROOM));
	return 0;
}

_Static_assert((int)NET_TCP == (int)PROTOCOL_TCP && (int)NET_UDP == (int)PROTOCOL_UDP, "see send_report()");

NET_ROUTINE int report_ends(const struct net_view *box, const struct net_note *note, __u32 refusal,
			    const struct net_end *server, const struct net_end *client)
{
	if (!box)
		return 0;

	if (!server || !client)
		return 0;

	const __u32 index = (__u32)claim_work(box);
	struct net_work *work = work_at(index);

	if (!work)
		return 0;
	work->refusal = refusal;
	work->server = *server;
	work->client = *client;
	send_report(index, note);
	release_work(work);
	return 0;
}

/* A call, its packet and that packet's repeats make one report. Gives the verdict. */
NET_ROUTINE int refuse_peer(const struct net_view *box, struct net_note *note, __u32 refusal,
			    const struct net_end *peer)
{
	if (!box)
		return 0;

	if (note && peer && !(same_address(&note->told, peer) && note->told.port == peer->port)) {
		note->told = *peer;
		report_ends(box, note, refusal, peer, peer);
	}
	return refusal_verdict(box);
}
