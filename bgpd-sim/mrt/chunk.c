#include "bgpd-sim/mrt/chunk.h"

#include <bzlib.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <rondo/base/buf.h>

/* A bzip2 stream is this header, blocks, the end mark, a CRC of the blocks' CRCs, and padding. */
#define BZIP2_HEADER "BZh9"
#define BZIP2_END_MARK 0x177245385090U
enum {
    BZIP2_HEADER_BYTES = 4,
    BZIP2_TRAILER_BITS = 48 + 32,
    GZIP_WINDOW = 16 + MAX_WBITS,
};

struct bit_writer {
    struct rd_buf *out;
    uint64_t waiting;
    unsigned count;
};

enum bgp_mrt_packing bgp_mrt_packing_of(const char *path)
{
    const char *suffix = strrchr(path, '.') ?: "";

    return !strcmp(suffix, ".gz") ? MRT_GZIP : !strcmp(suffix, ".bz2") ? MRT_BZIP2 : MRT_PLAIN;
}

int bgp_mrt_write_at(int fd, const void *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, (const char *)bytes + done, size - done, offset + (off_t)done);

        if (written <= 0)
            return written ? errno : EIO;
        done += written;
    }
    return 0;
}

static off_t tail_offset(const struct bgp_mrt_file_end *end)
{
    return RD_MAX(end->size - MRT_TAIL_BYTES, 0);
}

int bgp_mrt_find_end(int fd, struct bgp_mrt_file_end *end)
{
    memset(end, 0, sizeof(*end));
    end->size = lseek(fd, 0, SEEK_END);
    return pread(fd, end->tail, MRT_TAIL_BYTES, tail_offset(end)) < 0 ? errno : 0;
}

int bgp_mrt_restore_end(int fd, const struct bgp_mrt_file_end *end)
{
    if (ftruncate(fd, end->size) < 0)
        return errno;
    return bgp_mrt_write_at(fd, end->tail, end->size - tail_offset(end), tail_offset(end));
}

static uint64_t get_bits(const uint8_t *bytes, size_t at, unsigned count)
{
    uint64_t value = 0;

    for (; count--; at++)
        value = value << 1 | (bytes[at / 8] >> (7 - at % 8) & 1);
    return value;
}

static void put_bits(struct bit_writer *writer, uint64_t value, unsigned count)
{
    writer->waiting = writer->waiting << count | value;
    for (writer->count += count; writer->count >= 8; writer->count -= 8)
        rd_buf_put8(writer->out, (uint8_t)(writer->waiting >> (writer->count - 8)));
}

static void copy_bits(struct bit_writer *writer, const uint8_t *bytes, size_t count)
{
    for (; count >= 8; count -= 8)
        put_bits(writer, *bytes++, 8);
    put_bits(writer, get_bits(bytes, 0, count), count);
}

/* How many bits of a stream's last MRT_TAIL_BYTES come before its trailer; -1 if it has none. */
static int bits_before_trailer(const uint8_t *tail)
{
    for (int bits = 8 * MRT_TAIL_BYTES - BZIP2_TRAILER_BITS; bits > 0; bits--)
        if (get_bits(tail, bits, 48) == BZIP2_END_MARK)
            return bits;
    return -1;
}

bool bgp_mrt_bzip2_is_open_ended(int fd)
{
    struct bgp_mrt_file_end end;
    char head[BZIP2_HEADER_BYTES];

    return !bgp_mrt_find_end(fd, &end) &&
           (!end.size ||
            (pread(fd, head, sizeof(head), 0) == sizeof(head) &&
             !memcmp(head, BZIP2_HEADER, sizeof(head)) && bits_before_trailer(end.tail) > 0));
}

/* What replaces the file's `tail` so that its stream also has the one block of `stream`. */
static int splice_block(const uint8_t *tail, const struct rd_buf *stream, struct rd_buf *out)
{
    const uint8_t *own_tail = stream->data + stream->size - MRT_TAIL_BYTES;
    int kept = bits_before_trailer(tail), last = bits_before_trailer(own_tail);
    const uint8_t *block = stream->data + BZIP2_HEADER_BYTES;
    struct bit_writer writer = {.out = out};

    if (kept < 0 || last < 0)
        return EBADMSG;

    uint32_t crc = (uint32_t)get_bits(tail, kept + 48, 32);

    copy_bits(&writer, tail, kept);
    copy_bits(&writer, block, 8 * (own_tail - block) + last);
    put_bits(&writer, BZIP2_END_MARK, 48);
    put_bits(&writer, (crc << 1 | crc >> 31) ^ get_bits(own_tail, last + 48, 32), 32);
    put_bits(&writer, 0, 7);
    return 0;
}

static bool compress_chunk(enum bgp_mrt_packing packing, const uint8_t *bytes, size_t size,
                           struct rd_buf *out)
{
    unsigned room = size + size / 64 + 1024;

    rd_buf_reserve(out, room);
    if (packing == MRT_BZIP2) {
        int result =
            BZ2_bzBuffToBuffCompress((char *)out->data, &room, (char *)bytes, size, 9, 0, 0);

        out->size = result == BZ_OK ? room : 0;
        return result == BZ_OK;
    }

    z_stream stream = {
        .next_in = bytes, .avail_in = size, .next_out = out->data, .avail_out = room};
    bool done = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
                             Z_DEFAULT_STRATEGY) == Z_OK &&
                deflate(&stream, Z_FINISH) == Z_STREAM_END;

    out->size = stream.total_out;
    deflateEnd(&stream);
    return done;
}

static int write_chunk(int fd, const struct bgp_mrt_file_end *end, enum bgp_mrt_packing packing,
                       const uint8_t *bytes, size_t size)
{
    struct rd_buf packed = {0}, spliced = {0};
    int error;

    if (packing == MRT_PLAIN)
        return bgp_mrt_write_at(fd, bytes, size, end->size);
    if (!compress_chunk(packing, bytes, size, &packed))
        error = ENOMEM;
    else if (packing == MRT_GZIP || !end->size)
        error = bgp_mrt_write_at(fd, packed.data, packed.size, end->size);
    else
        error = splice_block(end->tail, &packed, &spliced)
                    ?: bgp_mrt_write_at(fd, spliced.data, spliced.size, tail_offset(end));
    rd_buf_free(&packed);
    rd_buf_free(&spliced);
    return error;
}

int bgp_mrt_append(int fd, enum bgp_mrt_packing packing, const uint8_t *bytes, size_t size)
{
    struct bgp_mrt_file_end end;
    int error = bgp_mrt_find_end(fd, &end);

    /* Even without records, a compressed file has a header and a trailer. */
    if (error || (!size && end.size))
        return error;
    error = write_chunk(fd, &end, packing, size ? bytes : (const uint8_t *)"", size);
    if (error)
        bgp_mrt_restore_end(fd, &end);
    return error;
}
