# Linux on x86-64 with glibc 2.17. All but the C library is linked in.
override CC := $(OLD_LINUX_CC)
include platforms/compiled.mk
CROSS_LIBS := $(BOINC_LIBS) /usr/lib/x86_64-linux-gnu/libz.a -static-libgcc -ldl -lm -pthread

# The tests run a copy on the compiler's own C library, whose loader cannot start it from a script.
OLD_LIBC = $(abspath $(dir $(shell $(CC) -print-file-name=libc.so.6)))
$(BUILD)/emulated/%: $(BUILD)/%
	@mkdir -p $(@D)
	@patchelf --set-interpreter $(OLD_LIBC)/ld-linux-x86-64.so.2 --output $@ $<
	@patchelf --force-rpath --set-rpath $(OLD_LIBC) $@
	@chmod +x $@
