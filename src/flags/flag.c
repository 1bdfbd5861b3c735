#include "flags/flag.h"

#include "base/parse.h"

#include <stdio.h>
#include <string.h>

static Status parse_choice(uint32_t *value, const Flag *flag, const char *text, Error *err)
{
    char listed[256] = "";
    for (uint32_t i = 0; i < flag->n_choices; i++) {
        if (!flag->choices[i])
            continue;
        if (strcmp(text, flag->choices[i]) == 0) {
            *value = i;
            return STATUS_OK;
        }
        const size_t length = strlen(listed);
        const char *joint = i + 1 < flag->n_choices ? ", " : " or ";
        snprintf(listed + length, sizeof listed - length, "%s%s", length > 0 ? joint : "",
                 flag->choices[i]);
    }
    if (flag->blames_value)
        return fail(err, STATUS_BAD_VALUE, "--%s: '%s' is not %s", flag->name, text, listed);
    return fail(err, STATUS_BAD_VALUE, "--%s takes %s, not '%s'", flag->name, listed, text);
}

static Status parse_value(void *field, const Flag *flag, const char *text, Error *err)
{
    char name[64];
    snprintf(name, sizeof name, "--%s", flag->name);
    if (flag->refuses_empty && !*text)
        return fail(err, STATUS_BAD_VALUE, "%s: the file name is empty",
                    flag->letter ? (char[]){'-', flag->letter, '\0'} : name);
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        return STATUS_OK;
    case FLAG_TEXT:
        *(const char **)field = text;
        return STATUS_OK;
    case FLAG_COUNT:
        return parse_count(field, text, name, (uint32_t)flag->low, (uint32_t)flag->high, err);
    case FLAG_REAL:
        return parse_real(field, text, name, flag->low, flag->high, err);
    case FLAG_CHOICE:
        return parse_choice(field, flag, text, err);
    default:
        return flag->parse(field, text, err);
    }
}

Status flag_store(void *options, Caller *caller, const FlagGroup *group, const Flag *flag,
                  const char *text, Error *err)
{
    char *part = group->fills_caller ? (char *)caller : (char *)options + group->offset;
    if (flag->given_mark)
        *(bool *)(part + flag->given_mark - 1) = true;
    if (group->last_given_mark)
        *(const char **)((char *)options + group->last_given_mark - 1) = flag->name;
    return parse_value(part + flag->offset, flag, text, err);
}

const Flag *flag_find(const FlagGroup **group, const FlagGroup *groups, const char *name)
{
    for (*group = groups; (*group)->flags; ++*group)
        for (const Flag *flag = (*group)->flags; flag->name; flag++)
            if (strcmp(flag->name, name) == 0)
                return flag;
    return NULL;
}
