/*
 * A cursor over untrusted bytes, in network order. A read past the end yields zero and sets
 * `failed`, which stays set, so a decoder may read a whole structure and check once.
 */
#ifndef RONDO_BASE_READER_H
#define RONDO_BASE_READER_H

#include <rondo/base/api.h>

struct rd_reader {
    const uint8_t *at;
    size_t left;
    bool failed;
};

/* Big-endian loads and stores at any alignment. */
static inline uint16_t rd_load16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}
static inline uint32_t rd_load32(const uint8_t *at)
{
    uint32_t value;
    __builtin_memcpy(&value, at, 4);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    value = __builtin_bswap32(value);
#endif
    return value;
}
static inline uint64_t rd_load64(const uint8_t *at)
{
    return (uint64_t)rd_load32(at) << 32 | rd_load32(at + 4);
}
static inline void rd_store16(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}
static inline void rd_store32(uint8_t *at, uint32_t value)
{
    rd_store16(at, (uint16_t)(value >> 16));
    rd_store16(at + 2, (uint16_t)value);
}
static inline void rd_store64(uint8_t *at, uint64_t value)
{
    rd_store32(at, (uint32_t)(value >> 32));
    rd_store32(at + 4, (uint32_t)value);
}

/* A cursor over `size` bytes. */
static inline struct rd_reader rd_reader_of(const void *bytes, size_t size)
{
    struct rd_reader reader = {(const uint8_t *)bytes, size, false};
    return reader;
}

/* Consumes `size` bytes and returns them; or fails, consumes everything and returns NULL. */
static inline const uint8_t *rd_read_bytes(struct rd_reader *reader, size_t size)
{
    const uint8_t *bytes = reader->at;

    if (rd_unlikely(size > reader->left)) {
        reader->left = 0;
        reader->failed = true;
        return NULL;
    }
    if (size)
        reader->at += size;
    reader->left -= size;
    return bytes;
}

/* Consumes a nested field and returns a cursor that cannot leave it. On failure both fail. */
static inline struct rd_reader rd_read_field(struct rd_reader *reader, size_t size)
{
    const uint8_t *bytes = rd_read_bytes(reader, size);
    struct rd_reader field = {bytes, bytes ? size : 0, reader->failed};
    return field;
}

/* Consume one number each. */
static inline uint8_t rd_read8(struct rd_reader *reader)
{
    const uint8_t *at = rd_read_bytes(reader, 1);
    return at ? *at : 0;
}
static inline uint16_t rd_read16(struct rd_reader *reader)
{
    const uint8_t *at = rd_read_bytes(reader, 2);
    return at ? rd_load16(at) : 0;
}
static inline uint32_t rd_read32(struct rd_reader *reader)
{
    const uint8_t *at = rd_read_bytes(reader, 4);
    return at ? rd_load32(at) : 0;
}

#endif
