# For a platform whose libraries are compiled by libraries.mk, and whose BOINC is in BOINC_PREFIX.
HAS_BOINC := $(BOINC_PREFIX)
CROSS_FLAGS := -isystem $(BUILD)/libraries/include -DLIBXML_STATIC $(TARGET_ARCH) \
	$(BOINC_PREFIX:%=-isystem %/include)
CROSS_INPUTS := $(BUILD)/libraries/lib/libcompiled.a
BOINC_LIBS := $(if $(HAS_BOINC),$(BOINC_PREFIX)/lib/libboinc_api.a $(BOINC_PREFIX)/lib/libboinc.a \
	-l:libstdc++.a)

.PHONY: libraries
libraries:
	@$(MAKE) -f platforms/libraries.mk PREFIX=$(BUILD)/libraries CC='$(CC)' AR='$(AR)' \
		TARGET_ARCH='$(TARGET_ARCH)'
