#include "lib/netlink/claim.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NAMES 64

struct fib_claim fib_claim(uint8_t protocol, uint32_t metric)
{
    struct fib_claim claim = {-1, false};

    for (int i = 0; i < NAMES && !(claim.shared && claim.fd >= 0); i++) {
        struct sockaddr_un name = {.sun_family = AF_UNIX};
        int size = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "rondo-routes/%u/%u/%d",
                            protocol, metric, i);
        int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

        if (fd < 0)
            break;

        bool bound = !bind(fd, (struct sockaddr *)&name, sizeof(name.sun_family) + 1 + size);

        claim.shared |= !bound && errno == EADDRINUSE;
        if (bound && claim.fd < 0)
            claim.fd = fd;
        else
            close(fd);
    }
    return claim;
}
