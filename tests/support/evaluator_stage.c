#include "support/evaluator_stage.h"

enum {
	IMAGE_AT = 64,
	RING_START = LINEAGE_ROOM - 2, /* so that lineages wrap around */
};

struct stage *stage_new(void)
{
	return memset(must_realloc(NULL, 1, sizeof(struct stage)), 0, sizeof(struct stage));
}

void stage_free(struct stage **stage)
{
	buf_free(&(*stage)->arena);
	free(*stage);
}

static void pad_to(struct buf *buf, size_t len)
{
	static const char zeros[1024];

	while (buf->len < len)
		buf_add(buf, zeros, MIN(sizeof(zeros), len - buf->len));
}

void stage_policy(struct stage *stage, const struct policy *policy, const struct identity *identity)
{
	size_t room = 1;

	buf_cut(&stage->arena, 0);
	pad_to(&stage->arena, IMAGE_AT);
	buf_add_str(&stage->arena, buf_str(&policy->image));
	stage->scratch.images[0] = (struct image_ref){ IMAGE_AT, (uint32_t)stage->arena.len };
	binding_build(&policy->needs, identity, &stage->arena);
	while (room < stage->arena.len)
		room *= 2;
	stage->arena_mask = (uint32_t)room - 1;
	pad_to(&stage->arena, room + ARENA_SLACK);
}

static struct extent keep(char *to, size_t room, const struct value *value, struct dice *cutting)
{
	if (value->presence != VALUE_PRESENT)
		return (struct extent){ .held = value->presence == VALUE_MISSING ? HELD_MISSING
										 : HELD_UNKNOWN };
	if (cutting && one_in(cutting, 2))
		room = roll(cutting, value->text.len + 1);

	const size_t len = MIN(value->text.len, room);

	memcpy(to, value->text.data, len);
	return (struct extent){ .len = (uint16_t)len, .held = HELD_PRESENT, .cut = len < value->text.len };
}

static void stage_relative(struct stage *stage, const struct kin *kin, size_t depth, struct dice *cutting)
{
	struct relative *relative = &stage->process.line[(RING_START + depth) % LINEAGE_ROOM];
	struct program *program = &stage->programs[depth];
	struct environment *environment = &stage->environments[depth];

	relative->program = depth + 1;
	relative->pid = kin->pid;
	relative->name_extent = keep(relative->name, NAME_ROOM, &kin->texts[TEXT_NAME], NULL);
	program->exe_extent = keep(program->exe, EXE_ROOM, &kin->texts[TEXT_EXE], cutting);
	program->exepath_extent = keep(program->exepath, EXEPATH_ROOM, &kin->texts[TEXT_EXEPATH], cutting);
	program->args_extent = keep(program->args, VECTOR_ROOM, &kin->texts[TEXT_ARGS], cutting);
	environment->extent = keep(environment->text, VECTOR_ROOM, &kin->texts[TEXT_ENV], cutting);
}

static struct user_span rest_of(const struct value *vector, struct extent kept)
{
	return (struct user_span){ (uintptr_t)vector->text.data + kept.len, vector->text.len - kept.len };
}

static void stage_exec(struct stage *stage, const struct kin *self)
{
	struct scratch *s = &stage->scratch;

	s->self = stage->process.line[RING_START];
	s->program = stage->programs[0];
	s->environment = stage->environments[0];
	s->tails[TAIL_ARGS] = rest_of(&self->texts[TEXT_ARGS], s->program.args_extent);
	s->tails[TAIL_ENV] = rest_of(&self->texts[TEXT_ENV], s->environment.extent);
	/* The record still describes the old program, which must not be consulted. */
	stage->process.line[RING_START] = (struct relative){ 0 };
}

void stage_event(struct stage *stage, const struct event *event, struct dice *cutting)
{
	const uint32_t room = WORK_AT / EVENT_TEXTS;
	struct scratch *s = &stage->scratch;

	s->pid = STAGED_PID;
	s->kind = (uint16_t)event->kind;
	s->executing = event->kind == EVENT_EXEC;
	s->early = false;
	s->facts = event->facts;
	for (uint32_t source = 0; source < EVENT_TEXTS; source++) {
		const struct extent kept =
			keep(s->text + (size_t)source * room, room, &event->texts[source], NULL);

		s->texts[source] = (struct item){
			.at = source * room, .len = kept.len, .held = kept.held, .cut = kept.cut
		};
	}
	if (event->kind == EVENT_CONNECT)
		s->texts[TEXT_FD_NAME].held = HELD_UNREAD;
	stage->process = (struct process){
		.first = RING_START,
		.count = (uint8_t)event->lineage_count,
		.cut = event->lineage_cut,
	};
	for (size_t depth = 0; depth < event->lineage_count; depth++)
		stage_relative(stage, &event->lineage[depth], depth, cutting);
	if (s->executing)
		stage_exec(stage, &event->lineage[0]);
}

enum truth staged_truth(const struct stage *stage, size_t rule)
{
	for (size_t i = 0; i < stage->scratch.match_count; i++)
		if (stage->scratch.matches[i].rule == rule)
			return stage->scratch.matches[i].certain ? TRUTH_TRUE : TRUTH_UNKNOWN;
	return TRUTH_FALSE;
}
