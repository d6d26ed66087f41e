# SPDX-License-Identifier: MIT
.PHONY: test-programs unit-tests fuzzers

# Every call in the source must be a frame on the stack.
PROGRAM_CFLAGS := -O1 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
	-fno-optimize-sibling-calls $(if $(filter arm64,$(BPF_ARCH)),-mbranch-protection=pac-ret+leaf)
SPINS := $(addprefix $(O)/tests/programs/spin_,a b cxx fixed)
# These compare perfpin's own code with an independent answer.
CHECKERS := $(addprefix $(O)/tests/programs/,filter_agrees inference_agrees rows_agree places)
# These make up monitors and archives for the benchmarks, and time BPF programs.
MAKERS := $(patsubst %.c,$(O)/%,$(filter-out %.bpf.c,$(wildcard tests/bench/*.c)))
PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/programs/*.c)) $(SPINS) \
	$(CHECKERS) $(MAKERS)
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/unit/*_test.c))
FUZZERS := $(patsubst %.c,$(O)/%,$(wildcard tests/fuzz/*_fuzz.c))

fuzzers: $(FUZZERS)
test-programs: $(PROGRAMS)
unit-tests: $(UNIT_TESTS)

define build-program
$(call say,CC,$@)
$(Q)$(CC) $(PERFPIN_CFLAGS) $(PROGRAM_CFLAGS) $< $(LDFLAGS) $(PROGRAM_FLAGS) -o $@
endef

$(O)/tests/programs/%: tests/programs/%.c tests/programs/program.h include/perfpin/abi.h
	$(build-program)
$(SPINS): tests/programs/spin.c tests/programs/program.h
	$(build-program)

$(O)/tests/programs/pins $(O)/tests/programs/with: PROGRAM_FLAGS = $(PERFPIN_LIBS)
$(O)/tests/programs/own_cycles $(O)/tests/programs/file_ids: $(O)/libperfpin.a
$(O)/tests/programs/own_cycles $(O)/tests/programs/file_ids: PROGRAM_FLAGS = $(O)/libperfpin.a $(LIBRARY_LIBS)
$(O)/tests/programs/consumer: $(O)/libperfpin.a
$(O)/tests/programs/consumer: PROGRAM_FLAGS = $(O)/libperfpin.a $(LIBRARY_LIBS) -liberty
$(O)/tests/programs/log_objects: PROGRAM_FLAGS = -shared
$(O)/tests/programs/dies: PROGRAM_FLAGS = -O2 -fomit-frame-pointer -momit-leaf-frame-pointer \
	-fno-reorder-blocks-and-partition
$(O)/tests/programs/node_addon: PROGRAM_FLAGS = -shared -fvisibility=default
$(O)/tests/programs/frames: PROGRAM_FLAGS = -O2 -fomit-frame-pointer -momit-leaf-frame-pointer -Wl,-z,lazy
$(O)/tests/programs/stuck: PROGRAM_FLAGS = -fomit-frame-pointer -momit-leaf-frame-pointer
$(O)/tests/programs/waiter: PROGRAM_FLAGS = -fomit-frame-pointer -momit-leaf-frame-pointer -pthread
$(O)/tests/programs/leaky: PROGRAM_FLAGS = -fomit-frame-pointer -momit-leaf-frame-pointer
$(O)/tests/programs/waiter: PROGRAM_FLAGS = -fomit-frame-pointer -momit-leaf-frame-pointer -pthread
$(O)/tests/programs/spin_a: PROGRAM_FLAGS = -DSYMBOL='"spin_a"'
$(O)/tests/programs/spin_b: PROGRAM_FLAGS = -DSYMBOL='"spin_b"'
$(O)/tests/programs/spin_cxx: PROGRAM_FLAGS = -DSYMBOL='"_ZN4shop4CartIiE3addEl"'
# This one has a fixed address and is stripped, so only .dynsym names its functions.
$(O)/tests/programs/spin_fixed: PROGRAM_FLAGS = -fvisibility=default -no-pie -rdynamic -s

# Without a JDK these are not built, and their tests are skipped.
JDK := $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))
test-programs: $(if $(JDK),$(addprefix $(O)/tests/programs/,demo.jar demo_native))
$(O)/tests/programs/demo.jar: $(wildcard tests/workloads/java/*.java)
	$(call say,JAVAC,$@)
	$(Q)javac --release 17 -encoding UTF-8 -d $(O)/tests/java $^ && jar -cf $@ -C $(O)/tests/java .
$(O)/tests/programs/demo_native: PROGRAM_FLAGS = -shared -I$(JDK)/include -I$(JDK)/include/linux
$(O)/tests/programs/demo_native: tests/workloads/java/native.c
	$(build-program)

skeletons: $(O)/skel/trial.skel.h
$(O)/tests/agree/filter_agrees.o: | $(O)/skel/trial.skel.h
$(O)/skel/trial.skel.h: $(O)/tests/agree/trial.bpf.o
	$(make-skeleton)
$(CHECKERS): $(O)/tests/programs/%: $(O)/tests/agree/%.o $(CORE_OBJS)
	$(link)

skeletons: $(O)/skel/stopwatch.skel.h
$(O)/tests/bench/stopwatch.o: $(O)/skel/stopwatch.skel.h
$(O)/skel/stopwatch.skel.h: $(O)/tests/bench/stopwatch.bpf.o
	$(make-skeleton)
$(MAKERS): %: %.o $(CORE_OBJS)
	$(link)

$(UNIT_TESTS): PERFPIN_LIBS += -lcmocka
$(UNIT_TESTS): %: %.o $(O)/tests/unit/fake_monitor.o $(CORE_OBJS)
	$(link)

$(FUZZERS): PERFPIN_LIBS += -fsanitize=fuzzer -Wl,--wrap=kernel_read_functions,--wrap=host_now_ns
$(O)/tests/fuzz/maps_fuzz: PERFPIN_LIBS += -Wl,--wrap=bpf_iter_create
$(O)/tests/fuzz/positions_fuzz: PERFPIN_LIBS += -Wl,--wrap=perfpin_reader_open
$(O)/tests/fuzz/sockets_fuzz: PERFPIN_LIBS += -Wl,--wrap=cgroup_of_process,--wrap=monitor_open,--wrap=worker_start
$(FUZZERS): %: %.o $(O)/tests/fuzz/fuzz.o $(O)/tests/unit/fake_monitor.o $(CORE_OBJS)
	$(link)

-include $(wildcard $(O)/tests/*/*.d)
