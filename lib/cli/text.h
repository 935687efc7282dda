/* Configuration files as text: reading, and lines. The shell shares this. */
#ifndef RONDO_CLI_TEXT_H
#define RONDO_CLI_TEXT_H

#include <rondo/base/buf.h>

#define CLI_NOT_UTF8 "This is not UTF-8 text: save the file as UTF-8, or convert it with iconv"

/* Returns NULL, or why the file cannot be read. */
const char *cli_text_read(const char *path, struct rd_buf *text);
/* Whether it starts with NULs, as UTF-16 or an archive does: its lines are not worth naming. */
bool cli_text_is_binary(const struct rd_buf *text);
bool cli_text_is_utf8(const char *text, size_t size);
/* The size of the first line. `*whole` also counts its end: LF, CRLF or CR. */
size_t cli_text_line(const struct rd_buf *text, size_t *whole);

#endif
