/* `| include`, `| exclude` and `| begin`: output is filtered in place, as it is produced. */
#include <string.h>

#include "lib/cli/session_private.h"

static const char *const names[] = {
    [FILTER_INCLUDE] = "include", [FILTER_EXCLUDE] = "exclude", [FILTER_BEGIN] = "begin"};

enum rd_cli_status cli_filter_begin(struct rd_cli *cli, struct cli_words *words)
{
    enum filter_kind kind = FILTER_NONE;
    struct rd_buf pattern = {0};
    unsigned bar = 1;

    while (bar < words->count && *words->word[bar] != '|')
        bar++;
    if (bar >= words->count)
        return RD_CLI_OK;

    /* Both `| include` and `|include` are typed. */
    unsigned next = bar + 1;
    const char *name = words->word[bar] + 1;

    if (!*name && next < words->count)
        name = words->word[next++];
    for (enum filter_kind i = FILTER_INCLUDE; *name && i <= FILTER_BEGIN; i++)
        if (!strncmp(names[i], name, strlen(name)))
            kind = i;
    if (!kind || next == words->count)
        return rd_cli_fail(cli, "After | comes include, exclude or begin, and a pattern");
    cli_join(&pattern, &words->word[next], words->count - next);

    int error = regcomp(&cli->pattern, rd_buf_text(&pattern), REG_EXTENDED | REG_NOSUB);

    if (error) {
        char reason[128];

        regerror(error, &cli->pattern, reason, sizeof(reason));
        rd_cli_fail(cli, "Bad regexp '%s': %s", rd_buf_text(&pattern), reason);
    } else {
        cli->filter = kind;
        words->count = bar;
    }
    rd_buf_free(&pattern);
    return error ? RD_CLI_FAILED : RD_CLI_OK;
}

void cli_filter_end(struct rd_cli *cli)
{
    if (cli->filter)
        regfree(&cli->pattern);
    cli->filter = FILTER_NONE;
}

/* `end` points at the line's newline, or at the NUL after the output. */
static bool passes(struct rd_cli *cli, char *line, char *end)
{
    char last = *end;

    *end = '\0';

    bool matches = !regexec(&cli->pattern, line, 0, NULL, 0);

    *end = last;
    if (cli->filter == FILTER_EXCLUDE)
        return !matches;
    if (matches && cli->filter == FILTER_BEGIN)
        cli_filter_end(cli);
    return matches;
}

void cli_filter_output(struct rd_cli *cli)
{
    /* An error is never hidden. */
    if (!cli->filter || cli->verdict > RD_CLI_WARNING || cli->ready >= cli->out.size) {
        cli->ready = cli->out.size;
        return;
    }

    char *text = (char *)rd_buf_text(&cli->out), *end = text + cli->out.size;
    char *kept = text + cli->ready, *line = kept;

    while (cli->filter && line < end) {
        char *newline = memchr(line, '\n', end - line);

        if (!newline && cli->busy)
            break;

        size_t size = newline ? newline + 1 - line : end - line;

        if (passes(cli, line, newline ? newline : end))
            kept = (char *)memmove(kept, line, size) + size;
        line += size;
    }
    memmove(kept, line, end - line);
    cli->out.size -= line - kept;
    cli->ready = cli->filter ? (size_t)(kept - text) : cli->out.size;
}
