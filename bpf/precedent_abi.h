/* The state of precedent.h. It is part of a scratch, so whoever has claimed that needs no further lock. */
#pragma once

#include "bpf/image.h"

enum {
	PRECEDENTS = 16,
	PRECEDENT_SCANS = 8,
	LEAF_SCANS = 5,
	PRECEDENT_FINDINGS = 3,
	GROUND_SCANS = 16,
	FOLDER_ROOM = 192,
};

/* All that an evaluation may have hung on, but for its subject. */
struct occasion {
	__u64 sandbox, epoch;
	__u64 started, thread; /* when the thread did; its id, and how often it has run a new program */
	__u64 act[3];	       /* as its hook likes */
};

/* A path in scratch.text. Another text can be one too, that is all leaf. */
struct subject_text {
	__u32 at, leaf, end;
	__u32 slot; /* of its precedent */
};

enum path_part {
	PATH_WHOLE,
	PATH_FOLDER,
	PATH_LEAF,
};

struct text_scan {
	__u32 image, automaton;
	__u32 text; /* in grounds an enum text_source, and in a precedent an enum path_part */
};

/* What the evaluations of one act have looked at. */
struct grounds {
	__u32 is_peculiar; /* something that is in neither the occasion nor these scans */
	__u32 count;
	struct text_scan scans[GROUND_SCANS];
};

/* A scan, as far as the precedent's folders take it. */
struct kept_scan {
	struct test_set passed;
	struct text_scan of;
	__u16 state;
	__u16 goes_on; /* into the leaf */
};

/* The tests that a subject has passed, by scan. */
struct finding {
	struct test_set passed[PRECEDENT_SCANS];
};

/* One of those that go on, as the last leaf left it. Offsets count from the start of the arena. */
struct leaf_scan {
	__u32 automaton, rows, row_size, states;
	__u32 state, unused;
	__u64 ending; /* see ending_of() */
};

struct kept_folder {
	__u64 len; /* NO_FOLDER if there is none */
	__u64 words[FOLDER_ROOM / sizeof(__u64)];
};

struct precedent {
	struct occasion occasion;
	__u32 scan_count;
	__u32 finding_count; /* of all time; the latest are kept */
	__u16 is_settled;    /* the leaf scans are those of a subject that had a precedent */
	__u16 leaf_scan_count;
	__u32 latest; /* of the folders, which leave the scans alike */
	struct kept_folder folders[2];
	struct leaf_scan leaf_scans[LEAF_SCANS + 1]; /* up to one without an ending */
	struct kept_scan scans[PRECEDENT_SCANS];
	struct finding findings[PRECEDENT_FINDINGS]; /* under each, no rule could match */
};
