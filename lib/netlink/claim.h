/*
 * Tells a running installer's routes from those that a crash left. Each installer binds one of a
 * few abstract socket names, which belong to the network namespace and end with their process.
 */
#ifndef RONDO_NETLINK_CLAIM_H
#define RONDO_NETLINK_CLAIM_H

#include <rondo/base/api.h>

struct fib_claim {
    int fd;      /* to be closed once the routes are gone; -1 if no name was to be had */
    bool shared; /* another installer is running */
};

struct fib_claim fib_claim(uint8_t protocol, uint32_t metric);

#endif
