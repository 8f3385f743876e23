#include "policy/builtin.h"

static const char text[] = {
#pragma clang diagnostic ignored "-Wc23-extensions"
#embed "../../rules/builtin.yaml"
};

struct str builtin_rules(void)
{
	return (struct str){ text, sizeof(text) };
}
