/* A made-up host in the test's folder, with the runtimes' files and sockets at their usual places. */
#pragma once

#include "container/finder.h"
#include "support/runtimes.h"
#include "support/support.h"

#define TASKS "host/run/containerd/io.containerd.runtime.v2.task"
#define STORAGE "host/var/lib/containers/storage"
#define CONTAINERD_SOCKET "host/run/containerd/containerd.sock"
#define CRIO_SOCKET "host/run/crio/crio.sock"
#define DOCKER_SOCKET "host/run/docker.sock"

struct finder_settings stage_settings(void);
/* These and the descriptions last until the test ends. */
struct finder *stage_finder(void);
const struct container *ask(struct finder *finder, const char *id);
const struct container *await_news(struct finder *finder);
bool has_news(const struct finder *finder);
void await_ailment(struct finder *finder, const char *part);

/* The members of `more` replace those of an ordinary container's config.json. Gives the bundle's name. */
const char *write_bundle(const char *folder, const json_t *more);
const char *write_task(const char *space, const char *id, const json_t *more);
const char *write_stored(const char *id, const json_t *more);
/* The container "main" of the pod "bot-NUMBER" in "agents", whose label app is "bot". */
struct pod_member member_numbered(unsigned int number);
const char *write_member(const struct pod_member *member);
void docker_lists(const struct stand_in *docker, const char *id, const char *name, const json_t *labels);

/* A field as a rule would get it: its text, "true" or "false", "(missing)" or "(unknown)". */
const char *field_of(const struct container *container, const char *name, const char *key);
