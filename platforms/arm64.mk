# Linux on arm64, against Debian's packages, BOINC's among them, which are unpacked in the build.
override CC := aarch64-linux-gnu-gcc
override AR := aarch64-linux-gnu-ar
ROOT := $(abspath $(BUILD)/root)
FOLDERS := $(ROOT)/usr/lib/aarch64-linux-gnu:$(ROOT)/lib/aarch64-linux-gnu
CROSS_FLAGS := $(addprefix -idirafter ,$(addprefix $(ROOT)/usr/include,/ /libxml2 /aarch64-linux-gnu) \
	/usr/include)
override LDFLAGS += --sysroot=$(ROOT) -L$(ROOT)/usr/lib/aarch64-linux-gnu -Wl,-rpath-link,$(FOLDERS)
# As a Raspberry Pi 3, so that any later instruction fails.
EMULATOR := qemu-aarch64 -cpu cortex-a53 $(ROOT)/lib/ld-linux-aarch64.so.1 --library-path $(FOLDERS)
