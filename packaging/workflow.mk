# The Snakemake workflow; docs/cluster.md describes it.
.PHONY: install-workflow snakemake test-cluster

install: install-workflow
install-workflow:
	for file in Snakefile survey_jobs.py config.yaml requirements.txt \
		profiles/default/config.yaml profiles/slurm/config.yaml; do \
		install -D -m 644 workflow/$$file '$(SHARE)/periastron/workflow/'$$file || exit; done

snakemake: $(BUILD)/snakemake/installed
$(BUILD)/snakemake/installed: workflow/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

test-cluster: all snakemake ## Run the workflow with and without Slurm, after ./build.sh setup-cluster
	@$(call PYTEST,$(BUILD),long) tests/cluster
