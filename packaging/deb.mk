.PHONY: deb

deb: all ## Build a Debian package in build/deb
	@rm -rf $(BUILD)/deb
	+@$(MAKE) -s install DESTDIR=$(abspath $(BUILD))/deb/debian/periastron PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -q DEB_HOST_MULTIARCH) ZSH_FOLDER=vendor-completions
	@packaging/debian/pack.sh $(BUILD)/deb $(VERSION)

test-packages: deb
