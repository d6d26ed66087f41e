# SPDX-License-Identifier: MIT
# make install [PREFIX=/usr/local] [DESTDIR=DIR]
.PHONY: install install-tool install-services install-manual

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/perfpin
SYSTEMDDIR ?= $(PREFIX)/lib/systemd
UDEVDIR ?= $(PREFIX)/lib/udev
SCDOC ?= scdoc

MANUALS := $(patsubst %.scd,$(O)/%,$(wildcard packaging/man/*.scd))
UNITS := $(addprefix packaging/systemd/,run-perfpin.mount perfpin.target perfpin-sync.timer)
PRIVILEGED_SERVICES := $(addprefix packaging/systemd/,perfpin@.service perfpin-sync.service perfpin-agent.service)
READER_SERVICES := $(addprefix packaging/systemd/,perfpin-serve.service perfpin-push.service)

all: $(MANUALS)

$(MANUALS): $(O)/%: %.scd
	$(call say,MAN,$@)
	$(Q)$(SCDOC) <$< >$@

# $(call install-text,MODE,SOURCES,TARGET): joined, and with the directories filled in.
define install-text
$(Q)sed 's|@BINDIR@|$(BINDIR)|; s|@SYSTEMDDIR@|$(SYSTEMDDIR)|' $(2) | install -D -m $(1) /dev/stdin $(DESTDIR)$(3)

endef
install-service = $(call install-text,644,$(1) packaging/systemd/hardening.conf $(2),$(SYSTEMDDIR)/system/$(notdir $(1)))

install: install-tool install-library install-services install-manual

install-tool: $(O)/perfpin
	$(Q)install -D -m 755 $< $(DESTDIR)$(BINDIR)/perfpin
	$(Q)install -D -m 644 packaging/perfpin.bash $(DESTDIR)$(DATADIR)/bash-completion/completions/perfpin

install-services:
	$(Q)install -D -m 644 -t $(DESTDIR)$(SYSTEMDDIR)/system $(UNITS)
	$(foreach service,$(PRIVILEGED_SERVICES),$(call install-service,$(service),packaging/systemd/privileged.conf))
	$(foreach service,$(READER_SERVICES),$(call install-service,$(service),packaging/systemd/reader.conf))
	$(call install-text,755,packaging/systemd/perfpin-generator,$(SYSTEMDDIR)/system-generators/perfpin)
	$(Q)install -D -m 755 packaging/systemd/perfpin-resume $(DESTDIR)$(SYSTEMDDIR)/system-sleep/perfpin
	$(Q)install -D -m 644 -t $(DESTDIR)$(UDEVDIR)/rules.d packaging/90-perfpin.rules
	$(Q)install -D -m 644 packaging/perfpin.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/perfpin.conf

install-manual: $(MANUALS)
	$(Q)for page in $^; do install -D -m 644 -t $(DESTDIR)$(DATADIR)/man/man$${page##*.} $$page || exit; done
	$(Q)install -D -m 644 -t $(DESTDIR)$(DOCDIR) docs/*.md docs/*.png
	$(Q)for page in $(wildcard docs/guides/*.md); do install -D -m 644 -t $(DESTDIR)$(DOCDIR)/guides $$page || exit; done
	$(Q)install -D -m 644 -t $(DESTDIR)$(DOCDIR)/examples packaging/examples/* examples/*.c examples/*.py
