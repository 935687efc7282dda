/* A growing byte queue: append at the end, consume from the front. All zeroes is an empty one. */
#ifndef RONDO_BASE_BUF_H
#define RONDO_BASE_BUF_H

#include <stdarg.h>

#include <rondo/base/reader.h>

RD_BEGIN_DECLS

struct rd_buf {
    uint8_t *data; /* the first unconsumed byte */
    size_t size;   /* bytes held; lower it to take back what was appended */
    size_t room;   /* bytes allocated from `data` on */
    size_t consumed;
};

/* Makes room for `size` more bytes. May move `data`. */
void rd_buf_reserve(struct rd_buf *buf, size_t size);

/* Appends `size` uninitialised bytes and returns them. */
static inline uint8_t *rd_buf_extend(struct rd_buf *buf, size_t size)
{
    if (rd_unlikely(buf->room - buf->size <= size))
        rd_buf_reserve(buf, size + 1);
    buf->size += size;
    return buf->data + buf->size - size;
}

/* Append bytes, a string without its NUL, or a number in network order. */
static inline void rd_buf_append(struct rd_buf *buf, const void *bytes, size_t size)
{
    if (size)
        __builtin_memcpy(rd_buf_extend(buf, size), bytes, size);
}
static inline void rd_buf_puts(struct rd_buf *buf, const char *text)
{
    rd_buf_append(buf, text, __builtin_strlen(text));
}
static inline void rd_buf_put8(struct rd_buf *buf, uint8_t value)
{
    *rd_buf_extend(buf, 1) = value;
}
static inline void rd_buf_put16(struct rd_buf *buf, uint16_t value)
{
    rd_store16(rd_buf_extend(buf, 2), value);
}
static inline void rd_buf_put32(struct rd_buf *buf, uint32_t value)
{
    rd_store32(rd_buf_extend(buf, 4), value);
}

/* Append text. rd_buf_decimal() is "%ju" without the cost of printf. */
void rd_buf_printf(struct rd_buf *buf, const char *format, ...) RD_PRINTF(2, 3);
void rd_buf_vprintf(struct rd_buf *buf, const char *format, va_list arguments) RD_PRINTF(2, 0);
void rd_buf_decimal(struct rd_buf *buf, uint64_t value);

/* The content with a NUL after it, valid until the next change. Never NULL. */
const char *rd_buf_text(struct rd_buf *buf);
/* Drops the first `size` bytes, in amortised constant time. */
void rd_buf_consume(struct rd_buf *buf, size_t size);
/* Empties the buffer and keeps its memory. */
void rd_buf_clear(struct rd_buf *buf);
/* Empties the buffer and frees its memory. It may be used again. */
void rd_buf_free(struct rd_buf *buf);

RD_END_DECLS

#endif
