/* Whole numbers written in decimal: digits alone, with no sign and no blank. */
#ifndef RONDO_BASE_DECIMAL_H
#define RONDO_BASE_DECIMAL_H

#include <rondo/base/api.h>

/* Reads the digits that `text` starts with. Returns what follows; or NULL for none, or too many. */
static inline const char *rd_decimal_read(const char *text, uint32_t max, uint32_t *number)
{
    const char *end = text;
    uint64_t value = 0;

    for (; *end >= '0' && *end <= '9' && value <= max; end++)
        value = value * 10 + (uint64_t)(*end - '0');
    if (end == text || value > max)
        return NULL;
    *number = (uint32_t)value;
    return end;
}

/* Whether all of `text` is a number of at most `max`. */
static inline bool rd_decimal_parse(const char *text, uint32_t max, uint32_t *number)
{
    const char *end = rd_decimal_read(text, max, number);

    return end && !*end;
}

#endif
