/* Protocol Buffers by hand, so that a test shares no mistake with picket's schemas. */
#pragma once

#include "base/str.h"

#include <jansson.h>

/* These last until the test ends. A NULL or empty text gives no field. */
struct str wire_text(unsigned int field, const char *text);
struct str wire_number(unsigned int field, size_t number);
/* Of a JSON object's texts. */
struct str wire_map(unsigned int field, json_t *object);
struct str wire_join(const struct str *parts, size_t count);
struct str wire_bytes(unsigned int field, struct str bytes);

#define WIRE(...) \
	wire_join((struct str[]){ __VA_ARGS__ }, sizeof((struct str[]){ __VA_ARGS__ }) / sizeof(struct str))
#define WIRE_MESSAGE(field, ...) wire_bytes(field, WIRE(__VA_ARGS__))
