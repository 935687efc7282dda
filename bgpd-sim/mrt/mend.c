/*
 * A stream that is cut off hides all that was appended after it. So a compressed file is taken
 * apart wherever a stream begins, each piece is read by itself, and the whole records make a new
 * file.
 */
#include "bgpd-sim/mrt/mend.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rondo/base/log.h>

#include "bgpd-sim/core/file_input.h"
#include "bgpd-sim/mrt/chunk.h"
#include "bgpd-sim/mrt/record.h"

#define SIGNATURE_BYTES 10
/* Enough of a record for begins_logged_record(). */
#define LOOKAHEAD 128

struct mending {
    const char *path;
    struct bgp_mrt_pause *pause;
    enum bgp_mrt_packing packing;
    int fd, copy; /* the file, and the new one or -1 */
    struct stat status;
    struct rd_buf records; /* on their way to the copy */
    off_t read, whole;     /* bytes of content, and of whole records in it */
    bool cut, damaged;
};

static bool is_record(const uint8_t *header)
{
    return rd_load16(header + 4) >= MRT_BGP && rd_load16(header + 4) <= MRT_LAST_TYPE &&
           rd_load32(header + 8) <= MRT_LONGEST_RECORD;
}

size_t bgp_mrt_whole_records(const uint8_t *bytes, size_t size)
{
    size_t at = 0;

    while (size - at >= MRT_HEADER_SIZE && is_record(bytes + at) &&
           size - at - MRT_HEADER_SIZE >= rd_load32(bytes + at + 8))
        at += MRT_HEADER_SIZE + rd_load32(bytes + at + 8);
    return at;
}

/* Writes chunks to the copy while more than `spared` bytes wait. */
static int write_records(struct mending *mending, size_t spared)
{
    int error = 0;

    while (!error && mending->records.size > spared) {
        size_t size = RD_MIN(mending->records.size, MRT_CHUNK_BYTES);

        error = bgp_mrt_append(mending->copy, mending->packing, mending->records.data, size);
        rd_buf_consume(&mending->records, size);
    }
    return error;
}

/* A BGP4MP record has enough redundancy to be found again among other bytes. */
static bool begins_logged_record(const uint8_t *bytes, size_t size)
{
    struct rd_reader reader = rd_reader_of(bytes, size);

    rd_read32(&reader);

    unsigned type = rd_read16(&reader), subtype = rd_read16(&reader);
    size_t end = MRT_HEADER_SIZE + (size_t)rd_read32(&reader);
    bool as4 = subtype != MRT_MESSAGE && subtype != MRT_MESSAGE_ADDPATH;

    if ((type != MRT_BGP4MP && type != MRT_BGP4MP_ET) || subtype > MRT_MESSAGE_AS4_ADDPATH)
        return false;
    rd_read_bytes(&reader, (type == MRT_BGP4MP_ET ? 4 : 0) + (as4 ? 8 : 4) + 2);

    enum bgp_family family = bgp_family_from_wire(rd_read16(&reader), BGP_SAFI_UNICAST);

    if (family == BGP_FAMILIES)
        return false;
    rd_read_bytes(&reader, 2 * (size_t)rd_family_bytes(bgp_families[family].af));

    size_t left = end - (size - reader.left);

    if (reader.failed)
        return false;
    if (subtype == MRT_STATE_CHANGE_AS4)
        return left == 4;
    rd_read_bytes(&reader, BGP_MARKER_SIZE);
    return rd_read16(&reader) == left && !reader.failed;
}

/* The offset of the first such record that begins within these `count` bytes, or else `count`. */
static size_t find_record(const struct rd_buf *bytes, size_t count)
{
    size_t at = 1;

    while (at < count && !begins_logged_record(bytes->data + at, bytes->size - at))
        at++;
    return at;
}

/* Consumes whole records, and the halves that records were appended to. Leaves a cut end. */
static void take_records(struct mending *mending, struct rd_buf *bytes, bool ended)
{
    while (bytes->size >= (ended ? MRT_HEADER_SIZE : 2 * LOOKAHEAD)) {
        size_t usable = bytes->size - (ended ? 0 : LOOKAHEAD);
        bool valid = is_record(bytes->data);
        size_t size = valid ? MRT_HEADER_SIZE + rd_load32(bytes->data + 8) : SIZE_MAX;

        if (valid && size > usable && !ended)
            return;

        bool followed =
            size < bytes->size && begins_logged_record(bytes->data + size, bytes->size - size);
        size_t step = followed ? size : find_record(bytes, RD_MIN(size, usable));

        if (step == size) {
            mending->whole += (off_t)size;
            if (mending->copy >= 0)
                rd_buf_append(&mending->records, bytes->data, size);
        } else if (valid && step == bytes->size) {
            return;
        } else {
            mending->damaged = true;
        }
        rd_buf_consume(bytes, step);
    }
}

/* Reads the whole records, and passes them to the copy if there is one. */
static int read_records(struct mending *mending, const char *path)
{
    enum bgp_file_input_status status = BGP_INPUT_MORE;
    const char *problem;
    struct bgp_file_input *input = bgp_file_input_open(path, &problem);
    struct rd_buf bytes = {0};
    int error = 0;

    if (!input)
        return errno ?: EIO;
    while (status == BGP_INPUT_MORE && !error) {
        size_t before = bytes.size;

        status = bgp_file_input_read(input, &bytes, &problem);
        mending->read += (off_t)(bytes.size - before);
        take_records(mending, &bytes, status != BGP_INPUT_MORE);
        error = write_records(mending, MRT_CHUNK_BYTES);
        mending->pause->call(mending->pause);
    }
    /* Being unable to read it says nothing about the file. */
    if (status == BGP_INPUT_FAILED && strcmp(problem, BGP_INPUT_DAMAGED) != 0)
        error = EIO;
    mending->damaged |= status == BGP_INPUT_FAILED;
    mending->cut |= status == BGP_INPUT_CUT || bytes.size;
    bgp_file_input_close(input);
    rd_buf_free(&bytes);
    return error;
}

static bool begins_stream(enum bgp_mrt_packing packing, const uint8_t *at)
{
    /* Deflate, no flags, any time, a known level, and Unix or "unknown" (RFC 1952). */
    if (packing == MRT_GZIP)
        return rd_load32(at) == 0x1f8b0800 && !(at[8] & ~6) && (at[9] == 3 || at[9] == 255);
    return !memcmp(at, "BZh", 3) &&
           (!memcmp(at + 4, "1AY&SY", 6) || !memcmp(at + 4, "\x17rE8P\x90", 6));
}

/* Where the stream after the one at `start` begins, or else the file ends. */
static off_t next_stream(const struct mending *mending, off_t start)
{
    uint8_t bytes[64 << 10];
    ssize_t size;

    for (off_t at = start + 1;
         mending->packing != MRT_PLAIN &&
         (size = pread(mending->fd, bytes, sizeof(bytes), at)) >= SIGNATURE_BYTES;
         at += size - SIGNATURE_BYTES + 1) {
        for (ssize_t i = 0; i + SIGNATURE_BYTES <= size; i++)
            if (begins_stream(mending->packing, bytes + i))
                return at + i;
        mending->pause->call(mending->pause);
    }
    return mending->status.st_size;
}

static const char *beside(const struct mending *mending, const char *suffix, struct rd_buf *name)
{
    rd_buf_clear(name);
    rd_buf_printf(name, "%s%s", mending->path, suffix);
    return rd_buf_text(name);
}

static int create(const struct mending *mending, const char *path)
{
    unlink(path);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mending->status.st_mode & 0666);
}

static int read_piece(struct mending *mending, off_t start, off_t end)
{
    struct rd_buf name = {0};
    int fd = create(mending, beside(mending, ".piece", &name)), error = fd < 0 ? errno : 0;

    while (!error && start < end) {
        ssize_t size =
            copy_file_range(mending->fd, &start, fd, NULL, RD_MIN(end - start, 1 << 20), 0);

        error = size > 0 ? 0 : size ? errno : EIO;
        mending->pause->call(mending->pause);
    }
    if (fd >= 0)
        close(fd);
    error = error ?: read_records(mending, rd_buf_text(&name));
    unlink(rd_buf_text(&name));
    rd_buf_free(&name);
    return error;
}

static int set_original_aside(const struct mending *mending)
{
    struct rd_buf name = {0};
    int error = link(mending->path, beside(mending, ".damaged", &name)) ? errno : 0;

    for (unsigned serial = 2; error == EEXIST; serial++) {
        beside(mending, ".damaged", &name);
        rd_buf_printf(&name, "%u", serial);
        error = link(mending->path, rd_buf_text(&name)) ? errno : 0;
    }
    if (!error)
        rd_log_warn("%s is damaged: it keeps the records that can be read, and %s is the original",
                    mending->path, rd_buf_text(&name));
    rd_buf_free(&name);
    return error;
}

static int rewrite(struct mending *mending)
{
    struct rd_buf name = {0};
    int error;

    mending->damaged = false;
    mending->copy = create(mending, beside(mending, ".mending", &name));
    error = mending->copy < 0 ? errno : 0;
    for (off_t start = 0, end; !error && start < mending->status.st_size; start = end) {
        end = next_stream(mending, start);
        error = read_piece(mending, start, end);
    }
    error = error ?: write_records(mending, 0);
    if (!error && fsync(mending->copy) < 0)
        error = errno;
    if (!error && mending->damaged)
        error = set_original_aside(mending);
    if (!error && rename(rd_buf_text(&name), mending->path) < 0)
        error = errno;
    if (error)
        unlink(rd_buf_text(&name));
    if (mending->copy >= 0)
        close(mending->copy);
    rd_buf_free(&mending->records);
    rd_buf_free(&name);
    return error;
}

static int mend(struct mending *mending)
{
    off_t size = mending->status.st_size;

    /* Decoding bzip2 is slow, and one stream with a proper end has not been cut. */
    if (mending->packing == MRT_BZIP2)
        return bgp_mrt_bzip2_is_open_ended(mending->fd) && next_stream(mending, 0) == size
                   ? 0
                   : rewrite(mending);

    uint8_t head[2] = {0};
    int error = read_records(mending, mending->path);

    if (error || pread(mending->fd, head, sizeof(head), 0) < 0)
        return error ?: errno;

    /* The content need not be what the name says. */
    bool is_gzip = rd_load16(head) == 0x1f8b;

    if (!mending->damaged && mending->packing == MRT_PLAIN && mending->read == size)
        return mending->cut && ftruncate(mending->fd, mending->whole) < 0 ? errno : 0;
    if (!mending->damaged && mending->packing == MRT_GZIP && is_gzip && !mending->cut)
        return 0;
    return rewrite(mending);
}

int bgp_mrt_mend(const char *path, struct bgp_mrt_pause *pause)
{
    struct mending mending = {.path = path,
                              .pause = pause,
                              .packing = bgp_mrt_packing_of(path),
                              .fd = open(path, O_RDWR | O_CLOEXEC),
                              .copy = -1};
    int error;

    if (mending.fd < 0)
        return errno == ENOENT ? 0 : errno;
    error = fstat(mending.fd, &mending.status) ? errno : 0;
    if (!error && mending.status.st_size)
        error = mend(&mending);
    close(mending.fd);
    return error;
}
