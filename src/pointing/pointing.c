#include "pointing/pointing.h"

#include "base/memory.h"
#include "os/file.h"
#include "pointing/lanes.h"
#include "pointing/receipt.h"
#include "report/survey_report.h"
#include "report/tables.h"
#include "survey/file_claims.h"
#include "telescope/file_claims.h"

#include <stdlib.h>
#include <string.h>

#define BEAMS_FOLDER "beams"

typedef struct {
    const SurveyOptions *options;
    const Caller *caller;
    BeamList list;
    BeamList pending;      /* Copies of those that are not finished. */
    BeamOutcome *outcomes; /* Of those. */
    MergeInput *inputs;    /* For each of the list. */
} Pointing;

static char *folder_of(const char *root, const BeamFiles *beam, Error *err)
{
    return format_text(err, "%s/" BEAMS_FOLDER "/%s", root, beam->name);
}

/* Those of a lone survey of the beam. */
static SurveyOptions options_for(const BeamFiles *beam, const char *folder,
                                 const SurveyOptions *all)
{
    SurveyOptions options = *all;
    options.paths = beam->paths;
    options.n_paths = beam->n_paths;
    options.folder = folder;
    options.reading.has_beam |= beam->needs_beam_number;
    if (beam->needs_beam_number)
        options.reading.beam = (uint32_t)beam->facts.beam;
    return options;
}

static Status survey_and_report(const SurveyOptions *options, const Caller *caller, Error *err)
{
    FileClaims claims = {0};
    Survey survey = {0};
    Table candidates = {0};
    Status status = survey_claim_files(&claims, options, caller, err);
    if (status == STATUS_OK)
        status = survey_run(&survey, options, caller, err);
    if (status == STATUS_OK)
        status = survey_table_make(&candidates, &survey, err);
    if (status == STATUS_OK)
        status = survey_report_write(&survey, &candidates, err);
    table_free(&candidates);
    survey_free(&survey);
    claims_release(&claims);
    return status;
}

static Status survey_beam(const BeamFiles *beam, const SurveyOptions *shared, const Caller *caller,
                          Error *err)
{
    if (beam->damage)
        return fail(err, beam->damage_status, "%s", beam->damage);
    char *folder = folder_of(shared->folder, beam, err);
    if (!folder)
        return STATUS_NO_MEMORY;
    SurveyOptions options = options_for(beam, folder, shared);
    Receipt receipt;
    Status status = receipt_read(&receipt, shared->folder, beam, &options, err);
    options.overwrite = receipt.state == RECEIPT_VOID;
    if (status == STATUS_OK)
        status = survey_and_report(&options, caller, err);
    if (status == STATUS_OK)
        status = receipt_write(&receipt, RECEIPT_FINISHED, err);
    receipt_free(&receipt);
    free(folder);
    return status;
}

/* All receipts are made void before any work, so that a run which is resumed without --overwrite
 * keeps no beam from before. */
static Status sort_out_beam(Pointing *self, size_t index, Error *err)
{
    const BeamFiles *beam = &self->list.beams[index];
    const char *root = self->options->folder;
    char *folder = folder_of(root, beam, err);
    if (!(self->inputs[index].path = folder))
        return STATUS_NO_MEMORY;
    const SurveyOptions options = options_for(beam, folder, self->options);
    Receipt receipt;
    Status status = receipt_read(&receipt, root, beam, &options, err);
    if (status == STATUS_OK && self->options->overwrite && is_folder(folder))
        status = receipt_write(&receipt, RECEIPT_VOID, err);
    if (receipt.state != RECEIPT_FINISHED)
        self->pending.beams[self->pending.count++] = *beam;
    receipt_free(&receipt);
    return status;
}

/* So that a later merge of the folders knows it too. */
static Status note_outcome(const MergeInput *input, Error *err)
{
    char *path = format_text(err, "%s/" SURVEY_FAILURE, input->path);
    char *page = format_text(err, "%s/" SURVEY_PAGE, input->path);
    char *line = format_text(err, "%s\n", input->failure ? input->failure : "");
    Status status = path && page && line ? STATUS_OK : STATUS_NO_MEMORY;
    if (status == STATUS_OK && (!input->failure || file_exists(page)))
        status = file_remove(path, err);
    else if (status == STATUS_OK && (status = folder_create(input->path, err)) == STATUS_OK)
        status = file_write_atomically(path, line, strlen(line), err);
    free(path);
    free(page);
    free(line);
    return status;
}

static void note_outcomes(const Pointing *self)
{
    for (size_t i = 0, p = 0; i < self->list.count; i++) {
        if (p < self->pending.count && self->pending.beams[p].paths == self->list.beams[i].paths) {
            const BeamOutcome *outcome = &self->outcomes[p++];
            if (outcome->status != STATUS_OK)
                self->inputs[i].failure = outcome->reason ? outcome->reason : "out of memory";
        }
        Error err;
        if (note_outcome(&self->inputs[i], &err) != STATUS_OK)
            log_line(self->caller, LOG_WARN, "%s", err.text);
    }
}

static Status forget_failure(void *context, const char *folder, Error *err)
{
    (void)context;
    if (is_folder(folder))
        TRY(note_outcome(&(MergeInput){.path = folder}, err));
    folder_remove_if_empty(folder);
    return STATUS_OK;
}

/* Once its header can be read, a file's beam has another name. */
static Status forget_damage(const char *root, Error *err)
{
    char *beams = format_text(err, "%s/" BEAMS_FOLDER, root);
    const Status status =
        beams ? folder_visit_matching(beams, DAMAGED_NAME "*", forget_failure, NULL, err)
              : STATUS_NO_MEMORY;
    free(beams);
    return status;
}

static void log_plan(const Pointing *self, const Seating *seating)
{
    log_line(self->caller, LOG_INFO, "Beams: %zu, of which %zu were finished before. At once: %u",
             self->list.count, self->list.count - self->pending.count, seating->n_lanes);
    for (size_t d = 0; d < seating->n_devices; d++)
        log_line(self->caller, LOG_INFO, "Device %d, %s, takes %u at once",
                 seating->devices[d].number, seating->devices[d].name, seating->devices[d].n_seats);
}

static Status survey_beams(Pointing *self, const DeviceChoice *devices, Error *err)
{
    const size_t count = self->list.count;
    self->pending.beams = allocate(count, sizeof(BeamFiles), err);
    self->outcomes = allocate(count, sizeof(BeamOutcome), err);
    self->inputs = allocate(count, sizeof(MergeInput), err);
    if (!self->pending.beams || !self->outcomes || !self->inputs)
        return STATUS_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY(sort_out_beam(self, i, err));
    Seating seating = {0};
    if (self->pending.count > 0)
        TRY(seating_plan(&seating, devices, &self->pending, self->options, self->caller, err));
    log_plan(self, &seating);
    const LanesJob job = {&self->pending, &seating, self->options, .work = survey_beam};
    TRY(lanes_run(self->outcomes, &job, self->caller, err));
    TRY(forget_damage(self->options->folder, err));
    note_outcomes(self);
    /* Most likely the flags are to blame, so that is the status to give. */
    for (size_t i = 0; i < count; i++)
        if (!self->inputs[i].failure)
            return STATUS_OK;
    size_t first = 0;
    while (first + 1 < count && self->list.beams[first].damage)
        first++;
    return fail(err, self->outcomes[first].status, "no beam could be surveyed; %s: %s",
                self->list.beams[first].name, self->inputs[first].failure);
}

Status pointing_run(Merge *merge, const BeamList *list, const SurveyOptions *options,
                    const DeviceChoice *devices, const Caller *caller, Error *err)
{
    *merge = (Merge){0};
    Pointing self = {options, caller, .list = *list};
    Status status = survey_beams(&self, devices, err);
    if (status == STATUS_OK)
        status = merge_surveys(merge, self.inputs, list->count, options->folder, caller, err);
    for (size_t i = 0; i < list->count && self.inputs && self.outcomes; i++) {
        free((char *)self.inputs[i].path);
        free(self.outcomes[i].reason);
    }
    free(self.inputs);
    free(self.outcomes);
    free(self.pending.beams);
    return status;
}

/* Receipts are many, and no input looks like one. */
static Status spare_if_foreign(void *claims, const char *path, Error *err)
{
    return is_receipt(path) ? STATUS_OK
                            : claims_spare(claims, "a note of a finished beam", path, err);
}

static Status spare_receipts(FileClaims *claims, const char *root, Error *err)
{
    char *folder = format_text(err, "%s/" RECEIPT_FOLDER, root);
    const Status status = folder ? folder_visit_matching(folder, "*", spare_if_foreign, claims, err)
                                 : STATUS_NO_MEMORY;
    free(folder);
    return status;
}

static Status check_inputs(FileClaims *claims, const BeamList *list, const SurveyOptions *options,
                           Error *err)
{
    const char *const lists[] = {options->bank_path, options->zap_path, options->known.path};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TRY(claim_input(claims, "an input", lists[i], err));
    for (const BeamFiles *beam = list->beams; beam < list->beams + list->count; beam++) {
        if (!options->has_dms && !beam->damage && !beam->facts.is_series)
            return fail(err, STATUS_BAD_VALUE, "%s: has %u channels, so it needs --dm LOW:HIGH",
                        beam->paths[0], beam->facts.n_channels);
        TRY(claim_observation(claims, beam->paths, beam->n_paths, err));
    }
    TRY(spare_receipts(claims, options->folder, err));
    return merge_spare_inputs(claims, options->folder, err);
}

Status pointing_open(MergeFolder *folder, const BeamList *list, const SurveyOptions *options,
                     Error *err)
{
    FileClaims claims = {0};
    const Status status = check_inputs(&claims, list, options, err);
    claims_release(&claims);
    TRY(status);
    return merge_folder_open(folder, options->folder, options->overwrite, err);
}
