/* Configuration files as text: reading, decoding and lines. The shell shares this. */
#ifndef RONDO_CLI_TEXT_H
#define RONDO_CLI_TEXT_H

#include <rondo/base/buf.h>

/* These two return NULL, or why the file is of no use. */
const char *cli_text_read(const char *path, struct rd_buf *text);
/* Turns UTF-16 and UTF-32 into UTF-8. */
const char *cli_text_decode(struct rd_buf *text);
/* The size of the first line. `*whole` also counts its end: LF, CRLF or CR. */
size_t cli_text_line(const struct rd_buf *text, size_t *whole);
/* Appends a line as UTF-8, taking it for Windows-1252 if it is not that already. */
bool cli_text_append_line(struct rd_buf *out, const char *line, size_t size);

#endif
