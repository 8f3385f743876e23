# Installing and packaging. docs/install.md describes the targets.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
ZSHDIR ?= $(DATADIR)/zsh/site-functions
DEB := $(BUILD)/picket_$(VERSION)_$(ARCH).deb
MAN_PAGES := picket.1 picket.yaml.5 picket-profile.5
UNITS := picket.service picket-guards@.service
# The daemon looks here, whatever the prefix.
ETC = $(DESTDIR)/etc/picket
DOC = $(DESTDIR)$(DATADIR)/doc/picket
BASH_COMPLETION = $(DESTDIR)$(DATADIR)/bash-completion/completions/picket
man_page = "$(DESTDIR)$(DATADIR)/man/man$(subst .,,$(suffix $(1)))/$(1)"

.PHONY: install uninstall deb installed-files test-completions test-packaging test-package test-arm64
installed-files: $(BUILD)/picket $(MAN_PAGES:%=$(BUILD)/man/%)

$(MAN_PAGES:%=$(BUILD)/man/%): $(BUILD)/man/%: $(BUILD)/picket $(wildcard deploy/man/* docs/*.md)
	@mkdir -p $(@D)
	deploy/man/write $* $(EMULATOR) $< >$@

install:
	@$(INSTALL)
	+@$(BUILD_AS_USER) installed-files
	install -D $(BUILD)/picket "$(DESTDIR)$(BINDIR)/picket"
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(BUILD)/man/$(page) $(call man_page,$(page)) &&) true
	for unit in $(UNITS); do sed 's|@BINDIR@|$(BINDIR)|' deploy/systemd/$$unit.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$$unit" || exit; done
	install -D -m 644 deploy/systemd/sysusers.conf "$(DESTDIR)$(SYSUSERSDIR)/picket.conf"
	install -D -m 644 deploy/completions/picket.bash "$(BASH_COMPLETION)"
	install -D -m 644 deploy/completions/_picket "$(DESTDIR)$(ZSHDIR)/_picket"
	install -D -m 644 -t "$(DOC)" README.md LICENSE
	install -D -m 644 -t "$(DOC)/docs" docs/*.md docs/*.png
	install -D -m 644 -t "$(DOC)/examples/systemd" deploy/systemd/example/*
	for file in $$(cd deploy && find siem -type f); do \
		install -D -m 644 deploy/$$file "$(DOC)/examples/$$file" || exit; done
	install -d "$(ETC)/config.d" "$(ETC)/rules.d"
	test -e "$(ETC)/picket.yaml" || install -m 644 deploy/systemd/picket.yaml "$(ETC)"
	test -e "$(ETC)/rules.d/local.yaml" || install -m 644 deploy/systemd/local.yaml "$(ETC)/rules.d"
ifeq ($(DESTDIR),)
	systemd-sysusers "$(SYSUSERSDIR)/picket.conf" || echo "For runs without sudo: groupadd --system picket"
endif

# Without the program, nothing could remove what it has pinned. A configuration that was changed stays.
uninstall:
ifeq ($(DESTDIR),)
	if [ -d /run/systemd/system ] && [ -e "$(UNITDIR)/picket.service" ]; then systemctl disable --now picket.service; fi
	if [ -x "$(BINDIR)/picket" ]; then "$(BINDIR)/picket" disarm; fi
endif
	rm -f "$(DESTDIR)$(BINDIR)/picket" $(foreach page,$(MAN_PAGES),$(call man_page,$(page))) \
		$(UNITS:%="$(DESTDIR)$(UNITDIR)/%") "$(BASH_COMPLETION)" "$(DESTDIR)$(ZSHDIR)/_picket" \
		"$(DESTDIR)$(SYSUSERSDIR)/picket.conf"
	rm -rf "$(DOC)"
	if cmp -s deploy/systemd/picket.yaml "$(ETC)/picket.yaml"; then rm "$(ETC)/picket.yaml"; fi
	if cmp -s deploy/systemd/local.yaml "$(ETC)/rules.d/local.yaml"; then rm "$(ETC)/rules.d/local.yaml"; fi
	if [ -d "$(ETC)" ]; then find "$(ETC)" -type d -empty -delete; fi

deb:
	@$(INSTALL) deb
	+@$(BUILD_AS_USER) $(DEB)
	@echo $(DEB)

$(DEB): $(BUILD)/picket $(MAN_PAGES:%=$(BUILD)/man/%) README.md LICENSE scripts/ship.mk \
		$(shell find deploy/completions deploy/debian deploy/siem deploy/systemd -type f)
	rm -rf $(BUILD)/deb
	+$(SUBMAKE) install DESTDIR=$(BUILD)/deb/debian/picket PREFIX=/usr UNITDIR=/lib/systemd/system \
		ZSHDIR=/usr/share/zsh/vendor-completions
	DEB_HOST_ARCH=$(ARCH) SYSROOT=$(SYSROOT) deploy/debian/build $(BUILD)/deb $(VERSION) $@ $(CC)

test-completions:
	@$(INSTALL) test
	+@$(BUILD_AS_USER) $(PICKET)
	@tests/package/completions $(PICKET)

test-packaging: test-completions
	@$(INSTALL) deb packaging
	+@$(BUILD_AS_USER) $(DEB)
	@tests/package/files $(DEB)

test-package: test-packaging
	@$(INSTALL) guest
	@tests/package/run $(DEB)

test-arm64:
ifeq ($(CROSS),)
	+@$(SUBMAKE) ARCH=arm64 BUILD=$(BUILD)-arm64 test-arm64
else
	@$(INSTALL) arm64-guest
	+@$(BUILD_AS_USER) $(PICKET)
	@tests/package/arm64 $(BUILD) $(SYSROOT) $(ARM64_KERNEL)
endif
