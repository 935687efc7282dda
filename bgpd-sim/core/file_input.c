/* The decoder's pthread writes into a pipe, which bounds how far it runs ahead. */
#include "bgpd-sim/core/file_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/core/decompress.h"

#define STEP_BYTES (64 << 10)
#define PIPE_BYTES (1 << 20)

struct bgp_file_input {
    int file, pipe[2];
    pthread_t decoder;
    bool joined;
    enum bgp_file_input_status status; /* these two are the decoder's until it is joined */
    const char *problem;
};

RD_MTYPE(input_memory, "bgpd", "MRT input");

static void *run_decoder(void *argument)
{
    struct bgp_file_input *input = argument;

    input->status = bgp_decompress(input->file, input->pipe[1], &input->problem);
    close(input->pipe[1]);
    return NULL;
}

/* Returns 0 or an errno. */
static int start_decoder(struct bgp_file_input *input)
{
    sigset_t all, saved;

    if (pipe2(input->pipe, O_CLOEXEC) < 0)
        return errno;
    fcntl(input->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
    /* With SIGPIPE blocked, closing the pipe is the way to stop it. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    int error = pthread_create(&input->decoder, NULL, run_decoder, input);

    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    for (int i = 0; error && i < 2; i++)
        close(input->pipe[i]);
    return error;
}

struct bgp_file_input *bgp_file_input_open(const char *path, const char **problem)
{
    struct bgp_file_input *input = rd_zalloc(&input_memory, sizeof(*input));
    struct stat status;
    int error;

    /* Without O_NONBLOCK, merely opening a FIFO would wait. */
    input->file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (input->file < 0 || fstat(input->file, &status) < 0)
        *problem = strerror(errno);
    else if (!S_ISREG(status.st_mode))
        *problem = "it is not a regular file";
    else if ((error = start_decoder(input)))
        *problem = strerror(error);
    else
        return input;
    if (input->file >= 0)
        close(input->file);
    rd_free(&input_memory, input);
    return NULL;
}

static void join(struct bgp_file_input *input)
{
    if (!input->joined)
        pthread_join(input->decoder, NULL);
    input->joined = true;
}

void bgp_file_input_close(struct bgp_file_input *input)
{
    close(input->pipe[0]);
    join(input);
    close(input->file);
    rd_free(&input_memory, input);
}

enum bgp_file_input_status bgp_file_input_read(struct bgp_file_input *input, struct rd_buf *out,
                                               const char **problem)
{
    if (poll(&(struct pollfd){.fd = input->pipe[0], .events = POLLIN}, 1, 1) <= 0)
        return BGP_INPUT_MORE;
    rd_buf_reserve(out, STEP_BYTES);

    ssize_t size = read(input->pipe[0], out->data + out->size, STEP_BYTES);

    if (size) {
        out->size += RD_MAX(size, 0);
        return BGP_INPUT_MORE;
    }
    join(input);
    if (input->status == BGP_INPUT_FAILED)
        *problem = input->problem;
    return input->status;
}
