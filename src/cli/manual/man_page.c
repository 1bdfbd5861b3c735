#include "cli/manual/manual.h"

#include <string.h>

/* Goes on within a line. Unescaped, roff would set these as typography that no shell takes. */
static void write_text(FILE *stream, const char *text, size_t length)
{
    for (const char *c = text; c < text + length; c++) {
        const char *escape = *c == '-'    ? "\\-"
                             : *c == '\\' ? "\\e"
                             : *c == '\'' ? "\\(aq"
                             : *c == '`'  ? "\\(ga"
                             : *c == '^'  ? "\\(ha"
                             : *c == '~'  ? "\\(ti"
                                          : NULL;
        if (escape)
            fputs(escape, stream);
        else
            fputc(*c, stream);
    }
}

/* Each line of the text, after `opening`. */
static void write_lines(FILE *stream, const char *opening, const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, "\n");
        /* \& keeps a leading dot from being a request. */
        fprintf(stream, "%s\\&", opening);
        write_text(stream, text, length);
        fputc('\n', stream);
        text += length + (text[length] == '\n');
    }
}

static void write_flag(FILE *stream, const Flag *flag)
{
    fputs(".TP\n", stream);
    if (flag->letter)
        fprintf(stream, "\\fB\\-%c\\fR, ", flag->letter);
    fputs("\\fB\\-\\-", stream);
    write_text(stream, flag->name, strlen(flag->name));
    if (flag->value_name) {
        fputs(" \\fI", stream);
        write_text(stream, flag->value_name, strlen(flag->value_name));
    }
    fputs("\\fR\n", stream);
    write_lines(stream, "", flag->help);
}

static void write_command(FILE *stream, const Command *command)
{
    const Syntax *syntax = command->syntax;
    fprintf(stream, ".SH \"PERIASTRON %s\"\n", command->name);
    write_lines(stream, ".PP\n.B periastron\n", syntax->usage);
    write_lines(stream, ".PP\n", syntax->about);
    for (const FlagGroup *group = syntax->groups; group->flags; group++) {
        if (group->heading)
            write_lines(stream, ".SS\n", group->heading);
        for (const Flag *flag = group->flags; flag->name; flag++)
            write_flag(stream, flag);
    }
    if (syntax->notes)
        write_lines(stream, ".PP\n", syntax->notes);
}

static const char opening[] =
    ".nh\n.ad l\n"
    ".SH NAME\n"
    "periastron \\- search radio telescopes' data for pulsars, binary ones above all\n"
    ".SH SYNOPSIS\n"
    ".B periastron\n"
    "[\\fICOMMAND\\fR] [\\fIFLAG\\fR]... [\\fIFILE\\fR]...\n"
    ".SH DESCRIPTION\n"
    "To go from an observation to a report in \\fIreport/index.html\\fR:\n"
    ".IP\n"
    "periastron survey beam.fil \\-\\-dm 0:300 \\-o report\n"
    ".PP\n"
    "Every command takes \\fB\\-h\\fR and \\fB\\-\\-help\\fR. The commands are:\n";

static const char closing[] =
    ".SH \"EXIT STATUS\"\n"
    "Unless a command says otherwise:\n"
    ".TP\n.B 0\nDone, with or without candidates\n"
    ".TP\n.B 1\nOut of memory\n"
    ".TP\n.B 2\nThe zap list cannot be opened, or an input's type is unknown\n"
    ".TP\n.B 3\nAny other file cannot be opened, read or written, or is damaged\n"
    ".TP\n.B 4\nAn unknown flag, or a bad value\n"
    ".TP\n.B 5\nAnything else\n"
    ".TP\n.B 130\nInterrupted\n"
    ".SH \"SEE ALSO\"\n"
    "The manual, which is installed in \\fIshare/doc/periastron\\fR and begins with "
    "\\fIREADME.md\\fR.\n";

void man_page_write(FILE *stream, const Command *const *commands)
{
    fprintf(stream, ".TH PERIASTRON 1 \"\" \"periastron %s\" \"User Commands\"\n%s",
            program_version, opening);
    for (const Command *const *command = commands; *command; command++) {
        fprintf(stream, ".TP\n.B %s\n", (*command)->name);
        write_lines(stream, "", (*command)->summary);
    }
    for (const Command *const *command = commands; *command; command++)
        write_command(stream, *command);
    fputs(closing, stream);
}
