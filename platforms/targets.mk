# The builds for other platforms; docs/platforms.md describes them. Each installs and unpacks what
# it needs, and then runs the Makefile again with CROSS naming a file of this folder.
.PHONY: windows arm64 old-linux test-platforms test-platforms-long lint-platforms

# What the builder names is remembered, so `make dist` and the tests build the same again.
WINDOWS_BOINC ?= $(file <$(BUILD)/windows/boinc.choice)
OLD_LINUX_BOINC ?= $(file <$(BUILD)/old-linux/boinc.choice)
OLD_LINUX_CC ?= $(file <$(BUILD)/old-linux/compiler.choice)
remember = mkdir -p $(BUILD)/$@ && echo '$(2)' >$(BUILD)/$@/$(1).choice

CROSS_GOALS ?= all slim
cross = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS)) CROSS=$(1) \
	BUILD=$(BUILD)/$(1)
SOURCE_PACKAGES := fftw3 gsl libxml2 cfitsio erfa jansson libpng1.6
ARM64_PACKAGES := libfftw3-dev libgsl-dev libxml2-dev zlib1g-dev libcfitsio-dev liberfa-dev \
	libjansson-dev libpng-dev libboinc-app-dev
# Unless the folder already holds these packages.
download = [ "$$(cat $(2)/.packages 2>/dev/null)" = '$(3)' ] || \
	{ platforms/download.sh $(1) $(2) $(3) && echo '$(3)' >$(2)/.packages; }

# The argument is the name of the variable with BOINC's prefix.
define build_with_libraries
@[ -z '$($(1))' ] || [ -f '$($(1))/lib/libboinc_api.a' ] || \
	{ echo '$(1): $($(1))/lib/libboinc_api.a is not there.' >&2; exit 1; }
@./build.sh setup-$@
@$(call remember,boinc,$(abspath $($(1))))
@$(call download,source,$(BUILD)/$@/sources,$(SOURCE_PACKAGES))
+@$(MAKE) $(call cross,$@) SOURCE=$(BUILD)/$@/sources libraries
+@$(MAKE) $(call cross,$@) BOINC_PREFIX=$(abspath $($(1))) $(CROSS_GOALS)
@[ -n '$($(1))' ] || echo 'The program in $(BUILD)/$@ is for use by hand, without BOINC.' \
	'$(1)=PREFIX names its libraries; see docs/platforms.md.'
endef

windows: ## Build build/windows/periastron.exe; WINDOWS_BOINC=PREFIX adds BOINC
	$(call build_with_libraries,WINDOWS_BOINC)

old-linux: export OLD_LINUX_CC := $(OLD_LINUX_CC)
old-linux: ## Build build/old-linux/periastron for glibc 2.17 with OLD_LINUX_CC and OLD_LINUX_BOINC
	@[ -n '$(OLD_LINUX_CC)' ] || { echo 'OLD_LINUX_CC must name a GCC, 12 or later, that builds' \
		'for glibc 2.17. docs/platforms.md says where to get one.' >&2; exit 1; }
	@$(call remember,compiler,$(OLD_LINUX_CC))
	$(call build_with_libraries,OLD_LINUX_BOINC)
	@# conda-forge's compiler names its own folder, where no other machine should look for libraries.
	@find $(BUILD)/$@ -name emulated -prune -o -name periastron -exec patchelf --remove-rpath {} ';'

arm64: ## Build build/arm64/periastron
	@./build.sh setup-arm64
	@$(call download,arm64,$(BUILD)/arm64/root,$(ARM64_PACKAGES))
	+@$(MAKE) $(call cross,arm64) $(CROSS_GOALS)

# ---- Testing ----

# A script that runs one of a build's programs here. Each CROSS file says how, in EMULATOR.
ifdef EMULATOR
$(BUILD)/emulated/%: $(BUILD)/%$(EXE)
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec %s %s "$$@"\n' '$(EMULATOR)' "'$(abspath $<)'" >$@
	@chmod +x $@
endif

# The arguments are the programs to run for each platform, and then pytest's marks.
emulated = CROSS_GOALS='$(addprefix $(BUILD)/$(1)/emulated/,$(2))'
define test_platforms
@./build.sh setup-emulators
+@$(MAKE) windows $(call emulated,windows,periastron slim/periastron)
+@$(MAKE) arm64 $(call emulated,arm64,$(1))
+@$(if $(OLD_LINUX_CC),$(MAKE) old-linux $(call emulated,old-linux,periastron slim/periastron))
@platforms/with_wine.sh $(BUILD)/windows/wine env PERIASTRON_PLATFORMS=1 \
	$(call PYTEST,$(BUILD),$(2)) tests/platforms
endef

test-platforms: all $(SHIMS) ## Build for Windows and arm64, and test under Wine and qemu
	$(call test_platforms,slim/periastron,'not long')

test-platforms-long: all slim $(SHIMS)
	$(call test_platforms,slim/periastron unit_tests,long)

$(OF_WINDOWS:%=$(BUILD)/tidy/%.ok): TIDY_TARGET := --target=x86_64-w64-mingw32
$(OF_ARM64:%=$(BUILD)/tidy/%.ok): TIDY_TARGET := --target=aarch64-linux-gnu
lint-platforms: ## Run clang-tidy on the files that are only for Windows or arm64
	@./build.sh setup-windows && ./build.sh setup-arm64
	+@$(MAKE) $(patsubst %,$(BUILD)/tidy/%.ok,$(OF_WINDOWS) $(OF_ARM64))
