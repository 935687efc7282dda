#include "lib/cli/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rondo/cli/config.h>

#define CHUNK 65536

static const char too_large[] = "the file is larger than 256 MiB";

static const char *read_all(int fd, struct rd_buf *text)
{
    struct stat status;

    if (!fstat(fd, &status) && status.st_size > RD_CONFIG_MAX_BYTES)
        return too_large;
    while (text->size <= RD_CONFIG_MAX_BYTES) {
        ssize_t size = read(fd, rd_buf_extend(text, CHUNK), CHUNK);

        text->size -= CHUNK - RD_MAX(size, 0);
        if (!size)
            return NULL;
        if (size < 0 && errno != EINTR)
            return strerror(errno);
    }
    return too_large;
}

const char *cli_text_read(const char *path, struct rd_buf *text)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return strerror(errno);

    const char *error = read_all(fd, text);

    close(fd);
    return error;
}

bool cli_text_is_binary(const struct rd_buf *text)
{
    size_t whole;

    cli_text_line(text, &whole);
    return text->size && memchr(text->data, 0, RD_MIN(whole + 1, text->size));
}

bool cli_text_is_utf8(const char *text, size_t size)
{
    uint8_t bits = 0;

    for (size_t i = 0; i < size; i++)
        bits |= text[i];
    if (!(bits & 0x80))
        return true;

    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    struct rd_buf copy = {0};
    size_t room = size;
    char *from = (char *)text, *to = (char *)rd_buf_extend(&copy, room);

    if (checker != (iconv_t)-1) {
        iconv(checker, &from, &size, &to, &room);
        iconv_close(checker);
    }
    rd_buf_free(&copy);
    return !size;
}

size_t cli_text_line(const struct rd_buf *text, size_t *whole)
{
    size_t size = 0, end;

    while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r')
        size++;
    /* A file that was converted twice ends its lines in CR CR LF. */
    for (end = size; end < text->size && end < size + 2 && text->data[end] == '\r'; end++)
        continue;
    *whole = end < text->size && text->data[end] == '\n' ? end + 1 : RD_MIN(size + 1, text->size);
    return size;
}
