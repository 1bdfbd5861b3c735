#ifndef PERIASTRON_TELESCOPE_DETAILS_H
#define PERIASTRON_TELESCOPE_DETAILS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_DETAILS = 40, DETAIL_TEXT_SIZE = 256 };

/* A fact to show, not to compute with: `key` is for scripts and `label` for people. Both are
 * literals. */
typedef struct {
    const char *key, *label;
    enum { DETAIL_NUMBER, DETAIL_TEXT, DETAIL_FLAG } kind;
    double number; /* 0 or 1 for a flag. */
    char text[DETAIL_TEXT_SIZE];
} Detail;

typedef struct {
    Detail items[MAX_DETAILS];
    size_t count;
} DetailList;

void detail_number(DetailList *list, const char *key, const char *label, double number);
void detail_flag(DetailList *list, const char *key, const char *label, bool flag);
/* Leaves out an empty text, and cuts a long one. */
void detail_text(DetailList *list, const char *key, const char *label, const char *text);

#endif
