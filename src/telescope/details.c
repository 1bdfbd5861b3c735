#include "telescope/details.h"

#include <assert.h>
#include <stdio.h>

static Detail *append(DetailList *list, Detail detail)
{
    assert(list->count < MAX_DETAILS);
    list->items[list->count] = detail;
    return &list->items[list->count++];
}

void detail_number(DetailList *list, const char *key, const char *label, double number)
{
    append(list, (Detail){.key = key, .label = label, .kind = DETAIL_NUMBER, .number = number});
}

void detail_flag(DetailList *list, const char *key, const char *label, bool flag)
{
    append(list, (Detail){.key = key, .label = label, .kind = DETAIL_FLAG, .number = flag});
}

void detail_text(DetailList *list, const char *key, const char *label, const char *text)
{
    if (text[0] == '\0')
        return;
    Detail *detail = append(list, (Detail){.key = key, .label = label, .kind = DETAIL_TEXT});
    snprintf(detail->text, sizeof detail->text, "%s", text);
}
