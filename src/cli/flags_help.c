#include "cli/flags.h"

#include <string.h>

enum { HELP_COLUMN = 30, PAGE_COLUMNS = 96 };

/* The stream stands at column `indent`, where every further line starts too. */
static void print_wrapped(FILE *stream, const char *text, int indent)
{
    for (int column = indent; *text;) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_COLUMNS) {
            fprintf(stream, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n') {
            fprintf(stream, "\n%*s", indent, "");
            column = indent;
        }
        text += *text != '\0';
    }
    fputc('\n', stream);
}

static void print_flag(FILE *stream, const Flag *flag)
{
    int column =
        flag->letter ? fprintf(stream, "  -%c, ", flag->letter) : fprintf(stream, "      ");
    column += fprintf(stream, "--%s", flag->name);
    if (flag->value_name)
        column += fprintf(stream, " %s", flag->value_name);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', stream);
        column = 0;
    }
    fprintf(stream, "%*s", HELP_COLUMN - column, "");
    print_wrapped(stream, flag->help, HELP_COLUMN);
}

void flags_print_help(FILE *stream, const Syntax *syntax)
{
    for (const char *form = syntax->usage; *form;) {
        const int length = (int)strcspn(form, "\n");
        fprintf(stream, "%-7speriastron %.*s\n", form == syntax->usage ? "Usage:" : "", length,
                form);
        form += length + (form[length] == '\n');
    }
    fputc('\n', stream);
    print_wrapped(stream, syntax->about, 0);
    fputc('\n', stream);
    print_flag(stream, &help_flag);
    for (const FlagGroup *group = syntax->groups; group->flags; group++) {
        if (group->heading)
            fprintf(stream, "\n%s:\n", group->heading);
        for (const Flag *flag = group->flags; flag->name; flag++)
            print_flag(stream, flag);
    }
    if (syntax->notes) {
        fputc('\n', stream);
        print_wrapped(stream, syntax->notes, 0);
    }
}
