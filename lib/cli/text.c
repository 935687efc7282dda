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
    return error ? error : cli_text_decode(text);
}

/* Appends as UTF-8, or appends nothing and returns false. */
static bool convert(struct rd_buf *out, const char *encoding, const void *bytes, size_t size)
{
    iconv_t converter = iconv_open("UTF-8", encoding);

    if (converter == (iconv_t)-1)
        return false;

    size_t start = out->size, room = 3 * size;
    char *from = (char *)bytes, *to = (char *)rd_buf_extend(out, room);
    bool converted = iconv(converter, &from, &size, &to, &room) != (size_t)-1;

    out->size = converted ? out->size - room : start;
    iconv_close(converter);
    return converted;
}

/* By its byte-order mark, or else by where the zeroes are in its first characters. */
static const char *wide_encoding(const struct rd_buf *text)
{
    uint32_t start = text->size < 4 ? UINT32_MAX : rd_load32(text->data);

    if (text->size == 2)
        start = (uint32_t)rd_load16(text->data) << 16 | 0xffff;
    if (start == 0xfffe0000 || start == 0x0000feff)
        return "UTF-32";
    if (start >> 16 == 0xfffe || start >> 16 == 0xfeff)
        return "UTF-16";
    if (start >> 24 && start & 0xff00 && !(start & 0x00ff00ff))
        return "UTF-16LE";
    if (start & 0xff && start & 0xff0000 && !(start & 0xff00ff00))
        return "UTF-16BE";
    return NULL;
}

const char *cli_text_decode(struct rd_buf *text)
{
    const char *encoding = wide_encoding(text);
    size_t whole;

    if (encoding) {
        struct rd_buf wide = *text;

        *text = (struct rd_buf){0};

        bool converted = convert(text, encoding, wide.data, wide.size);

        rd_buf_free(&wide);
        if (!converted)
            return "the file starts as UTF-16 or UTF-32, but is damaged or cut short";
    }
    if (text->size && memchr(text->data, 0, cli_text_line(text, &whole)))
        return "not a text file";
    return NULL;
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

bool cli_text_append_line(struct rd_buf *out, const char *line, size_t size)
{
    uint8_t bits = 0;

    for (size_t i = 0; i < size; i++)
        bits |= line[i];
    if (bits & 0x80)
        return convert(out, "UTF-8", line, size) || convert(out, "CP1252", line, size);
    rd_buf_append(out, line, size);
    return true;
}
