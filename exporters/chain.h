/* The hash chain of one output. docs/exporters.md gives its form, and what it does not prove. */
#pragma once

#include "base/fingerprint.h"
#include "exporters/format.h"

enum {
	STREAM_DIGITS = 12,
};

/* A zeroed struct is a chain that has not started. */
struct chain {
	uint64_t stream;	 /* tells it from others in the same file or index; 48 bits */
	uint64_t sequence;	 /* of the last record, from 1 */
	struct fingerprint hash; /* likewise */
};

/* What one record says of its place. */
struct chain_link {
	struct chain chain;
	struct fingerprint previous;
};

enum link_finding {
	LINK_NONE,
	LINK_BROKEN, /* the record is not the one that was hashed */
	LINK_SOUND,
};

/* Gives it a random stream, unless it has one. */
void chain_start(struct chain *chain);
/* Appends the record as the chain's next. */
void chain_write(struct chain *chain, enum format format, struct alert_style style,
		 const Feed__Record *record, struct buf *out);
/* Of a record in any format. */
enum link_finding chain_find_link(struct str text, struct chain_link *link);
