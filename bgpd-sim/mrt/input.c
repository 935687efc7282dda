#include "bgpd-sim/mrt/input.h"

#include <bzlib.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <rondo/base/mem.h>

#define STEP_OUTPUT (16 << 10)
/* libbz2 decodes all that it is given before it returns anything, so it is given little. */
#define STEP_BZIP2_INPUT 2048

struct bgp_mrt_input {
    int fd;
    gzFile gzip; /* zlib also passes plain files through; NULL for bzip2 */
    bz_stream bzip2;
    bool in_stream;
    char compressed[STEP_BZIP2_INPUT];
};

RD_MTYPE(input_memory, "bgpd", "MRT input");

/* "BZh" alone is also the timestamp of a plain file of April 2005. */
static bool is_bzip2(int fd)
{
    char head[10];

    return pread(fd, head, sizeof(head), 0) == sizeof(head) && !memcmp(head, "BZh", 3) &&
           (!memcmp(head + 4, "1AY&SY", 6) || !memcmp(head + 4, "\x17rE8P\x90", 6));
}

struct bgp_mrt_input *bgp_mrt_input_open(const char *path, const char **problem)
{
    /* Without O_NONBLOCK, merely opening a FIFO would wait. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    gzFile gzip = NULL;

    if (fd < 0) {
        *problem = strerror(errno);
        return NULL;
    }
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        *problem = "it is not a regular file";
    } else if (!is_bzip2(fd) && !(gzip = gzdopen(fd, "rb"))) {
        *problem = strerror(ENOMEM);
    } else {
        struct bgp_mrt_input *input = rd_zalloc(&input_memory, sizeof(*input));

        input->fd = fd;
        input->gzip = gzip;
        return input;
    }
    close(fd);
    return NULL;
}

void bgp_mrt_input_close(struct bgp_mrt_input *input)
{
    if (input->in_stream)
        BZ2_bzDecompressEnd(&input->bzip2);
    if (input->gzip)
        gzclose(input->gzip);
    else
        close(input->fd);
    rd_free(&input_memory, input);
}

static enum bgp_mrt_input_status read_gzip(gzFile gzip, struct rd_buf *out, const char **problem)
{
    int size = gzread(gzip, out->data + out->size, STEP_OUTPUT), error;

    if (size > 0) {
        out->size += size;
        return MRT_INPUT_MORE;
    }
    gzerror(gzip, &error);
    if (error == Z_OK || error == Z_BUF_ERROR)
        return error == Z_OK ? MRT_INPUT_END : MRT_INPUT_CUT;
    *problem = error == Z_ERRNO ? strerror(errno) : "its gzip data is damaged";
    return MRT_INPUT_FAILED;
}

/* A file may hold several streams, as parallel compressors write it. */
static enum bgp_mrt_input_status read_bzip2(struct bgp_mrt_input *input, struct rd_buf *out,
                                            const char **problem)
{
    bz_stream *stream = &input->bzip2;

    if (!stream->avail_in) {
        ssize_t size = read(input->fd, input->compressed, sizeof(input->compressed));

        if (size < 0) {
            *problem = strerror(errno);
            return MRT_INPUT_FAILED;
        }
        if (!size && !input->in_stream)
            return MRT_INPUT_END;
        stream->next_in = input->compressed;
        stream->avail_in = size;
    }
    if (!input->in_stream)
        input->in_stream = BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK;
    stream->next_out = (char *)out->data + out->size;
    stream->avail_out = STEP_OUTPUT;

    bool had_input = stream->avail_in > 0;
    int result = input->in_stream ? BZ2_bzDecompress(stream) : BZ_MEM_ERROR;

    if (result != BZ_OK && result != BZ_STREAM_END) {
        *problem = result == BZ_MEM_ERROR ? strerror(ENOMEM) : "its bzip2 data is damaged";
        return MRT_INPUT_FAILED;
    }
    out->size += STEP_OUTPUT - stream->avail_out;
    if (result == BZ_STREAM_END) {
        BZ2_bzDecompressEnd(stream);
        input->in_stream = false;
    } else if (!had_input && stream->avail_out == STEP_OUTPUT) {
        return MRT_INPUT_CUT;
    }
    return MRT_INPUT_MORE;
}

enum bgp_mrt_input_status bgp_mrt_input_read(struct bgp_mrt_input *input, struct rd_buf *out,
                                             const char **problem)
{
    rd_buf_reserve(out, STEP_OUTPUT);
    return input->gzip ? read_gzip(input->gzip, out, problem) : read_bzip2(input, out, problem);
}
