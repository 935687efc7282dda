#include <rondo/base/buf.h>

#include <stdio.h>
#include <string.h>

#include <rondo/base/mem.h>

#define MIN_ROOM 64

RD_MTYPE(buffer_memory, "librondo", "Buffer");

/* Moves the content to the start of the allocation. */
static void reclaim_consumed(struct rd_buf *buf)
{
    if (!buf->consumed)
        return;
    buf->data = memmove(buf->data - buf->consumed, buf->data, buf->size);
    buf->room += buf->consumed;
    buf->consumed = 0;
}

void rd_buf_reserve(struct rd_buf *buf, size_t size)
{
    if (buf->room - buf->size >= size)
        return;

    /* A move must be paid for by as many consumed bytes, or else by doubling. */
    bool move_is_cheap = buf->consumed >= buf->size;
    size_t needed;

    reclaim_consumed(buf);
    if (move_is_cheap && buf->room - buf->size >= size)
        return;
    if (__builtin_add_overflow(buf->size, size, &needed))
        needed = SIZE_MAX;
    buf->room = RD_MAX(needed, RD_MAX(2 * buf->room, MIN_ROOM));
    buf->data = rd_realloc(&buffer_memory, buf->data, buf->room);
}

void rd_buf_vprintf(struct rd_buf *buf, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);
    rd_buf_reserve(buf, MIN_ROOM);

    int length = vsnprintf((char *)buf->data + buf->size, buf->room - buf->size, format, arguments);

    if (length > 0 && (size_t)length >= buf->room - buf->size) {
        rd_buf_reserve(buf, (size_t)length + 1);
        vsnprintf((char *)buf->data + buf->size, (size_t)length + 1, format, again);
    }
    if (length > 0)
        buf->size += length;
    va_end(again);
}

void rd_buf_printf(struct rd_buf *buf, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    rd_buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void rd_buf_decimal(struct rd_buf *buf, uint64_t value)
{
    size_t digits = 1;

    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digits++;
    for (uint8_t *text = rd_buf_extend(buf, digits); digits; value /= 10)
        text[--digits] = '0' + value % 10;
}

const char *rd_buf_text(struct rd_buf *buf)
{
    if (!buf->size)
        return "";
    rd_buf_reserve(buf, 1);
    buf->data[buf->size] = '\0';
    return (const char *)buf->data;
}

void rd_buf_consume(struct rd_buf *buf, size_t size)
{
    if (size >= buf->size) {
        rd_buf_clear(buf);
        return;
    }
    buf->data += size;
    buf->size -= size;
    buf->room -= size;
    buf->consumed += size;
}

void rd_buf_clear(struct rd_buf *buf)
{
    buf->size = 0;
    reclaim_consumed(buf);
}

void rd_buf_free(struct rd_buf *buf)
{
    rd_buf_clear(buf);
    rd_free(&buffer_memory, buf->data);
    *buf = (struct rd_buf){0};
}
