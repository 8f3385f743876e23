/* The input is whatever a runtime writes or answers, or a file of the memory. Each parser gets it. */
#include "container/cri.h"
#include "container/docker.h"
#include "container/host_files.h"
#include "container/memory.h"
#include "container/podman.h"
#include "container/spec.h"
#include "event/identity.h"

/* The one in the seeds. */
#define ID "f36a5c9149aa8a1ee27d589503f892bf2cff0dcc9bad78385308ef83b0a61d31"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use(const struct container *container)
{
	AUTO(container_free) struct container *copy = container_copy(container);
	AUTO(identity_free) struct identity identity = { 0 };

	if (!copy || copy->mounts.count != container->mounts.count || copy->knowledge != container->knowledge)
		abort();
	identity_take_container(&identity, copy);
	for (enum field_id id = FIELD_CONTAINER_ID; id <= FIELD_K8S_POD_LABELS; id++)
		identity_value(&identity, &(struct field_ref){ .id = id, .key = "/*" }, &identity.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct str input = { (const char *)data, size };
	json_auto_t *json = host_json_of(input);
	AUTO(container_free) struct container *recalled = memory_decode(json);
	AUTO(container_free) struct container *answered = container_new(ID);

	for (enum bundle_place place = PLACE_CRI; json && place <= PLACE_STORAGE; place++) {
		AUTO(container_free) struct container *described = container_new(ID);

		spec_describe(described, json, place, "/bundle");
		use(described);
	}
	if (recalled)
		use(recalled);
	answered->engine = ENGINE_CONTAINERD;
	answered->pod_sandbox_id = ID;
	cri_take_pod(answered, input);
	cri_take_container(answered, input);
	docker_take_container(answered, input);
	docker_take_pod(answered, input);
	podman_take_database(answered, input);
	use(answered);
	return 0;
}
