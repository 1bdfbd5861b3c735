#include "cli/manual/manual.h"

#include <string.h>

typedef enum { OFFER_NOTHING, OFFER_CHOICES, OFFER_FILES, OFFER_FOLDERS } Offer;

/* What to offer for a flag's value. */
static Offer offer_for(const Flag *flag)
{
    if (flag->kind == FLAG_CHOICE)
        return OFFER_CHOICES;
    if (strcmp(flag->value_name, "DIR") == 0 || strcmp(flag->value_name, "FOLDER") == 0)
        return OFFER_FOLDERS;
    return flag->kind == FLAG_TEXT || strcmp(flag->value_name, "FILE") == 0 ? OFFER_FILES
                                                                            : OFFER_NOTHING;
}

static void write_choices(FILE *stream, const Flag *flag)
{
    for (size_t i = 0; i < flag->n_choices; i++)
        if (flag->choices[i])
            fprintf(stream, " %s", flag->choices[i]);
}

static void write_each_flag(FILE *stream, const Command *command,
                            void (*write)(FILE *stream, const Flag *flag))
{
    write(stream, &help_flag);
    for (const FlagGroup *group = command->syntax->groups; group->flags; group++)
        for (const Flag *flag = group->flags; flag->name; flag++)
            write(stream, flag);
}

static void bash_write_name(FILE *stream, const Flag *flag)
{
    fprintf(stream, " --%s", flag->name);
}

static void bash_write_value(FILE *stream, const Flag *flag)
{
    if (!flag->value_name)
        return;
    fprintf(stream, "        --%s", flag->name);
    if (flag->letter)
        fprintf(stream, " | -%c", flag->letter);
    const Offer offer = offer_for(flag);
    if (offer == OFFER_CHOICES) {
        fputs(") words='", stream);
        write_choices(stream, flag);
        fputs("' ;;\n", stream);
    } else {
        fprintf(stream, ") fallback=%s ;;\n",
                offer == OFFER_FILES     ? "default"
                : offer == OFFER_FOLDERS ? "dirnames"
                                         : "");
    }
}

void bash_completion_write(FILE *stream, const Command *const *commands)
{
    fputs("_periastron() {\n"
          "    local word=$2 before=$3 command=${COMP_WORDS[1]} words= fallback=\n"
          "    # Bash splits --flag=value into three words.\n"
          "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ $command == -* ]] && command=search\n"
          "    ((COMP_CWORD == 1)) && [[ $word != -* ]] && command=\n"
          "    case $command in\n"
          "    '') words='",
          stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, " %s", (*command)->name);
    fputs("' ;;\n", stream);
    for (const Command *const *command = commands; *command; command++) {
        fprintf(stream, "    %s)\n        case $before in\n", (*command)->name);
        write_each_flag(stream, *command, bash_write_value);
        fputs("        *) [[ $word == -* ]] && words='", stream);
        write_each_flag(stream, *command, bash_write_name);
        fputs("' || fallback=default ;;\n        esac\n        ;;\n", stream);
    }
    fputs("    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "    [[ -z $fallback ]] || compopt -o $fallback\n"
          "}\n"
          "complete -F _periastron periastron\n",
          stream);
}

/* Within single quotes, and within a description of zsh's. */
static void zsh_write_text(FILE *stream, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stream);
        else
            fprintf(stream, "%s%c", strchr("[]:\\", *text) ? "\\" : "",
                    *text == '\n' ? ' ' : *text);
    }
}

static void zsh_write_flag(FILE *stream, const Flag *flag)
{
    const bool has_value = flag->value_name != NULL;
    /* The star lets a flag repeat, as all may. */
    if (flag->letter)
        fprintf(stream, " \\\n        '*'{-%c%s,--%s%s}'[", flag->letter, has_value ? "+" : "",
                flag->name, has_value ? "=" : "");
    else
        fprintf(stream, " \\\n        '*--%s%s[", flag->name, has_value ? "=" : "");
    zsh_write_text(stream, flag->help);
    fputc(']', stream);
    if (has_value) {
        const Offer offer = offer_for(flag);
        fputc(':', stream);
        zsh_write_text(stream, flag->value_name);
        fputs(offer == OFFER_FILES     ? ":_files"
              : offer == OFFER_FOLDERS ? ":_files -/"
                                       : ":",
              stream);
        if (offer == OFFER_CHOICES) {
            fputc('(', stream);
            write_choices(stream, flag);
            fputc(')', stream);
        }
    }
    fputc('\'', stream);
}

void zsh_completion_write(FILE *stream, const Command *const *commands)
{
    fputs("#compdef periastron\n\nlocal command=search\nlocal -a known=(\n", stream);
    for (const Command *const *command = commands; *command; command++) {
        fprintf(stream, "    '%s:", (*command)->name);
        zsh_write_text(stream, (*command)->summary);
        fputs("'\n", stream);
    }
    fputs(")\n"
          "if [[ $words[2] != -* ]]; then\n"
          "    if ((CURRENT == 2)); then\n"
          "        _describe command known\n"
          "        return\n"
          "    fi\n"
          "    command=$words[2]\n"
          "    shift words\n"
          "    ((CURRENT--))\n"
          "fi\n"
          "case $command in\n",
          stream);
    for (const Command *const *command = commands; *command; command++) {
        fprintf(stream, "%s)\n    _arguments '*:file:_files'", (*command)->name);
        write_each_flag(stream, *command, zsh_write_flag);
        fputs("\n    ;;\n", stream);
    }
    fputs("esac\n", stream);
}
