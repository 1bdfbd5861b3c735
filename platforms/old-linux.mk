# Linux on x86-64 with glibc 2.17. All but the C library is linked in.
override CC := $(OLD_LINUX_CC)
include platforms/compiled.mk
CROSS_LIBS := $(BOINC_LIBS) /usr/lib/x86_64-linux-gnu/libz.a -static-libgcc -ldl -lm -pthread
# The tests run it on the compiler's own C library.
OLD_LIBC = $(abspath $(dir $(shell $(CC) -print-file-name=libc.so.6)))
EMULATOR = $(OLD_LIBC)/ld-linux-x86-64.so.2 --library-path $(OLD_LIBC)
