#include "telescope/reader_options.h"

#include "base/parse.h"

#include <string.h>

enum { LAST_ALFA_BEAM = 7 };

const char reader_flags_help[] =
    "  --beam N              the ALFA beam, 0 to 7, of a WAPP file that holds two\n"
    "  --flip-band           the channels run the other way than the header says\n"
    "  --sample-sign KIND    8-bit samples are signed or unsigned, whatever the header says\n"
    "  --lag-window NAME     taper WAPP lags: none (default), hann or hamming\n";

const char zap_format_help[] =
    "  --zap-format KIND     the interference list is zap, zaplist, birds or peasoup\n"
    "                        (default: as its extension says)\n";

typedef struct {
    int code;
    const char *word;
    int value;
} Choice;

static const Choice choices[] = {
    {READER_FLAG_SAMPLE_SIGN, "signed", SIGN_SIGNED},
    {READER_FLAG_SAMPLE_SIGN, "unsigned", SIGN_UNSIGNED},
    {READER_FLAG_LAG_WINDOW, "none", LAG_WINDOW_NONE},
    {READER_FLAG_LAG_WINDOW, "hann", LAG_WINDOW_HANN},
    {READER_FLAG_LAG_WINDOW, "hamming", LAG_WINDOW_HAMMING},
    {READER_FLAG_ZAP_FORMAT, "zap", ZAP_RANGES},
    {READER_FLAG_ZAP_FORMAT, "zaplist", ZAP_ZAPLIST},
    {READER_FLAG_ZAP_FORMAT, "birds", ZAP_BIRDS},
    {READER_FLAG_ZAP_FORMAT, "peasoup", ZAP_PEASOUP},
};

static Status choose(int *value, int code, const char *word, const char *rule, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].code == code && strcmp(choices[i].word, word) == 0) {
            *value = choices[i].value;
            return STATUS_OK;
        }
    }
    return fail(err, STATUS_BAD_VALUE, "%s, not '%s'", rule, word);
}

bool is_reader_flag(int code)
{
    return code >= READER_FLAG_BEAM && code <= READER_FLAG_ZAP_FORMAT;
}

Status reader_flag_parse(ReaderOptions *options, int code, const char *value, Error *err)
{
    int choice;
    switch (code) {
    case READER_FLAG_BEAM:
        options->has_beam = true;
        return parse_count(&options->beam, value, "--beam", 0, LAST_ALFA_BEAM, err);
    case READER_FLAG_FLIP_BAND:
        options->flip_band = true;
        return STATUS_OK;
    case READER_FLAG_SAMPLE_SIGN:
        TRY(choose(&choice, code, value, "--sample-sign takes signed or unsigned", err));
        options->sign = (SampleSign)choice;
        return STATUS_OK;
    case READER_FLAG_LAG_WINDOW:
        TRY(choose(&choice, code, value, "--lag-window takes none, hann or hamming", err));
        options->lag_window = (LagWindow)choice;
        return STATUS_OK;
    default:
        TRY(choose(&choice, code, value, "--zap-format takes zap, zaplist, birds or peasoup", err));
        options->zap_format = (ZapFormat)choice;
        return STATUS_OK;
    }
}
