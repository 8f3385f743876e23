/* Takes what runtimes write into a description. All that is kept is a copy, in valid UTF-8. */
#pragma once

#include "base/json.h"
#include "event/container.h"

#include <jansson.h>

/* 0 if it is absent or does not fit. */
uint32_t number_at(const json_t *object, const char *key);
bool is_container_id(const char *text);

/* Leaves `*place` as it is if the text is NULL or empty. */
void keep_text(struct container *container, const char **place, const char *text);
void keep_label(struct container *container, label_list *labels, const char *key, const char *value);
void keep_labels(struct container *container, label_list *labels, json_t *object);
/* Only those that are addressed to picket. */
void keep_annotation(struct container *container, const char *key, const char *value);
/* Adds ":latest" to a name that has neither tag nor digest. */
void keep_image(struct container *container, const char *image);
/* From "ID", "sha256:ID" or "REPOSITORY@DIGEST". */
void keep_image_reference(struct container *container, const char *reference);
/* From the name of a runtime's program, shim or handler. */
void keep_runtime(struct container *container, const char *name);

/* What CRI-O and cri-dockerd call a pod's container: k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
struct kubelet_name {
	const char *container, *pod, *pod_namespace, *pod_uid;
};

/* False too if one of kubelet's labels in the object says otherwise. */
bool kubelet_name_parse(struct arena *arena, const char *text, const json_t *labels,
			struct kubelet_name *name);
void keep_kubelet_name(struct container *container, const struct kubelet_name *name);

#define LABEL_CONTAINER "io.kubernetes.container.name"
#define LABEL_POD "io.kubernetes.pod.name"
#define LABEL_NAMESPACE "io.kubernetes.pod.namespace"
#define LABEL_POD_UID "io.kubernetes.pod.uid"
/* No container of a pod can have this name, as it has capitals. */
#define PAUSE_NAME "POD"
