# libperfpin, and the examples, which see no more of it than its users do.
.PHONY: library examples install-library

SONAME := libperfpin.so.$(firstword $(subst ., ,$(VERSION)))
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

LIBRARY_PACKAGES := libbpf zlib
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARY_PACKAGES))
# Of the other folders, only what never prints and needs no other package.
LIBRARY_SYMBOLS := fold jit_copy jit_log jit_process jit_set kernel known_functions languages library \
	locations names problems runtime_stack symbolizer symtab_file wait_kinds
LIBRARY_OBJS := $(filter $(O)/src/reader/% $(O)/src/pmu/%,$(OBJS)) \
	$(patsubst %,$(O)/src/base/%.o,arena cgroups cpus dict files host mounts pair_map text) \
	$(patsubst %,$(O)/src/symbols/%.o,$(LIBRARY_SYMBOLS)) \
	$(O)/src/elf/symtab.o $(O)/src/query/health.o $(O)/lib/no_host_files.o
EXAMPLES := $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))

library: $(O)/libperfpin.a $(O)/$(SONAME)
examples: $(EXAMPLES)

# One object with the internal names made local, so that they cannot clash with a user's.
$(O)/libperfpin.a: $(LIBRARY_OBJS)
	$(call say,AR,$@)
	$(Q)$(CC) -r -nostdlib $^ -o $(@:.a=.o)
	$(Q)$(OBJCOPY) --localize-hidden $(@:.a=.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $(@:.a=.o)

$(O)/$(SONAME): $(LIBRARY_OBJS) lib/libperfpin.map
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--no-undefined-version \
		$(if $(findstring -fsanitize,$(CFLAGS)),,-Wl,--no-undefined) \
		-Wl,--version-script,lib/libperfpin.map $(LIBRARY_OBJS) $(LIBRARY_LIBS) -o $@

$(EXAMPLES): $(O)/%: %.c $(O)/libperfpin.a
	$(call say,CC,$@)
	$(Q)$(CC) $(WARNINGS) -Iinclude $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) -o $@

install-library: library
	$(Q)install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/perfpin include/perfpin/*.h
	$(Q)install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(O)/libperfpin.a $(O)/$(SONAME)
	$(Q)ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libperfpin.so
	$(Q)sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@PACKAGES@|$(LIBRARY_PACKAGES)|' lib/perfpin.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/perfpin.pc

-include $(O)/lib/no_host_files.d
