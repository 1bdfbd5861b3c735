#ifndef PERIASTRON_SURVEY_FOLDER_H
#define PERIASTRON_SURVEY_FOLDER_H

#include "os/folder.h"
#include "survey/plan.h"

/* A survey's output folder. survey.txt holds the settings that decide the results, and is written
 * only once no file of any other survey is left. So whenever a run is killed, all that the folder
 * holds belongs to that file, and it holds no result until that file names the input. */

/* Names within the folder. Those with a number take a size_t that counts from 1. */
#define SURVEY_RECORD "survey.txt"
#define SURVEY_PAGE "index.html"
#define SURVEY_TABLE "candidates.csv"
#define SURVEY_CANDIDATE "candidates/candidate-%03zu"
#define SURVEY_RESULT "results/trial-%05zu.cand"
#define SURVEY_LATER_RESULT "results/trial-%05zu-pass-%zu.cand"
/* A share's own folder is laid out like a survey's. It takes the two numbers of a SurveyShare. */
#define SURVEY_SHARES "shares"
#define SURVEY_SHARE SURVEY_SHARES "/%u-of-%u"
#define SURVEY_SHARE_PATTERN "[0-9]*-of-[0-9]*"

typedef struct {
    FolderLock lock;
    char *record_path, *bank_path, *checkpoint_path, *page_path, *table_path;
    char *results, *candidates; /* Folders. */
    char *record;               /* Of the survey that is taken up, or NULL. */
    bool whole_has_begun;       /* For a share: the survey that it belongs to may have results. */
} SurveyFolder;

/* Makes and locks the folder, and settles the plan in the format of the survey that it holds. One
 * that holds another survey is STATUS_BAD_VALUE, with the setting that differs, unless the options
 * say to overwrite it. If they name none, it stays zeroed. To be closed even after a failure.
 *
 * What shares have left in the folder is gathered into it, and is refused or dropped likewise. */
Status survey_folder_open(SurveyFolder *folder, SurveyPlan *plan, Error *err);

/* Records the input's checksum, or compares it likewise. Before this no result may be written or
 * believed. Does nothing a second time. */
Status survey_folder_confirm_input(SurveyFolder *folder, SurveyPlan *plan, Error *err);

/* For a share: whether the survey that it belongs to holds this trial's result already. */
Status survey_folder_whole_has(bool *has, const SurveyFolder *folder, const SurveyPlan *plan,
                               size_t trial, Error *err);

/* Removes the page, the table and the candidates' files, before new ones are written. */
Status survey_folder_remove_report(const SurveyFolder *folder, Error *err);

Status survey_folder_remove_checkpoint(const SurveyFolder *folder, Error *err);

/* Accepts a zeroed folder. */
void survey_folder_close(SurveyFolder *folder);

#endif
