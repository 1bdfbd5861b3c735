# Compiles the libraries that Debian has no ready copy of for Windows or old Linux, from the source
# in SOURCE, into PREFIX/lib/libcompiled.a and PREFIX/include. Their own configure scripts would
# take longer than the compiling does, and both systems are x86-64 under GCC, so the answers are here.
OBJECTS := $(PREFIX)/obj
INCLUDE := $(PREFIX)/include
IS_WINDOWS := $(findstring mingw,$(shell $(CC) -dumpmachine))
COMMON_FLAGS := -std=gnu11 -w -pipe -ffp-contract=off -D_FILE_OFFSET_BITS=64 $(TARGET_ARCH)
have = $(patsubst %,-DHAVE_%=1,$(1))
files = $(patsubst $(SOURCE)/$(1)/%,%,$(wildcard $(addprefix $(SOURCE)/$(1)/,$(2))))

.DELETE_ON_ERROR:
all: $(PREFIX)/lib/libcompiled.a

# ---- FFTW, in both precisions, with AVX where the processor has it ----

FFTW_FILES := $(filter-out threads/openmp.c,$(call files,fftw3,$(addsuffix /*.c,api kernel threads \
	simd-support reodft dft dft/scalar dft/scalar/codelets dft/simd/avx rdft rdft/scalar \
	rdft/scalar/r2cb rdft/scalar/r2cf rdft/scalar/r2r rdft/simd/avx)))
# Its generated code is already in its best order, so -O2 would only take longer.
FFTW_FLAGS = -O1 $(if $(findstring /avx/,$<),-mavx -include $(OBJECTS)/avx.h) \
	-DDISABLE_FORTRAN -DFFTW_ENABLE_ALLOCA \
	-DWITH_OUR_MALLOC -DTIME_WITH_SYS_TIME -DUSING_POSIX_THREADS -DSIZEOF_VOID_P=8 -DSIZEOF_SIZE_T=8 \
	-DSIZEOF_UNSIGNED_INT=4 '-DPACKAGE="fftw"' '-DVERSION="3"' '-DPACKAGE_VERSION="3"' \
	'-DFFTW_CC="gcc"' \
	$(call have,AVX THREADS ALLOCA ABORT STDINT_H UINTPTR_T UNISTD_H STRING_H SYS_TIME_H GETTIMEOFDAY \
		ISNAN SNPRINTF LONG_DOUBLE)

# ---- GSL ----

GSL_FILES := $(shell platforms/gsl_files.sh $(SOURCE)/gsl)
GSL_FLAGS := -O1 -DGSL_RANGE_CHECK=0 '-DGSL_COERCE_DBL(x)=(x)' '-DDISCARD_POINTER(p)=' \
	'-DRETURN_IF_NULL(x)=if (!x) return;' \
	$(call have,INLINE IEEE_COMPARISONS DECL_ISFINITE DECL_ISINF DECL_ISNAN)

# ---- The rest ----

XML_FEATURES := TREE|OUTPUT|PUSH|WRITER
XML_FILES := $(addsuffix .c,SAX2 buf chvalid dict encoding entities error globals hash list parser \
	parserInternals threads tree uri valid xmlIO xmlmemory xmlsave xmlstring xmlwriter)
XML_FLAGS := -O1 -DLIBXML_STATIC $(call have,CTYPE_H ERRNO_H FCNTL_H LIMITS_H STDINT_H STDLIB_H \
	SYS_STAT_H TIME_H UNISTD_H VA_COPY)

FITS_FILES := $(filter-out drvrgsiftp.c,$(call files,cfitsio,drvr*.c edit*.c eval_*.c fits_*.c get*.c \
	put*.c wcs*.c z*.c)) $(addsuffix .c,buffers cfileio checksum fitscore group grparser histo \
	imcompress iraffits modkey pliocomp quantize region ricecomp scalnull simplerng swapproc)
# Two of its own functions have the names of ours.
FITS_FLAGS := -O1 -D_REENTRANT -D_LARGEFILE_SOURCE $(call have,UNISTD_H FTRUNCATE) \
	-Dfile_size=fits_disk_size -Dfile_remove=fits_disk_remove

ERFA_FILES := $(filter-out src/t_% src/erfaversion.c,$(call files,erfa,src/*.c))
JSON_FILES := $(call files,jansson,src/*.c)
PNG_FILES := $(filter-out pngtest.c,$(call files,libpng1.6,png*.c))

# The arguments are a name, the source's folder, its files and the name of its flags.
define library
ALL += $(3:%.c=$(OBJECTS)/$(1)/%.o)
$(OBJECTS)/$(1)/%.o: $(SOURCE)/$(2)/%.c $(INCLUDE)/config.h
	@mkdir -p $$(@D)
	@$$(CC) $$(COMMON_FLAGS) -I$(INCLUDE) -I$(SOURCE)/$(2) $$($(4)) -c $$< -o $$@
endef
FFTWF_FLAGS = $(FFTW_FLAGS) -DFFTW_SINGLE
JSON_FLAGS := -O1 $(call have,STDINT_H UNISTD_H)
PLAIN_FLAGS := -O1
$(eval $(call library,fftw,fftw3,$(FFTW_FILES),FFTW_FLAGS))
$(eval $(call library,fftwf,fftw3,$(FFTW_FILES),FFTWF_FLAGS))
$(eval $(call library,gsl,gsl,$(GSL_FILES),GSL_FLAGS))
$(eval $(call library,xml,libxml2,$(XML_FILES),XML_FLAGS))
$(eval $(call library,fits,cfitsio,$(FITS_FILES),FITS_FLAGS))
$(eval $(call library,erfa,erfa,$(ERFA_FILES),PLAIN_FLAGS))
$(eval $(call library,json,jansson,$(JSON_FILES),JSON_FLAGS))
$(eval $(call library,png,libpng1.6,$(PNG_FILES),PLAIN_FLAGS))

# Reading the intrinsics would be most of the work on each of these hundreds of small files.
$(foreach object,$(ALL),$(if $(findstring /avx/,$(object)),$(object))): | $(OBJECTS)/avx.h.gch
$(OBJECTS)/avx.h.gch:
	@mkdir -p $(@D)
	@echo '#include <immintrin.h>' >$(OBJECTS)/avx.h
	@$(CC) $(COMMON_FLAGS) -O1 -mavx -x c-header $(OBJECTS)/avx.h -o $@

$(PREFIX)/lib/libcompiled.a: $(ALL) $(MAKEFILE_LIST)
	@mkdir -p $(@D)
	@rm -f $@
	$(file >$(PREFIX)/members,$(ALL))
	@$(AR) qcs $@ @$(PREFIX)/members

# Every header. The empty config.h, which the libraries include, comes last and marks the work done.
$(INCLUDE)/config.h:
	@mkdir -p $(INCLUDE)/gsl $(INCLUDE)/libxml
	@cd $(SOURCE) && cp fftw3/api/fftw3.h cfitsio/fitsio.h cfitsio/longnam.h erfa/src/*.h \
		jansson/src/jansson.h libpng1.6/png.h libpng1.6/pngconf.h $(abspath $(INCLUDE))
	@cp $(SOURCE)/libpng1.6/scripts/pnglibconf.h.prebuilt $(INCLUDE)/pnglibconf.h
	@cp -f $(SOURCE)/gsl/gsl_*.h $(filter-out $(SOURCE)/gsl/gsl/%,$(wildcard $(SOURCE)/gsl/*/gsl_*.h)) \
		$(INCLUDE)/gsl
	@cp $(SOURCE)/libxml2/include/libxml/*.h $(INCLUDE)/libxml
	@sed -E 's/@WITH_($(XML_FEATURES))@/1/; s/@[A-Z_0-9]+@/0/g' \
		$(SOURCE)/libxml2/include/libxml/xmlversion.h.in >$(INCLUDE)/libxml/xmlversion.h
	@sed -E 's/@json_inline@/inline/; s/@json_have_[a-z_]+@/1/' \
		$(SOURCE)/jansson/src/jansson_config.h.in >$(INCLUDE)/jansson_config.h
	@ln -sf $(addprefix /usr/include/,CL clFFT.h clFFT.version.h unicode \
		$(if $(IS_WINDOWS),,zlib.h zconf.h)) $(INCLUDE)
	@touch $(INCLUDE)/jansson_private_config.h $@
