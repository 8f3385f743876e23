#pragma once

#include "event/container.h"

/*
 * Whether the last name of a cgroup is a container's: 64 digits of 0-9a-f, at its start or after '-', ':' or
 * '_', and at its end or before a last ".scope", unless "conmon-" comes right before them. bpf/containers.h
 * agrees.
 */
bool container_id_of_cgroup(const char *name, char id[static CONTAINER_ID_DIGITS + 1]);
