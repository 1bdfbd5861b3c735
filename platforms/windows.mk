# Windows on x86-64, through MinGW-w64. Everything is linked in, so the program is one file.
TOOLS := x86_64-w64-mingw32-
override CC := $(TOOLS)gcc-posix
override AR := $(TOOLS)ar
OS_FOLDER := windows
EXE := .exe
EMULATOR := wine
# Windows aligns the stack to 16 bytes, and GCC puts wider vectors there as if they were aligned.
TARGET_ARCH := -Wa,-muse-unaligned-vector-move
include platforms/compiled.mk
# These warnings are about the branches of isnan() not taken, and a long no wider than an int.
CROSS_FLAGS += -include os/windows/gnu_functions.h -D__USE_MINGW_ANSI_STDIO=1 \
	-Wno-float-conversion -Wno-sign-conversion
CROSS_INPUTS += $(BUILD)/manifest.o
# Threads get as much stack as on Linux. Without a time stamp, the same source gives the same file.
CROSS_LIBS := $(BOINC_LIBS) -lz -lpsapi -pthread -static -Wl,--stack,8388608,--no-insert-timestamp

# Resource 1 of type 24 is the one that Windows reads at the start.
$(BUILD)/manifest.o: platforms/windows.manifest
	@mkdir -p $(@D)
	@echo '1 24 "$<"' | $(TOOLS)windres --preprocessor=cat -J rc -o $@
