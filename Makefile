# SPDX-License-Identifier: MIT
# make [O=DIR] [V=1] [CC=aarch64-linux-gnu-gcc] [all | install | check | test-programs | unit-tests | bench | clean]

VERSION := $(shell sed -n 's/.*PERFPIN_VERSION "\(.*\)"/\1/p' include/perfpin/perfpin.h)

O ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CLANG ?= clang
LLVM_STRIP ?= llvm-strip
# Debian installs bpftool outside a user's PATH. Ubuntu's is a wrapper that works only if the running
# kernel's tools are installed, but any kernel's bpftool can make the skeletons.
BPFTOOL ?= $(or $(shell for tool in bpftool /usr/sbin/bpftool $$(ls -rv /usr/lib/linux-tools/*/bpftool 2>/dev/null); do \
		$$tool version >/dev/null 2>&1 && echo $$tool && break; done), \
	$(error no bpftool works here; run 'sudo tools/install-deps', or set BPFTOOL))
PKG_CONFIG ?= pkg-config
PROTOC ?= protoc
CFLAGS ?= -O2 -g

Q := $(if $(filter 1,$(V)),,@)
say = $(if $(Q),@printf '  %-6s %s\n' $(1) $(2) && mkdir -p $(@D),@mkdir -p $(@D))

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
BPF_ARCH := $(patsubst x86_64,x86,$(patsubst aarch64,arm64,$(MACHINE)))

PACKAGES := jansson libbpf libdw libelf liblzma libzstd libmicrohttpd libprotobuf-c inih ncursesw zlib
# The callbacks in a table share one signature, and not all of them need every parameter.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter
PERFPIN_CFLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -fPIC -fvisibility=hidden \
	-Iinclude -Isrc -I. -isystem $(O)/skel $(shell $(PKG_CONFIG) --cflags $(PACKAGES))
PERFPIN_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty
# Zydis decodes x86-64 code that has no CFI. It has no pkg-config file in Debian 12.
PERFPIN_LIBS += $(if $(filter x86,$(BPF_ARCH)),-lZydis)
# Callbacks and entry points have their signatures fixed by the kernel.
BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -ffreestanding -fno-strict-aliasing \
	-Wall -Wextra -Wno-unused-parameter \
	-D__TARGET_ARCH_$(BPF_ARCH) -Ibpf -Iinclude -Ivmlinux \
	$(shell $(PKG_CONFIG) --cflags libbpf)

BPF_OBJS := $(patsubst %.c,$(O)/%.o,$(wildcard bpf/*.bpf.c))
SKELETONS := $(patsubst $(O)/bpf/%.bpf.o,$(O)/skel/%.skel.h,$(BPF_OBJS))
SCHEMAS := $(wildcard src/*/*.proto)
SCHEMA_HEADERS := $(patsubst %.proto,$(O)/skel/%.pb-c.h,$(notdir $(SCHEMAS)))
OBJS := $(patsubst %.c,$(O)/%.o,$(wildcard src/*/*.c)) $(SCHEMA_HEADERS:.h=.o)
CLI_OBJS := $(filter $(O)/src/cli/%,$(OBJS))
CORE_OBJS := $(filter-out $(CLI_OBJS),$(OBJS))

.PHONY: all bench clean skeletons print-%
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/perfpin library examples

define compile
$(call say,CC,$@)
$(Q)$(CC) $(PERFPIN_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@
endef

define link
$(call say,LINK,$@)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(PERFPIN_LIBS) -o $@
endef

define make-skeleton
$(call say,SKEL,$@)
$(Q)$(BPFTOOL) gen skeleton $< name $(@F:.skel.h=_bpf) >$@
endef

$(O)/perfpin: $(OBJS)
	$(link)

$(O)/%.o: %.c
	$(compile)

$(filter $(O)/src/features/% $(O)/src/loader/%,$(OBJS)): | $(SKELETONS)
$(O)/src/features/kernel_types.o: $(O)/skel/type_names.h
$(O)/src/formats/svg.o: $(wildcard src/formats/*.js src/formats/*.css)
$(O)/src/formats/html.o: $(wildcard src/formats/view/*)
$(O)/src/serve/routes.o: $(wildcard src/serve/view/*)

$(filter $(O)/src/formats/% $(O)/src/push/%,$(OBJS)) $(O)/tests/unit/export_test.o: | $(SCHEMA_HEADERS)

vpath %.proto $(sort $(dir $(SCHEMAS)))
$(O)/skel/%.pb-c.c $(O)/skel/%.pb-c.h: %.proto
	$(call say,PROTO,$@)
	$(Q)$(PROTOC) --proto_path=$(<D) --c_out=$(@D) $<

$(O)/skel/%.o: $(O)/skel/%.c
	$(compile)

$(O)/%.bpf.o: %.bpf.c
	$(call say,BPF,$@)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(EXTRA_BPF_CFLAGS) -MMD -MP -c $< -o $@
	$(Q)$(LLVM_STRIP) --strip-debug $@

$(O)/skel/%.skel.h: $(O)/bpf/%.bpf.o
	$(make-skeleton)

# The names of all types in the BPF objects, as strings. Those of the kernel are among them.
$(O)/skel/type_names.h: $(BPF_OBJS)
	$(call say,TYPES,$@)
	$(Q)for object in $^; do $(BPFTOOL) btf dump file $$object || exit; done >$@.dump
	$(Q)sed -nE "s/^[^ ]* (STRUCT|UNION|ENUM|ENUM64|TYPEDEF) '([^']*)'.*/\"\2\",/p" $@.dump | sort -u >$@
	$(Q)rm $@.dump

skeletons: $(SKELETONS) $(SCHEMA_HEADERS) $(O)/skel/type_names.h

include lib/build.mk
include packaging/build.mk
-include tests/build.mk
-include tests/check.mk

bench: all test-programs
	$(Q)O=$(O) tools/bench

clean:
	$(Q)rm -rf $(O)

# Lets scripts use the same flags.
print-%:
	@echo '$($*)'

-include $(OBJS:.o=.d) $(BPF_OBJS:.o=.d)
