/*
 * The least that the kernel charges for a full mesh's keepalives: N processes that do nothing but
 * read and write 19 bytes a second on a TCP connection to each of the others, in one tick each,
 * with SO_RCVLOWAT so that no message wakes anyone. It runs in a network namespace of its own.
 * With --io-uring a tick is one system call in all.
 */
#include <arpa/inet.h>
#include <err.h>
#include <liburing.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rondo/base/random.h>

#define MOST_ROUTERS 1000
#define MESSAGE 19
#define SECOND 1000000000
#define WARM_UP_TICKS 3

struct tally {
    int64_t cpu, longest_gap;
    long received;
};

/* In shared memory. */
struct mesh {
    int routers, window;
    bool io_uring;
    pthread_barrier_t barrier;
    struct tally tallies[MOST_ROUTERS];
};

static int check(int result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void enter_namespace(void)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct rlimit descriptors;

    check(unshare(CLONE_NEWUSER | CLONE_NEWNET), "unshare");

    int fd = check(socket(AF_INET, SOCK_DGRAM, 0), "socket");

    check(ioctl(fd, SIOCSIFFLAGS, &loopback), "bringing lo up");
    close(fd);
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
}

static void set_option(int fd, int level, int name, int value)
{
    check(setsockopt(fd, level, name, &value, sizeof(value)), "setsockopt");
}

static struct sockaddr_in address_of(int router, uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(0x7f010001 + router)}, {0}};
}

static int bound_socket(int router, uint16_t port)
{
    int fd = check(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in address = address_of(router, port);

    set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    check(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
    return fd;
}

/* Each router dials those before it. Returns its epoll descriptor. */
static int connect_all(struct mesh *mesh, int self, int *fds)
{
    int listener = bound_socket(self, 179), poller = check(epoll_create1(0), "epoll");

    check(listen(listener, MOST_ROUTERS), "listen");
    pthread_barrier_wait(&mesh->barrier);
    for (int i = 0; i < mesh->routers - 1; i++) {
        struct sockaddr_in far = address_of(i, 179);

        fds[i] = i < self ? bound_socket(self, 0) : check(accept(listener, NULL, NULL), "accept");
        if (i < self)
            check(connect(fds[i], (struct sockaddr *)&far, sizeof(far)), "connect");
        set_option(fds[i], IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(fds[i], SOL_SOCKET, SO_RCVLOWAT, MESSAGE + 1);
        check(epoll_ctl(poller, EPOLL_CTL_ADD, fds[i],
                        &(struct epoll_event){EPOLLIN, {.fd = fds[i]}}),
              "epoll_ctl");
    }
    pthread_barrier_wait(&mesh->barrier);
    return poller;
}

static long take_messages(int fd)
{
    char bytes[64 * MESSAGE];
    ssize_t size = recv(fd, bytes, sizeof(bytes), MSG_DONTWAIT);

    return size > 0 ? size / MESSAGE : 0;
}

/* Only a second message on a connection ends the wait early. */
static long wait_until(int poller, int64_t deadline)
{
    struct epoll_event events[64];
    long received = 0;

    for (int64_t left; (left = deadline - read_clock(CLOCK_MONOTONIC)) > 0;) {
        int count = epoll_wait(poller, events, RD_COUNT(events), (int)(left / 1000000 + 1));

        for (int i = 0; i < count; i++)
            received += take_messages(events[i].data.fd);
    }
    return received;
}

static const char message[MESSAGE];

static long tick_by_calls(const int *fds, int count)
{
    long received = 0;

    for (int i = 0; i < count; i++) {
        received += take_messages(fds[i]);
        send(fds[i], message, MESSAGE, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    return received;
}

static void open_ring(struct io_uring *ring, const int *fds, int count)
{
    int result = io_uring_queue_init(2 * count, ring,
                                     IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);

    if (result < 0 || (result = io_uring_register_files(ring, fds, count)) < 0)
        errx(1, "io_uring: %s", strerror(-result));
}

/* Nothing waits, so every request is complete when the call returns. */
static long tick_by_ring(struct io_uring *ring, int count)
{
    static char bytes[64 * MESSAGE];
    struct io_uring_cqe *done;
    long received = 0;

    for (int i = 0; i < count; i++) {
        struct io_uring_sqe *in = io_uring_get_sqe(ring), *out = io_uring_get_sqe(ring);

        io_uring_prep_recv(in, i, bytes, sizeof(bytes), MSG_DONTWAIT);
        io_uring_sqe_set_flags(in, IOSQE_FIXED_FILE);
        io_uring_sqe_set_data64(in, true);
        io_uring_prep_send(out, i, message, MESSAGE, MSG_DONTWAIT | MSG_NOSIGNAL);
        io_uring_sqe_set_flags(out, IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS);
        io_uring_sqe_set_data64(out, false);
    }
    io_uring_submit_and_wait(ring, count);
    for (; io_uring_peek_cqe(ring, &done) == 0; io_uring_cqe_seen(ring, done))
        received += done->user_data && done->res > 0 ? done->res / MESSAGE : 0;
    return received;
}

static void run_router(struct mesh *mesh, int self)
{
    struct io_uring ring;
    struct rd_random random = {self};
    struct tally tally = {0};
    int fds[MOST_ROUTERS], poller = connect_all(mesh, self, fds);
    int64_t due = read_clock(CLOCK_MONOTONIC) + (int64_t)rd_random_below(&random, SECOND);
    int64_t last = due;

    if (mesh->io_uring)
        open_ring(&ring, fds, mesh->routers - 1);

    /* One more tick follows the window, so that the load stays whole for those still in theirs. */
    for (int tick = -WARM_UP_TICKS; tick <= mesh->window; tick++, due += SECOND) {
        tally.received += wait_until(poller, due);

        int64_t now = read_clock(CLOCK_MONOTONIC);

        tally.longest_gap = RD_MAX(tally.longest_gap, now - last);
        last = now;
        if (tick == 0)
            tally = (struct tally){.cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID)};
        if (tick == mesh->window) {
            mesh->tallies[self] = tally;
            mesh->tallies[self].cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - tally.cpu;
        }
        tally.received += mesh->io_uring ? tick_by_ring(&ring, mesh->routers - 1)
                                         : tick_by_calls(fds, mesh->routers - 1);
    }
    pthread_barrier_wait(&mesh->barrier);
}

static void report(const struct mesh *mesh)
{
    struct tally sum = {0};

    for (int i = 0; i < mesh->routers; i++) {
        sum.cpu += mesh->tallies[i].cpu;
        sum.received += mesh->tallies[i].received;
        sum.longest_gap = RD_MAX(sum.longest_gap, mesh->tallies[i].longest_gap);
    }
    printf("floor%s: %d routers, %ld keepalives/s, %.3f cores, %.2f us each, longest gap %.2f s\n",
           mesh->io_uring ? " with io_uring" : "", mesh->routers, sum.received / mesh->window,
           (double)sum.cpu / SECOND / mesh->window, (double)sum.cpu / 1000 / (double)sum.received,
           (double)sum.longest_gap / SECOND);
}

static int number(const char *text, int least, int most)
{
    char *end;
    long value = strtol(text, &end, 10);

    if (*end || value < least || value > most)
        errx(2, "'%s' is not a number from %d to %d", text, least, most);
    return (int)value;
}

int main(int argc, char **argv)
{
    struct mesh *mesh =
        mmap(NULL, sizeof(*mesh), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t between_processes;

    if (mesh == MAP_FAILED)
        err(1, "mmap");
    mesh->io_uring = argc > 1 && strcmp(argv[1], "--io-uring") == 0;
    argc -= mesh->io_uring;
    argv += mesh->io_uring;
    if (argc < 2 || argc > 3)
        errx(2, "usage: mesh_floor [--io-uring] ROUTERS [SECONDS]");
    mesh->routers = number(argv[1], 2, MOST_ROUTERS);
    mesh->window = argc > 2 ? number(argv[2], 1, 3600) : 10;
    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&mesh->barrier, &between_processes, mesh->routers);
    enter_namespace();
    for (int i = 0; i < mesh->routers; i++) {
        if (check(fork(), "fork") == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            run_router(mesh, i);
            return 0;
        }
    }
    for (int status; wait(&status) > 0;) {
        if (status)
            errx(1, "a router failed");
    }
    report(mesh);
    return 0;
}
