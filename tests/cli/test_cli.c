#include <rondo/base/mem.h>

#include "tests/cli/harness.h"

struct rd_cli *session;

int open_session(void **state)
{
    session = rd_cli_new(NULL, NULL, NULL);
    rd_settings_keep_foreign_lines(rd_cli_settings(session), true);
    return 0;
}

int close_session(void **state)
{
    rd_cli_free(session);
    rd_cli_free_grammar();
    return rd_mem_outstanding() != 0;
}

const char *run(const char *line, enum rd_cli_status status)
{
    rd_buf_clear(rd_cli_out(session));

    enum rd_cli_status actual = rd_cli_execute(session, line);
    const char *output = rd_buf_text(rd_cli_out(session));

    if (actual != status)
        fail_msg("\"%.200s\" gave %d, not %d: %s", line, actual, status, output);
    return output;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text);
}

int main(void)
{
    return grammar_tests() | file_tests() | output_tests();
}
