#include "container/places.h"

#define TASKS "/io.containerd.runtime.v2.task"

static const char *const cri_sockets[] = {
	"/run/containerd/containerd.sock",
	"/run/crio/crio.sock",
	"/run/k3s/containerd/containerd.sock",
	"/run/k0s/containerd.sock",
	"/var/snap/microk8s/common/run/containerd.sock",
};

static const char *const docker_sockets[] = {
	"/run/docker.sock",
};

static const char *const bundle_folders[] = {
	"/run/containerd" TASKS,
	"/run/k3s/containerd" TASKS,
	"/run/k0s/containerd" TASKS,
	"/var/snap/microk8s/common/run/containerd" TASKS,
	"/run/docker/containerd/daemon" TASKS,
	"/run/snap.docker/containerd/daemon" TASKS,
	"/run/containerd/io.containerd.runtime.v1.linux",
	"/var/lib/containers/storage/overlay-containers",
	"/var/lib/containers/storage/btrfs-containers",
	"/var/lib/containers/storage/zfs-containers",
	"/var/lib/containers/storage/vfs-containers",
	"/run/containers/storage/overlay-containers",
};

static const char *copy_of(struct arena *arena, const char *text)
{
	return text ? arena_str(arena, str_of(text)).data : NULL;
}

#define COMPLETE(arena, to, from, usual)                                  \
	for (size_t i = 0; i < ((from)->count ?: ARRAY_SIZE(usual)); i++) \
	VEC_PUSH(arena, to, (from)->count ? copy_of(arena, (from)->items[i]) : (usual)[i])

struct finder_settings places_complete(struct arena *arena, const struct finder_settings *settings)
{
	struct finder_settings whole = {
		.host_root = copy_of(arena, settings->host_root ?: "/"),
		.memory = copy_of(arena, settings->memory),
	};

	COMPLETE(arena, &whole.cri_sockets, &settings->cri_sockets, cri_sockets);
	COMPLETE(arena, &whole.docker_sockets, &settings->docker_sockets, docker_sockets);
	COMPLETE(arena, &whole.bundle_folders, &settings->bundle_folders, bundle_folders);
	return whole;
}
