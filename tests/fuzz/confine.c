/*
 * Commands name files to write and neighbors to dial. So the linker sends the daemon's open() and
 * socket() here (--wrap), where they fail but for files in memory and for UNIX sockets.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

#define SKIPPED 77 /* the exit status, for automake */

int real_open(const char *path, int flags, ...) __asm__("__real_open");
int confined_open(const char *path, int flags, ...) __asm__("__wrap_open");
int real_socket(int family, int type, int protocol) __asm__("__real_socket");
int confined_socket(int family, int type, int protocol) __asm__("__wrap_socket");

static struct file {
    int fd;
    char path[32];
} files[2];
static char folder[] = "/tmp/rondo-fuzz-XXXXXX";
static struct sockaddr_un address = {.sun_family = AF_UNIX};

int confined_open(const char *path, int flags, ...)
{
    for (size_t i = 0; i < RD_COUNT(files); i++)
        if (!strcmp(path, files[i].path) && (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY)
            return real_open(path, flags);
    errno = EACCES;
    return -1;
}

int confined_socket(int family, int type, int protocol)
{
    if (family == AF_UNIX)
        return real_socket(family, type, protocol);
    errno = EACCES;
    return -1;
}

void fuzz_confine(void)
{
    /* Some builds call open64() instead. */
    if (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0 || socket(AF_INET, SOCK_STREAM, 0) >= 0) {
        fprintf(stderr, "this build's open() and socket() cannot be confined\n");
        exit(SKIPPED);
    }
    for (size_t i = 0; i < RD_COUNT(files); i++) {
        files[i].fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(files[i].path, sizeof(files[i].path), "/proc/self/fd/%d", files[i].fd);
    }
}

const char *fuzz_file(struct bgp_bytes content)
{
    static unsigned turn;
    const struct file *file = &files[turn++ % RD_COUNT(files)];

    fuzz_require(!ftruncate(file->fd, 0) &&
                     pwrite(file->fd, content.data, content.size, 0) == (ssize_t)content.size,
                 "the input can be put in a file");
    return file->path;
}

static void remove_folder(void)
{
    unlink(address.sun_path);
    rmdir(folder);
}

const char *fuzz_socket_path(void)
{
    if (!*address.sun_path) {
        fuzz_require(mkdtemp(folder), "a temporary folder can be made");
        snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", folder);
        atexit(remove_folder);
    }
    return address.sun_path;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int fuzz_listen(void)
{
    int fd = new_socket();

    unlink(fuzz_socket_path());
    fuzz_require(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1),
                 "the target can listen");
    return fd;
}

int fuzz_connect(void)
{
    int fd = new_socket();

    fuzz_require(!connect(fd, (struct sockaddr *)&address, sizeof(address)),
                 "the target can connect");
    return fd;
}
