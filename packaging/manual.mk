# The man page and the shells' completion, which the program writes from its flag tables.
.PHONY: install-manual

$(BUILD)/manual/%: $(BUILD)/periastron
	@mkdir -p $(@D)
	@$< manual --format $* >$@

SHARE = $(DESTDIR)$(PREFIX)/share
ZSH_FOLDER ?= site-functions
install: install-manual
install-manual: $(addprefix $(BUILD)/manual/,man bash zsh)
	install -D -m 644 $(BUILD)/manual/man '$(SHARE)/man/man1/periastron.1'
	install -D -m 644 $(BUILD)/manual/bash '$(SHARE)/bash-completion/completions/periastron'
	install -D -m 644 $(BUILD)/manual/zsh '$(SHARE)/zsh/$(ZSH_FOLDER)/_periastron'
	install -D -m 644 -t '$(SHARE)/doc/periastron' README.md
	install -D -m 644 -t '$(SHARE)/doc/periastron/docs' docs/*
