/*
 * A file passes through zlib and then libarchive, each of which hands on what it does not know.
 * zlib comes first because libarchive does not check gzip's CRC, and so misreads damaged files.
 */
#include "bgpd-sim/core/decompress.h"

#include <archive.h>
#include <bzlib.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define LIBRARY "libarchive.so.13"
#define BLOCK_BYTES (64 << 10)
/* What libarchive needs to recognize a further stream. */
#define LONGEST_SIGNATURE 14

/* Loaded on demand: with libxml2 and ICU, it would add to every router of a mesh. */
#define CALLS(X)                \
    X(read_new);                \
    X(read_free);               \
    X(read_open);               \
    X(read_next_header);        \
    X(read_data);               \
    X(filter_bytes);            \
    X(read_support_format_raw); \
    X(read_support_format_empty)
#define DECLARE(name) __typeof__(archive_##name) *(name)
#define RESOLVE(name) library.loaded &= (library.name = dlsym(handle, "archive_" #name)) != NULL

static const char *const filter_names[] = {
    "archive_read_support_filter_bzip2", "archive_read_support_filter_xz",
    "archive_read_support_filter_zstd",  "archive_read_support_filter_lz4",
    "archive_read_support_filter_lzip",  "archive_read_support_filter_compress"};

static struct {
    bool loaded;
    CALLS(DECLARE);
    int (*filters[RD_COUNT(filter_names)])(struct archive *reader);
} library;

struct decoder {
    gzFile gzip;
    int sink;
    bool exhausted;      /* libarchive has asked for more than there is */
    int64_t fed, passed; /* bytes into libarchive, and out of it */
    char in[BLOCK_BYTES], out[BLOCK_BYTES];
};

static void load_library(void)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);

    if (!handle)
        return;
    library.loaded = true;
    CALLS(RESOLVE);
    if (!library.loaded)
        return;

    struct archive *trial = library.read_new();

    /* A filter that was not built in answers with a warning, and would run an external program. */
    for (size_t i = 0; trial && i < RD_COUNT(filter_names); i++) {
        int (*support)(struct archive *) = dlsym(handle, filter_names[i]);

        if (support && support(trial) == ARCHIVE_OK)
            library.filters[i] = support;
    }
    library.read_free(trial);
}

/* An error of zlib's ends the input, and is asked for afterwards. */
static la_ssize_t feed(struct archive *reader, void *context, const void **block)
{
    struct decoder *decoder = context;
    int size = gzread(decoder->gzip, decoder->in, sizeof(decoder->in));

    *block = decoder->in;
    decoder->exhausted = size <= 0;
    decoder->fed += RD_MAX(size, 0);
    return RD_MAX(size, 0);
}

static bool pass_on(struct decoder *decoder, const char *bytes, ssize_t size)
{
    for (ssize_t written; size > 0; bytes += written, size -= written) {
        written = write(decoder->sink, bytes, size);
        if (written < 0)
            return false;
        decoder->passed += written;
    }
    return true;
}

/*
 * At a cut, libarchive drops up to 64 KiB that it had decoded. Collectors' and our own files are in
 * bzip2, so for that format those bytes are fetched by decoding it again.
 */
static void pass_bzip2_tail(struct decoder *decoder)
{
    int64_t known = decoder->passed;
    bz_stream stream = {0};
    int result = gzrewind(decoder->gzip) ? BZ_IO_ERROR : BZ2_bzDecompressInit(&stream, 0, 0);

    /* poll() tells of a sink that has been closed. */
    while (result == BZ_OK && !poll(&(struct pollfd){.fd = decoder->sink}, 1, 0)) {
        if (!stream.avail_in)
            stream.avail_in = feed(NULL, decoder, (const void **)&stream.next_in);
        stream.next_out = decoder->out;
        stream.avail_out = sizeof(decoder->out);
        result = BZ2_bzDecompress(&stream);

        ssize_t size = stream.next_out - decoder->out, skipped = RD_MIN(known, size);

        known -= skipped;
        if (!pass_on(decoder, decoder->out + skipped, size - skipped) ||
            (decoder->exhausted && !size))
            break;
        if (result == BZ_STREAM_END && BZ2_bzDecompressEnd(&stream) == BZ_OK)
            result = BZ2_bzDecompressInit(&stream, 0, 0);
    }
    BZ2_bzDecompressEnd(&stream);
}

static enum bgp_file_input_status pass_all(struct decoder *decoder, struct archive *reader)
{
    struct archive_entry *entry;
    ssize_t size;

    for (size_t i = 0; i < RD_COUNT(library.filters); i++)
        if (library.filters[i])
            library.filters[i](reader);
    library.read_support_format_raw(reader);
    library.read_support_format_empty(reader);
    size = library.read_open(reader, decoder, NULL, feed, NULL);
    if (size == ARCHIVE_OK)
        size = library.read_next_header(reader, &entry);
    if (size == ARCHIVE_OK)
        do
            size = library.read_data(reader, decoder->out, sizeof(decoder->out));
        while (size > 0 && pass_on(decoder, decoder->out, size));
    if (size < 0)
        return decoder->exhausted ? BGP_INPUT_CUT : BGP_INPUT_FAILED;

    /* It stops without a word at whatever is not the start of a further stream. */
    int64_t unread = decoder->fed - library.filter_bytes(reader, -1);

    return !unread ? BGP_INPUT_END : unread < LONGEST_SIGNATURE ? BGP_INPUT_CUT : BGP_INPUT_FAILED;
}

enum bgp_file_input_status bgp_decompress(int file, int sink, const char **problem)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    enum bgp_file_input_status status = BGP_INPUT_FAILED;
    struct decoder decoder = {.sink = sink};
    int error, copy;

    pthread_once(&once, load_library);
    if (!library.loaded) {
        *problem = "it takes " LIBRARY ", which is not installed";
        return BGP_INPUT_FAILED;
    }
    copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    decoder.gzip = copy < 0 ? NULL : gzdopen(copy, "rb");

    struct archive *reader = decoder.gzip ? library.read_new() : NULL;

    *problem = reader ? BGP_INPUT_DAMAGED : strerror(errno);
    if (reader)
        status = pass_all(&decoder, reader);
    library.read_free(reader);
    if (!decoder.gzip) {
        close(copy);
        return status;
    }
    gzerror(decoder.gzip, &error);
    if (error == Z_ERRNO)
        *problem = strerror(EIO);
    if (error != Z_OK)
        status = error == Z_BUF_ERROR ? BGP_INPUT_CUT : BGP_INPUT_FAILED;
    else if (status == BGP_INPUT_CUT)
        pass_bzip2_tail(&decoder);
    gzclose(decoder.gzip);
    return status;
}
