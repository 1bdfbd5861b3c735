# `make help` lists the targets. Sources are found by name, so a new file needs no line here.
VERSION := 1.0.0
BUILD ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# The distribution's Python, which sees the packages that build.sh installs.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

.DEFAULT_GOAL := all
OS_FOLDER := posix
HAS_BOINC := yes
EXE :=
# A build for another platform names its file here; see platforms/targets.mk.
CROSS :=
include $(CROSS:%=platforms/%.mk)

REVISION := $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
PROCESSOR := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# The astronomer's folders, which the volunteer's slim build leaves out.
ASTRONOMY := $(foreach folder,telescope clean dedisperse bank sift fold simulate survey report \
	timing archive slow pointing library cli/astronomy cli/manual,src/$(folder)/%)
FOREIGN := $(if $(filter x86_64,$(PROCESSOR)),,%_avx2.c %_avx512.c) \
	$(if $(filter aarch64,$(PROCESSOR)),,%_neon.c) \
	$(filter-out src/os/$(OS_FOLDER)/%,src/os/posix/% src/os/windows/%) \
	$(if $(HAS_BOINC),%/without_boinc.c,$(filter-out %/without_boinc.c,$(wildcard src/cli/boinc/*)))
SOURCES := $(filter-out $(FOREIGN),$(sort $(wildcard src/*/*.c src/*/*/*.c src/*/*/*.cpp)))
SLIM_SOURCES := $(filter-out $(ASTRONOMY),$(SOURCES))
# Text that is compiled in: kernels/power.cl becomes `const char embedded_power_cl[]`.
EMBEDDED := $(wildcard kernels/*.cl src/*/*.css src/*/*.js)
BEAM_KERNELS := $(addprefix kernels/,beam_% clean.cl dedisperse.cl fold.cl)
SLIM_KERNELS := $(filter-out $(BEAM_KERNELS),$(filter kernels/%,$(EMBEDDED)))
UNIT_SOURCES := $(filter-out $(FOREIGN) tests/fuzz/% tests/shims/% tests/platforms/%,\
	$(wildcard tests/*/*.c tests/*/*/*.c))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
commands = $(patsubst %_command.c,X(%),$(notdir $(filter %_command.c,$(1))))

# The resampler's roundings are part of the search's definition, so nothing may be fused unasked.
# Symbols are hidden because CFITSIO has functions named like some of ours. The program and the
# shared library are made of the same objects.
LANGUAGE := -ffp-contract=off -fno-math-errno -fvisibility=hidden -fPIC -pthread
WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(if $(WERROR),-Werror)
INCLUDES := -Isrc -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCL_TARGET_OPENCL_VERSION=120 \
	$(or $(CROSS_FLAGS),$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I libxml-2.0)))
AVX2 := -mavx2 -mfma -mf16c
AVX512 := $(AVX2) -mavx512f -mavx512bw -mavx512dq -mavx512vl
file_flags = $(INCLUDES) $(LANGUAGE) $(WARNINGS) \
	$(if $(filter %.cpp,$(1)),-std=c++17,-std=c11) \
	$(if $(filter %_avx2.c,$(1)),$(AVX2)) $(if $(filter %_avx512.c,$(1)),$(AVX512)) \
	$(if $(filter tests/%,$(1)),-Itests/helpers) \
	$(if $(filter src/cli/main.c,$(1)),'-DEACH_COMMAND(X)=$(call commands,$(or $(2),$(SOURCES)))') \
	$(if $(filter src/base/version.c,$(1)),\
		'-DPERIASTRON_VERSION="$(VERSION)"' '-DPERIASTRON_REVISION="$(REVISION)"')
SLIM_LIBS := $(or $(CROSS_LIBS),-lfftw3_threads -lfftw3f_threads -lfftw3 -lfftw3f -lgsl -lgslcblas -lxml2 -lz \
	$(if $(HAS_BOINC),-lboinc_api -lboinc -lstdc++) -ldl -lm -pthread)
LIBS := -lcfitsio -lerfa -ljansson -lpng $(SLIM_LIBS)
LIBS := $(or $(CROSS_LIBS),$(LIBS))
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^

.PHONY: all library slim test test-programs test-integration test-long test-sanitized sanitized lint format-check format \
	tidy bench soak fuzz dist install clean help FORCE
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/periastron$(EXE) $(if $(CROSS),,library) ## Build build/periastron and the library
library: $(BUILD)/libperiastron.so ## Build build/libperiastron.so
slim: $(BUILD)/slim/periastron$(EXE) ## Build the volunteer's program, without the astronomer's tools

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile platforms/targets.mk packaging/*.mk | expand -t 16

# ---- Building ----

$(BUILD)/obj/%.c.o: %.c $(BUILD)/language.stamp
	@mkdir -p $(@D)
	$(CC) $(strip $(call file_flags,$<)) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CC) $(strip $(call file_flags,$<)) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(call objects,$(EMBEDDED)): $(BUILD)/obj/%.o: %
	@mkdir -p $(@D)
	@{ echo 'const char embedded_$(subst .,_,$(<F))[] = {'; \
	  od -An -v -tx1 $< | sed "s/ \(..\)/'\\\\x\1',/g"; echo '0};'; } | $(CC) -x c -c - -o $@

# Each is rewritten only when its text changes, so what depends on it is rebuilt only then.
$(BUILD)/revision.stamp: STAMP = $(VERSION) $(REVISION)
$(BUILD)/language.stamp: STAMP = $(LANGUAGE)
$(BUILD)/sources.stamp: STAMP = $(SOURCES)
$(BUILD)/%.stamp: FORCE
	@mkdir -p $(@D)
	@echo '$(STAMP)' | cmp -s - $@ || echo '$(STAMP)' >$@
$(call objects,src/base/version.c): $(BUILD)/revision.stamp
$(call objects,src/cli/main.c) $(BUILD)/slim/src/cli/main.c.o: $(BUILD)/sources.stamp

LIBRARY := $(BUILD)/libperiastron.a
$(LIBRARY): $(call objects,$(filter-out src/cli/main.c,$(SOURCES)) $(EMBEDDED)) $(BUILD)/sources.stamp
	@rm -f $@
	@$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/periastron$(EXE): $(call objects,src/cli/main.c) $(LIBRARY) $(CROSS_INPUTS)
	$(LINK) $(LIBS)

# It takes from the archive only what src/library needs, and so nothing of the commands or BOINC.
SONAME := libperiastron.so.1
$(BUILD)/$(SONAME): $(call objects,src/library/periastron.c) $(LIBRARY) src/library/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter-out %.map,$^) \
		-Wl,--as-needed,-soname,$(SONAME),-z,nodelete,--version-script=$(filter %.map,$^) \
		$(LIBS)
$(BUILD)/libperiastron.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

# Only src/cli differs in the slim build.
$(BUILD)/slim/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(strip $(call file_flags,$<,$(SLIM_SOURCES))) -DPERIASTRON_SLIM $(CPPFLAGS) $(CFLAGS) \
		-MMD -MP -c $< -o $@
SLIM_OWN := $(filter src/cli/%.c,$(SLIM_SOURCES))
$(BUILD)/slim/periastron$(EXE): $(SLIM_OWN:%=$(BUILD)/slim/%.o) \
		$(call objects,$(filter-out $(SLIM_OWN),$(SLIM_SOURCES)) $(SLIM_KERNELS)) $(CROSS_INPUTS)
	@$(LINK) $(SLIM_LIBS)

install: all ## Install the program and the library under PREFIX (/usr/local) and LIBDIR
	install -D -m 755 $(BUILD)/periastron "$(DESTDIR)$(PREFIX)/bin/periastron"
	install -D -m 644 include/periastron.h "$(DESTDIR)$(PREFIX)/include/periastron.h"
	install -D -m 644 $(BUILD)/$(SONAME) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libperiastron.so"
	printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR:$(PREFIX)/%=$${prefix}/%)' \
		'includedir=$${prefix}/include' '' 'Name: Periastron' \
		'Description: A search for radio pulsars' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lperiastron' | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/periastron.pc"

# Each other platform that was built is brought up to date, and shipped too.
BUILT := $(patsubst $(BUILD)/%/sources.stamp,%,$(wildcard $(foreach platform,windows old-linux arm64,\
	$(BUILD)/$(platform)/sources.stamp)))
dist: slim ## Build the BOINC app version folders in build/dist; DIST_FLAGS=--help for choices
	+@$(foreach platform,$(BUILT),$(MAKE) $(platform) CROSS_GOALS=slim &&) true
	$(PYTHON) boinc/make_dist.py --program $(BUILD)/slim/periastron --output $(BUILD)/dist \
		$(foreach platform,$(BUILT),--$(platform) $(BUILD)/$(platform)) $(DIST_FLAGS)

clean: ## Remove everything that was built
	rm -rf $(BUILD)

# ---- Testing ----

$(BUILD)/unit_tests$(EXE): $(call objects,$(UNIT_SOURCES)) $(LIBRARY) $(CROSS_INPUTS)
	@$(LINK) $(LIBS)

# Libraries that tests load into the program or the BOINC client, so never sanitized themselves.
SHIMS := $(patsubst tests/shims/%.c,$(BUILD)/shims/%.so,$(wildcard tests/shims/*.c))
$(BUILD)/shims/%.so: tests/shims/%.c
	@mkdir -p $(@D)
	$(CC) $(strip $(call file_flags,$<)) -O1 -g -fvisibility=default -fPIC -shared -MMD -MP $< -o $@ -ldl

test-programs: all $(BUILD)/unit_tests $(SHIMS)

PYTEST = PERIASTRON_BUILD=$(1) $(PYTHON) -m pytest -n $(JOBS) $(PYTEST_FLAGS) -m $(2)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# These wait for other programs, or for a driver to compile.
INTEGRATION := tests/releases tests/boinc tests/opencl/test_other_gpus.py \
	tests/faults/test_beam_faults.py tests/faults/test_device_doubles.py

test: test-programs slim ## Run the quick tests
	@$(call PYTEST,$(BUILD),'not long and not package') $(INTEGRATION:%=--ignore %)

test-integration: test-programs slim ## Test with BOINC, past releases, and other or failing drivers
	@$(call PYTEST,$(BUILD),'not long') $(INTEGRATION)

# Built by clang, so the tests that compare rows between builds also compare compilers.
sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CC=clang CFLAGS='-O1 -gline-tables-only $(SANITIZE)' test-programs

test-sanitized: all slim sanitized ## Run the quick tests under ASan and UBSan
	@$(call PYTEST,$(BUILD)/sanitized,'not long and not package and not unsanitized')

test-long: test-programs slim ## Run the slow tests
	@$(call PYTEST,$(BUILD),long) --ignore tests/cluster; status=$$?; \
		$(MAKE) test-cluster || status=1; $(MAKE) test-platforms-long && exit $$status

soak: test-programs ## Kill 1,000 searches, and damage a checkpoint at every offset
	@PERIASTRON_SOAK=full $(call PYTEST,$(BUILD),'not long') -rP tests/faults/test_soak.py

FUZZ_SECONDS ?= 30
FUZZERS := $(patsubst tests/fuzz/%.c,fuzzers/%,$(wildcard tests/fuzz/fuzz_*.c))
$(BUILD)/fuzzers/%: $(call objects,tests/fuzz/%.c) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $(LIBS)

fuzz: ## Run libFuzzer on each parser for FUZZ_SECONDS
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZERS:%=$(BUILD)/fuzz/%)
	$(PYTHON) tests/fuzz/run_fuzzers.py --seconds $(FUZZ_SECONDS) $(FUZZERS:%=$(BUILD)/fuzz/%)

# ---- Benchmarks ----

# Each bench/bench_NAME.c is a program; the other C files there serve them all.
BENCHES := $(patsubst bench/%.c,$(BUILD)/bench/%,$(wildcard bench/bench_*.c))
$(BUILD)/bench/%: $(call objects,bench/%.c $(filter-out bench/bench_%,$(wildcard bench/*.c))) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) $(LIBS)

bench-programs: all $(BENCHES)

bench: bench-programs ## Measure speed and memory beside the yardsticks; BENCH_FLAGS=--help for parts
	$(PYTHON) bench/run.py --build $(BUILD) $(BENCH_FLAGS)

# ---- Style ----

C_FILES := $(shell find src tests bench -name '*.c' -o -name '*.cpp')
FORMATTED := $(C_FILES) $(shell find include src tests bench kernels -name '*.h' -o -name '*.cl' -o -name '*.cu')

format: ## Format the C and OpenCL code
	@clang-format -i $(FORMATTED)

format-check:
	@clang-format --dry-run --Werror $(FORMATTED)

# The analyser's own default of 225000 states a function takes five times as long.
TIDY_NODES ?= 25000
$(BUILD)/tidy/%.ok: % .clang-tidy $(wildcard include/*.h src/*/*.h src/*/*/*.h)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(call file_flags,$<) $(TIDY_TARGET) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@
# The files of other platforms are checked by `make lint-platforms`, which has their headers.
OF_WINDOWS := $(filter src/os/windows/% tests/platforms/%,$(C_FILES))
OF_ARM64 := $(filter %_neon.c,$(C_FILES))
tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out $(OF_WINDOWS) $(OF_ARM64),$(C_FILES)))

lint: format-check tidy ## Run clang-format, clang-tidy, ruff and mypy
	ruff check .
	ruff format --check .
	mypy python/periastron $(wildcard python/*.py packaging/wheel/*.py boinc/*.py bench/*.py workflow/*.py)

include platforms/targets.mk $(wildcard packaging/*.mk)
-include $(shell find $(BUILD)/obj $(BUILD)/slim $(BUILD)/shims -name '*.d' 2>/dev/null)
