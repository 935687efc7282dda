#include "bgpd-sim/mrt/output.h"

#include <bzlib.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/worker.h"

#define BZIP2_BLOCK_SIZE 9
/* What a compressor may hold back: two of bzip2's blocks. */
#define MOST_HELD (2 << 20)

struct bgp_mrt_output {
    struct bgp_worker writer;
    bgp_mrt_output_progress *progress;
    void *context;

    pthread_mutex_t lock; /* guards the next four */
    pthread_cond_t changed;
    struct rd_buf queue;
    bool finished;
    struct bgp_mrt_output_state state;

    /* The writer's. */
    struct rd_buf path, temporary;
    int fd;
    gzFile gzip;
    FILE *file; /* under `bzip2` */
    BZFILE *bzip2;
    off_t start, taken; /* the size of the file before; the bytes given to the compressor */
    bool can_end;       /* writing stopped while there was room to end the compressed stream */
};

RD_MTYPE(output_memory, "bgpd", "MRT output");

static bool has_suffix(struct rd_buf *path, const char *suffix)
{
    const char *last_dot = strrchr(rd_buf_text(path), '.');

    return last_dot && !strcmp(last_dot, suffix);
}

/* The writer's calls return 0 or an errno. */
static int failure(void)
{
    return errno ? errno : EIO;
}

static int start_compressor(struct bgp_mrt_output *output)
{
    bool is_gzip = has_suffix(&output->path, ".gz");
    int error;

    if (!is_gzip && !has_suffix(&output->path, ".bz2"))
        return 0;
    output->start = lseek(output->fd, 0, SEEK_END);

    /* Closing the compressor closes this; the original stays, for trim(). */
    int fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return errno;
    if (is_gzip ? !(output->gzip = gzdopen(fd, "wb")) : !(output->file = fdopen(fd, "wb"))) {
        close(fd);
        return ENOMEM;
    }
    if (is_gzip)
        return 0;
    output->bzip2 = BZ2_bzWriteOpen(&error, output->file, BZIP2_BLOCK_SIZE, 0, 0);
    return output->bzip2 ? 0 : ENOMEM;
}

/* After a failure the file still ends with a whole record, so that it can be appended to. */
static int write_plain(int fd, struct rd_buf *bytes)
{
    off_t before = lseek(fd, 0, SEEK_END);

    errno = 0;
    while (bytes->size) {
        ssize_t written = write(fd, bytes->data, bytes->size);

        if (written <= 0) {
            int error = failure();

            return ftruncate(fd, before) < 0 ? failure() : error;
        }
        rd_buf_consume(bytes, written);
    }
    return 0;
}

/* The most that `size` bytes can become, with the stream's header and trailer. */
static off_t compressed_bound(off_t size)
{
    return size + size / 64 + 1024;
}

/* A stream that is cut off would hide all that is appended later. So its end gets its room early.
 */
static int claim_room(struct bgp_mrt_output *output, off_t size)
{
    off_t end = lseek(output->fd, 0, SEEK_END);
    off_t needed = RD_MIN(output->start + compressed_bound(output->taken + size),
                          end + MOST_HELD + compressed_bound(size));
    struct rlimit limit;

    if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)needed > limit.rlim_cur)
        return EFBIG;
    if (fallocate(output->fd, FALLOC_FL_KEEP_SIZE, end, needed - end) &&
        (errno == ENOSPC || errno == EDQUOT))
        return errno;
    output->taken += size;
    return 0;
}

static int write_bytes(struct bgp_mrt_output *output, struct rd_buf *bytes)
{
    if (!output->gzip && !output->bzip2)
        return write_plain(output->fd, bytes);

    int result = output->temporary.size ? 0 : claim_room(output, (off_t)bytes->size);

    if (result) {
        output->can_end = output->taken > 0;
        return result;
    }
    errno = 0;
    if (output->gzip)
        return gzwrite(output->gzip, bytes->data, bytes->size) > 0 ? 0 : failure();
    BZ2_bzWrite(&result, output->bzip2, bytes->data, (int)bytes->size);
    return result == BZ_OK ? 0 : failure();
}

static bool close_compressor(struct bgp_mrt_output *output, bool abandon)
{
    int result = BZ_OK;

    if (output->gzip)
        return gzclose(output->gzip) == Z_OK;
    if (!output->file)
        return true;
    if (!abandon)
        BZ2_bzWriteClose(&result, output->bzip2, false, NULL, NULL);
    /* libbz2 frees nothing while the file has an error. */
    if (abandon || result != BZ_OK) {
        clearerr(output->file);
        BZ2_bzWriteClose(NULL, output->bzip2, true, NULL, NULL);
    }
    return fclose(output->file) == 0 && result == BZ_OK;
}

/* Gives back the room that was claimed; and takes away a compressed stream that has no end. */
static bool trim(struct bgp_mrt_output *output, bool is_whole)
{
    return !ftruncate(output->fd, is_whole ? lseek(output->fd, 0, SEEK_END) : output->start);
}

static int close_file(struct bgp_mrt_output *output, int error)
{
    const char *temporary = rd_buf_text(&output->temporary);

    bool is_compressed = output->gzip || output->file, abandon = error && !output->can_end;

    errno = 0;

    bool ended = close_compressor(output, abandon);

    if (!ended && !error)
        error = failure();
    if (is_compressed && !*temporary && !trim(output, ended && !abandon) && !error)
        error = errno;
    if (close(output->fd) && !error)
        error = errno;
    if (*temporary && !error && rename(temporary, rd_buf_text(&output->path)) < 0)
        error = errno;
    if (*temporary && error)
        unlink(temporary);
    return error;
}

/* Reports on the last batch and waits for the next, which is empty at the end. */
static int exchange(struct bgp_mrt_output *output, struct rd_buf *batch, int error)
{
    pthread_mutex_lock(&output->lock);
    output->state.queued = output->queue.size;
    if (!output->state.error)
        output->state.error = error;
    bgp_worker_notify(&output->writer);
    while (!output->queue.size && !output->finished)
        pthread_cond_wait(&output->changed, &output->lock);
    rd_buf_free(batch);
    *batch = output->queue;
    output->queue = (struct rd_buf){0};
    error = output->state.error;
    pthread_mutex_unlock(&output->lock);
    return error;
}

static void run_writer(struct bgp_worker *writer)
{
    struct bgp_mrt_output *output = rd_container_of(writer, struct bgp_mrt_output, writer);
    struct rd_buf batch = {0};
    int error = exchange(output, &batch, start_compressor(output));

    while (batch.size)
        error = exchange(output, &batch, error ? error : write_bytes(output, &batch));
    error = close_file(output, error);
    pthread_mutex_lock(&output->lock);
    output->state = (struct bgp_mrt_output_state){.error = error, .closed = true};
    pthread_mutex_unlock(&output->lock);
    bgp_worker_notify(&output->writer);
}

static void take_news(struct bgp_worker *writer)
{
    struct bgp_mrt_output *output = rd_container_of(writer, struct bgp_mrt_output, writer);

    output->progress(output->context);
}

static const char *create_file(struct bgp_mrt_output *output, const char *path,
                               enum bgp_mrt_output_mode mode)
{
    static unsigned serial;
    char *target = realpath(path, NULL); /* a symbolic link stays, and its target is replaced */
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
    struct stat status = {.st_mode = S_IFREG | 0644};

    rd_buf_puts(&output->path, target ? target : path);
    free(target);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (mode == MRT_APPEND) {
        output->fd = open(path, flags | O_APPEND, 0644);
    } else {
        rd_buf_printf(&output->temporary, "%s.%d-%u.tmp", rd_buf_text(&output->path), getpid(),
                      __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED));
        output->fd = open(rd_buf_text(&output->temporary), flags | O_EXCL, status.st_mode & 0666);
    }
    return output->fd < 0 ? strerror(errno) : NULL;
}

static const char *start_writer(struct bgp_mrt_output *output, struct event_loop *loop)
{
    int error = bgp_worker_start(&output->writer, loop, run_writer, take_news);

    return error ? strerror(close_file(output, error)) : NULL;
}

static void release(struct bgp_mrt_output *output)
{
    rd_buf_free(&output->path);
    rd_buf_free(&output->temporary);
    rd_free(&output_memory, output);
}

struct bgp_mrt_output *bgp_mrt_output_open(struct event_loop *loop, const char *path,
                                           enum bgp_mrt_output_mode mode,
                                           bgp_mrt_output_progress *progress, void *context,
                                           const char **problem)
{
    struct bgp_mrt_output *output = rd_alloc(&output_memory, sizeof(*output));

    *output = (struct bgp_mrt_output){
        .progress = progress,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    *problem = create_file(output, path, mode);
    if (!*problem)
        *problem = start_writer(output, loop);
    if (*problem) {
        release(output);
        return NULL;
    }
    return output;
}

void bgp_mrt_output_write(struct bgp_mrt_output *output, struct rd_buf *bytes)
{
    pthread_mutex_lock(&output->lock);
    rd_buf_append(&output->queue, bytes->data, bytes->size);
    output->state.queued += bytes->size;
    pthread_mutex_unlock(&output->lock);
    pthread_cond_signal(&output->changed);
    rd_buf_clear(bytes);
}

static void finish(struct bgp_mrt_output *output, bool abandon)
{
    pthread_mutex_lock(&output->lock);
    if (abandon && !output->finished)
        output->state.error = ECANCELED;
    output->finished = true;
    pthread_mutex_unlock(&output->lock);
    pthread_cond_signal(&output->changed);
}

void bgp_mrt_output_finish(struct bgp_mrt_output *output)
{
    finish(output, false);
}

struct bgp_mrt_output_state bgp_mrt_output_state(struct bgp_mrt_output *output)
{
    pthread_mutex_lock(&output->lock);

    struct bgp_mrt_output_state state = output->state;

    pthread_mutex_unlock(&output->lock);
    return state;
}

void bgp_mrt_output_free(struct bgp_mrt_output *output)
{
    finish(output, output->temporary.size > 0);
    bgp_worker_join(&output->writer);
    release(output);
}
