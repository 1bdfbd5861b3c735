# The Python package and its wheel; docs/python.md describes them.
.PHONY: python wheel wheel-parts test-packages
WHEEL := $(BUILD)/wheel
NATIVE := periastron libperiastron.so

# Made of links, so it follows the source.
python: $(NATIVE:%=$(BUILD)/%) ## Put the Python package together, for PYTHONPATH=build/python
	@rm -rf $(BUILD)/python
	@mkdir -p $(BUILD)/python/periastron/native
	@ln -sr python/*.py $(BUILD)/python
	@ln -sr python/periastron/*.py python/periastron/py.typed $(BUILD)/python/periastron
	@ln -s $(NATIVE:%=../../../%) $(BUILD)/python/periastron/native
test test-long: python

# packaging/wheel/hatch_build.py takes these.
wheel-parts: $(NATIVE:%=$(WHEEL)/native/%)
$(WHEEL)/native/%: $(BUILD)/%
	@mkdir -p $(@D)
	strip --strip-unneeded -o $@ $<

$(WHEEL)/tools/installed: packaging/wheel/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	@touch $@

# auditwheel finds these before the real ones, which would add ICU and a network stack.
WITHOUT_ICU := $(WHEEL)/stand-ins/$(shell readlink $$($(CC) -print-file-name=libicuuc.so) | cut -d . -f 1-3)
WITHOUT_CURL := $(WHEEL)/stand-ins/libcurl-gnutls.so.4
$(WITHOUT_ICU): boinc/without_icu.c
$(WITHOUT_CURL): packaging/wheel/without_curl.c packaging/wheel/without_curl.map
$(WITHOUT_ICU) $(WITHOUT_CURL):
	@mkdir -p $(@D)
	$(CC) -Os -fPIC -shared -Wl,-soname,$(@F) $(patsubst %,-Xlinker --version-script=%,$(filter %.map,$^)) \
		$< -o $@

wheel: export PATH := $(abspath $(WHEEL))/tools/bin:$(PATH)
wheel: wheel-parts $(WHEEL)/tools/installed $(WITHOUT_ICU) $(WITHOUT_CURL) ## Build a manylinux wheel in build/wheel
	@rm -rf $(WHEEL)/work $(WHEEL)/*.whl
	PERIASTRON_WHEEL_BUILD=$(BUILD) hatchling build -t wheel -d $(WHEEL)/work >/dev/null
	AUDITWHEEL_LD_LIBRARY_PATH="$(abspath $(WHEEL))/stand-ins" \
		auditwheel repair -z 0 -w $(WHEEL)/work/repaired $(WHEEL)/work/*.whl
	wheel unpack -d $(WHEEL)/work/unpacked $(WHEEL)/work/repaired/*.whl >/dev/null
	$(PYTHON) packaging/wheel/add_licences.py $(WHEEL)/work/unpacked/*
	wheel pack -d $(WHEEL) $(WHEEL)/work/unpacked/*
	@rm -rf $(WHEEL)/work

test-packages: all wheel ## Install each package outside the checkout, and find a pulsar with it
	@$(call PYTEST,$(BUILD),package) tests/packages
