#include "bgpd-sim/mrt/output.h"

#include <bzlib.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/core/worker.h"
#include "bgpd-sim/mrt/chunk.h"
#include "bgpd-sim/mrt/spool.h"

#define BZIP2_BLOCK_SIZE 9
/*
 * Records wait in a log's spool until they nearly fill a chunk, or for a time that doubles from the
 * first of these to the second: a new log is soon readable, and an old one compresses well.
 */
#define NEARLY_A_CHUNK (MRT_CHUNK_BYTES * 6 / 7)
#define FIRST_WAIT rd_msec(250)
#define LONGEST_WAIT rd_seconds(300)
/* How long an earlier writer of the same log may take to close it. */
#define HANDOVER_TRIES 500
#define HANDOVER_USEC 20000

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
    struct rd_buf name, path; /* as given, and with links followed */
    struct rd_buf temporary;  /* of a dump */
    struct rd_buf pattern;    /* of a log */
    struct rd_buf batch;
    int fd, error;
    gzFile gzip;
    FILE *file; /* under `bzip2` */
    BZFILE *bzip2;
    struct bgp_mrt_spool spool;
    struct bgp_mrt_pause pause;
};

RD_MTYPE(output_memory, "bgpd", "MRT output");

/* The writer's calls return 0 or an errno. */
static int failure(void)
{
    return errno ? errno : EIO;
}

static void fail(struct bgp_mrt_output *output, int error)
{
    output->error = output->error ?: error;
}

/*
 * Reports on the last batch and takes the next, waiting for it until `deadline` (NULL: for ever).
 * False at the end.
 */
static bool exchange(struct bgp_mrt_output *output, const rd_time *deadline)
{
    struct timespec until = {0};

    if (deadline)
        until = (struct timespec){deadline->ns / 1000000000, deadline->ns % 1000000000};
    pthread_mutex_lock(&output->lock);
    if (output->batch.size || output->error != output->state.error)
        bgp_worker_notify(&output->writer);
    output->state.queued = output->queue.size;
    output->error = output->state.error = output->state.error ?: output->error;
    while (!output->queue.size && !output->finished &&
           !(deadline
                 ? pthread_cond_clockwait(&output->changed, &output->lock, CLOCK_MONOTONIC, &until)
                 : pthread_cond_wait(&output->changed, &output->lock)))
        ;
    rd_buf_free(&output->batch);
    output->batch = output->queue;
    output->queue = (struct rd_buf){0};
    fail(output, output->state.error);

    bool more = output->batch.size || !output->finished;

    pthread_mutex_unlock(&output->lock);
    return more;
}

/* A dump is one stream, which every reader takes. */
static int start_compressor(struct bgp_mrt_output *output)
{
    enum bgp_mrt_packing packing = bgp_mrt_packing_of(rd_buf_text(&output->path));
    int error;

    if (packing == MRT_GZIP)
        return (output->gzip = gzdopen(output->fd, "wb")) ? 0 : ENOMEM;
    output->file = fdopen(output->fd, "wb");
    if (!output->file || packing == MRT_PLAIN)
        return output->file ? 0 : ENOMEM;
    output->bzip2 = BZ2_bzWriteOpen(&error, output->file, BZIP2_BLOCK_SIZE, 0, 0);
    return output->bzip2 ? 0 : ENOMEM;
}

static int write_to_dump(struct bgp_mrt_output *output, const struct rd_buf *bytes)
{
    int result;

    errno = 0;
    if (output->gzip)
        return gzwrite(output->gzip, bytes->data, bytes->size) > 0 ? 0 : failure();
    if (!output->bzip2)
        return fwrite(bytes->data, bytes->size, 1, output->file) ? 0 : failure();
    BZ2_bzWrite(&result, output->bzip2, bytes->data, (int)bytes->size);
    return result == BZ_OK ? 0 : failure();
}

static bool close_stream(struct bgp_mrt_output *output)
{
    int result = BZ_OK;

    if (output->gzip)
        return gzclose(output->gzip) == Z_OK;
    if (!output->file)
        return !close(output->fd);
    if (!output->error)
        BZ2_bzWriteClose(&result, output->bzip2, false, NULL, NULL);
    /* libbz2 frees nothing while the file has an error. */
    if (output->error || result != BZ_OK) {
        clearerr(output->file);
        BZ2_bzWriteClose(NULL, output->bzip2, true, NULL, NULL);
    }
    return fclose(output->file) == 0 && result == BZ_OK;
}

static void close_file(struct bgp_mrt_output *output)
{
    const char *temporary = rd_buf_text(&output->temporary);

    errno = 0;
    if (!close_stream(output))
        fail(output, failure());
    if (*temporary && !output->error && rename(temporary, rd_buf_text(&output->path)) < 0)
        fail(output, errno);
    if (*temporary && output->error)
        unlink(temporary);
}

static void write_dump(struct bgp_mrt_output *output)
{
    fail(output, start_compressor(output));
    while (exchange(output, NULL))
        output->error = output->error ?: write_to_dump(output, &output->batch);
}

/* After a failure the file still ends with a whole record, so that it can be appended to. */
static int append_plain(int fd, const struct rd_buf *bytes)
{
    off_t end = lseek(fd, 0, SEEK_END);
    int error = bgp_mrt_write_at(fd, bytes->data, bytes->size, end);

    return error && ftruncate(fd, end) < 0 ? errno : error;
}

static void do_nothing(struct bgp_mrt_pause *pause)
{
}

static void write_plain_log(struct bgp_mrt_output *output)
{
    const char *path = rd_buf_text(&output->path);

    /* While another writer has the file, half a record at its end is on its way. */
    if (!flock(output->fd, LOCK_EX | LOCK_NB))
        fail(output, bgp_mrt_mend(path, &(struct bgp_mrt_pause){do_nothing}));
    flock(output->fd, LOCK_SH);

    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC); /* mending may have replaced it */

    fail(output, fd < 0 || flock(fd, LOCK_SH) < 0 ? errno : 0);
    while (exchange(output, NULL))
        output->error = output->error ?: append_plain(fd, &output->batch);
    if (fd >= 0 && close(fd) < 0)
        fail(output, errno);
}

static bool spool_batch(struct bgp_mrt_output *output, const rd_time *deadline)
{
    bool more = exchange(output, deadline);

    output->error = output->error ?: bgp_mrt_spool_add(&output->spool, &output->batch);
    return more;
}

static void spool_what_waits(struct bgp_mrt_pause *pause)
{
    spool_batch(rd_container_of(pause, struct bgp_mrt_output, pause), &(rd_time){0});
}

/* Until the log is finished, or cannot be written. Records that reached the spool stay there. */
static int move_records(struct bgp_mrt_output *output)
{
    struct bgp_mrt_spool *spool = &output->spool;
    rd_time wait = FIRST_WAIT, due = rd_monotonic();
    int error = 0;

    for (bool more = true; !error && (more || spool->moved < spool->end);) {
        bool was_empty = spool->moved == spool->end;

        if (spool->end - spool->moved >= NEARLY_A_CHUNK)
            due = rd_monotonic();
        more = spool_batch(output, was_empty ? NULL : &due);
        if (was_empty) {
            due = rd_time_add(rd_monotonic(), wait);
            wait = rd_nsec(RD_MIN(2 * wait.ns, LONGEST_WAIT.ns));
        } else if (!more || !rd_time_before(rd_monotonic(), due)) {
            error = bgp_mrt_spool_move(spool);
        }
    }
    return error;
}

static void write_compressed_log(struct bgp_mrt_output *output)
{
    const char *name = rd_buf_text(&output->name);
    int error = bgp_mrt_spool_open(&output->spool, name);

    for (int i = 0; error == EBUSY && i < HANDOVER_TRIES; i++) {
        usleep(HANDOVER_USEC);
        error = bgp_mrt_spool_open(&output->spool, name);
    }
    if (!error) {
        output->pause.call = spool_what_waits;
        error = bgp_mrt_spool_recover(&output->spool, &output->pause);
        bgp_mrt_spool_sweep(rd_buf_text(&output->pattern), &output->pause);
        error = error ?: move_records(output);
        spool_what_waits(&output->pause); /* for the next try, after a failure */
        bgp_mrt_spool_close(&output->spool);
    }
    fail(output, error);
    while (exchange(output, NULL))
        ;
}

static void run_writer(struct bgp_worker *writer)
{
    struct bgp_mrt_output *output = rd_container_of(writer, struct bgp_mrt_output, writer);

    if (output->temporary.size)
        write_dump(output);
    else if (bgp_mrt_packing_of(rd_buf_text(&output->path)) == MRT_PLAIN)
        write_plain_log(output);
    else
        write_compressed_log(output);
    close_file(output);
    pthread_mutex_lock(&output->lock);
    output->state = (struct bgp_mrt_output_state){.error = output->error, .closed = true};
    pthread_mutex_unlock(&output->lock);
    bgp_worker_notify(&output->writer);
}

static void take_news(struct bgp_worker *writer)
{
    struct bgp_mrt_output *output = rd_container_of(writer, struct bgp_mrt_output, writer);

    output->progress(output->context);
}

static const char *create_file(struct bgp_mrt_output *output, const char *path)
{
    static unsigned serial;
    char *target = realpath(path, NULL); /* a symbolic link stays, and its target is replaced */
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
    struct stat status = {.st_mode = S_IFREG | 0644};

    rd_buf_puts(&output->name, path);
    rd_buf_puts(&output->path, target ? target : path);
    free(target);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (output->pattern.size) {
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

    if (!error)
        return NULL;
    fail(output, error);
    close_file(output);
    return strerror(error);
}

static void release(struct bgp_mrt_output *output)
{
    rd_buf_free(&output->name);
    rd_buf_free(&output->pattern);
    rd_buf_free(&output->batch);
    rd_buf_free(&output->path);
    rd_buf_free(&output->temporary);
    rd_free(&output_memory, output);
}

struct bgp_mrt_output *bgp_mrt_output_open(struct event_loop *loop, const char *path,
                                           const char *pattern, bgp_mrt_output_progress *progress,
                                           void *context, const char **problem)
{
    struct bgp_mrt_output *output = rd_alloc(&output_memory, sizeof(*output));

    *output = (struct bgp_mrt_output){
        .progress = progress,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (pattern)
        rd_buf_puts(&output->pattern, pattern);
    *problem = create_file(output, path);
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
