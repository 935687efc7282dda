#include "bgpd-sim/mrt/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rondo/base/log.h>

#include "bgpd-sim/mrt/chunk.h"
#include "bgpd-sim/mrt/record.h"

/*
 * A spool begins with this record of type NULL, which readers skip. It lies within one page, so a
 * kill cannot tear it.
 */
struct progress {
    uint8_t header[MRT_HEADER_SIZE];
    uint32_t moving; /* a chunk is on its way to the log with this inode and this end */
    int64_t moved;
    uint64_t inode;
    struct bgp_mrt_file_end end;
};

#define FIRST_RECORD ((off_t)sizeof(struct progress))

static int note_progress(const struct bgp_mrt_spool *spool, bool moving)
{
    struct progress progress;
    struct stat log;

    memset(&progress, 0, sizeof(progress));
    rd_store32(progress.header + 8, sizeof(progress) - MRT_HEADER_SIZE);
    progress.moved = spool->moved;
    progress.moving = moving;
    if (moving) {
        if (fstat(spool->log, &log) < 0 || bgp_mrt_find_end(spool->log, &progress.end))
            return errno;
        progress.inode = log.st_ino;
    }
    return bgp_mrt_write_at(spool->fd, &progress, sizeof(progress), 0);
}

/* Takes back a move that a kill interrupted, unless the log has been replaced since. */
static int undo_move(struct bgp_mrt_spool *spool, const struct progress *progress)
{
    int log = open(rd_buf_text(&spool->log_path), O_RDWR | O_CLOEXEC), error = 0;
    struct stat status;

    if (log < 0)
        return errno == ENOENT ? 0 : errno;
    if (!fstat(log, &status) && status.st_ino == progress->inode &&
        status.st_size >= progress->end.size)
        error = bgp_mrt_restore_end(log, &progress->end);
    close(log);
    return error;
}

/* Reads the whole records at `offset` that make a chunk. */
static int read_chunk(const struct bgp_mrt_spool *spool, off_t offset, struct rd_buf *chunk)
{
    rd_buf_clear(chunk);
    rd_buf_reserve(chunk, MRT_CHUNK_BYTES);

    ssize_t size = pread(spool->fd, chunk->data, MRT_CHUNK_BYTES, offset);

    if (size < 0)
        return errno;
    chunk->size = bgp_mrt_whole_records(chunk->data, size);
    return 0;
}

static int resume(struct bgp_mrt_spool *spool, off_t size)
{
    struct progress progress = {0};
    struct rd_buf chunk = {0};
    int error = 0;

    if (size >= FIRST_RECORD && pread(spool->fd, &progress, sizeof(progress), 0) < 0)
        return errno;
    if (size >= FIRST_RECORD && rd_load32(progress.header + 8) != FIRST_RECORD - MRT_HEADER_SIZE)
        return EEXIST; /* it is somebody's file, and no spool */
    if (progress.moving)
        error = undo_move(spool, &progress);
    spool->end = spool->moved = RD_MAX(RD_MIN(progress.moved, size), FIRST_RECORD);
    while (!error && !(error = read_chunk(spool, spool->end, &chunk)) && chunk.size)
        spool->end += (off_t)chunk.size;
    rd_buf_free(&chunk);
    if (!error && ftruncate(spool->fd, spool->end) < 0)
        error = errno;
    return error ?: note_progress(spool, false);
}

static void release(struct bgp_mrt_spool *spool)
{
    if (spool->log >= 0)
        close(spool->log);
    if (spool->fd >= 0)
        close(spool->fd);
    rd_buf_free(&spool->path);
    rd_buf_free(&spool->log_path);
}

int bgp_mrt_spool_open(struct bgp_mrt_spool *spool, const char *log_path)
{
    char *target = realpath(log_path, NULL);
    struct stat status = {.st_mode = 0644};
    int error;

    *spool = (struct bgp_mrt_spool){.log = -1};
    rd_buf_puts(&spool->log_path, target ?: log_path);
    rd_buf_printf(&spool->path, "%s" MRT_SPOOL_SUFFIX, log_path);
    free(target);
    stat(log_path, &status); /* the spool is as private as the log */
    spool->fd = open(rd_buf_text(&spool->path), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                     (status.st_mode & 0666) | 0600);
    if (spool->fd < 0 || flock(spool->fd, LOCK_EX | LOCK_NB) < 0 || fstat(spool->fd, &status) < 0)
        error = errno == EWOULDBLOCK ? EBUSY : errno;
    else if (!status.st_nlink)
        error = EBUSY; /* its last writer has just removed it */
    else if ((error = resume(spool, status.st_size)) && !status.st_size)
        unlink(rd_buf_text(&spool->path));
    if (error)
        release(spool);
    return error;
}

int bgp_mrt_spool_add(struct bgp_mrt_spool *spool, const struct rd_buf *records)
{
    int error = bgp_mrt_write_at(spool->fd, records->data, records->size, spool->end);

    if (error)
        return ftruncate(spool->fd, spool->end) < 0 ? errno : error;
    spool->end += (off_t)records->size;
    return 0;
}

int bgp_mrt_spool_recover(struct bgp_mrt_spool *spool, struct bgp_mrt_pause *pause)
{
    const char *path = rd_buf_text(&spool->log_path);
    int error = bgp_mrt_mend(path, pause);

    if (error)
        return error;
    spool->log = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    return spool->log < 0 ? errno : bgp_mrt_append(spool->log, bgp_mrt_packing_of(path), NULL, 0);
}

int bgp_mrt_spool_move(struct bgp_mrt_spool *spool)
{
    struct rd_buf chunk = {0};
    int error = read_chunk(spool, spool->moved, &chunk) ?: note_progress(spool, true);

    if (!error && !chunk.size)
        error = EIO; /* someone else has changed the spool */
    if (!error)
        error = bgp_mrt_append(spool->log, bgp_mrt_packing_of(rd_buf_text(&spool->log_path)),
                               chunk.data, chunk.size);
    if (!error)
        spool->moved += (off_t)chunk.size;
    rd_buf_free(&chunk);

    int unnoted = note_progress(spool, false);

    if (error || unnoted || spool->moved < spool->end)
        return error ?: unnoted;
    /* In this order a kill leaves `moved` beyond the end, and not before records that were moved.
     */
    if (ftruncate(spool->fd, FIRST_RECORD) < 0)
        return errno;
    spool->moved = spool->end = FIRST_RECORD;
    return note_progress(spool, false);
}

void bgp_mrt_spool_close(struct bgp_mrt_spool *spool)
{
    if (spool->moved == spool->end)
        unlink(rd_buf_text(&spool->path));
    release(spool);
}

static void complete(const char *log_path, struct bgp_mrt_pause *pause)
{
    struct bgp_mrt_spool spool;
    int error = bgp_mrt_spool_open(&spool, log_path);

    if (!error) {
        error = bgp_mrt_spool_recover(&spool, pause);
        for (; !error && spool.moved < spool.end; pause->call(pause))
            error = bgp_mrt_spool_move(&spool);
        bgp_mrt_spool_close(&spool);
    }
    if (error && error != EBUSY)
        rd_log_error("Cannot complete %s from its spool: %s", log_path, strerror(error));
}

/* A conversion stands for anything, in as many folders as it makes. */
static void put_wildcards(struct rd_buf *out, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1]) {
            at += 1 + strspn(at + 1, "_-^#EO0123456789");
            rd_buf_puts(out, *at == 'D' ? "*/*/*" : "*");
            at -= !*at;
            continue;
        }
        if (strchr("*?[\\", *at))
            rd_buf_put8(out, '\\');
        rd_buf_put8(out, *at);
    }
}

void bgp_mrt_spool_sweep(const char *pattern, struct bgp_mrt_pause *pause)
{
    struct rd_buf wildcards = {0};
    glob_t found = {0};

    put_wildcards(&wildcards, pattern);
    rd_buf_puts(&wildcards, MRT_SPOOL_SUFFIX);
    glob(rd_buf_text(&wildcards), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        *strrchr(found.gl_pathv[i], '.') = '\0';
        complete(found.gl_pathv[i], pause);
    }
    globfree(&found);
    rd_buf_free(&wildcards);
}
