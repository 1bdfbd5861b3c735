# The Python package and its wheel; docs/python.md describes them.
.PHONY: test-packages

test-packages: all ## Install each package outside the checkout, and find a pulsar with it
	@$(call PYTEST,$(BUILD),package) tests/packages
