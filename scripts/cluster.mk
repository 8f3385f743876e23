# The image, the plain manifests, and the test on a cluster.
IMAGE ?= localhost/picket:$(VERSION)
IMAGE_ARCHIVE := $(BUILD)/picket-image.tar
KUBERNETES_PARTS := kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3
HELM_PART := kubernetes-helm=4.2.0
# Beside the receivers, where `make` does not look for dependency files.
CLUSTER_TOOLS := $(abspath $(BUILD))/receivers
CLUSTER_PATH = $(subst $() ,,$(foreach part,$(KUBERNETES_PARTS) $(HELM_PART),\
	$(CLUSTER_TOOLS)/$(firstword $(subst =, ,$(part)))/bin:))$$PATH
CLUSTER_SECONDS ?= 3600
# Emulation is slow at string instructions, at signals between CPUs, and at any clock but the TSC.
CLUSTER_KERNEL := clearcpuid=erms nr_cpus=1 tsc=reliable

.PHONY: image manifests test-chart test-cluster

image:
	@$(INSTALL) image
	+@$(BUILD_AS_USER) $(PICKET)
	@scripts/as-user rm -rf $(BUILD)/image
	@scripts/as-user deploy/image/root $(BUILD)/image $(PICKET)
	@scripts/as-user deploy/image/pack $(BUILD)/image $(IMAGE) $(IMAGE_ARCHIVE) /usr/bin/picket daemon
	@echo '$(IMAGE_ARCHIVE) holds $(IMAGE)'

manifests:
	@scripts/as-user scripts/packages receivers $(CLUSTER_TOOLS) $(HELM_PART)
	@PATH="$(CLUSTER_PATH)" deploy/helm/render deploy/kubernetes

test-chart:
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(PICKET)
	@scripts/as-user scripts/packages receivers $(CLUSTER_TOOLS) $(HELM_PART)
	@PATH="$(CLUSTER_PATH)" tests/cluster/chart.py $(PICKET)

$(BUILD)/tests/cluster/pause: tests/cluster/pause.c
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) -O2 -static -s -o $@ $<

test-cluster: override IMAGE := localhost/picket:$(VERSION)
test-cluster: image test-chart
	@$(INSTALL) guest cluster
	+@$(BUILD_AS_USER) $(BUILD)/tests/cluster/pause
	@scripts/as-user scripts/packages receivers $(CLUSTER_TOOLS) $(KUBERNETES_PARTS)
	@scripts/as-user tests/cluster/prepare $(BUILD)/cluster $(BUILD)/tests/cluster/pause
	@tests/guest/run --systemd --memory 6G --append '$(CLUSTER_KERNEL)' --keep $(PICKET_BUILD) \
		--timeout $(CLUSTER_SECONDS) 6.1 -- PATH="$(CLUSTER_PATH):/usr/sbin" \
		tests/cluster/scenes.py $(abspath $(BUILD)/cluster $(IMAGE_ARCHIVE))
