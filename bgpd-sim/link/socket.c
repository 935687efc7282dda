#include "bgpd-sim/link/socket.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A short kernel queue keeps a NOTIFICATION near the front, and shows a stalled reader early. */
#define MOST_UNSENT (256 * 1024)
/* An eighth of the descriptors is reserved, within these bounds. */
#define FEWEST_RESERVED 4
#define MOST_RESERVED 16

/* The kernel hands out the lowest free number, so a high one means that all below it are taken. */
bool bgp_socket_is_reserved(int fd)
{
    struct rlimit limit;

    return !getrlimit(RLIMIT_NOFILE, &limit) &&
           (rlim_t)fd + RD_MIN(RD_MAX(limit.rlim_cur / 8, FEWEST_RESERVED), MOST_RESERVED) >=
               limit.rlim_cur;
}

static int set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value)) ? -errno : 0;
}

static int set_hops(int fd, int family, int hops)
{
    return family == AF_INET6 ? set_option(fd, IPPROTO_IPV6, IPV6_UNICAST_HOPS, hops)
                              : set_option(fd, IPPROTO_IP, IP_TTL, hops);
}

/* Accepted sockets inherit these options, none of which a session depends on. */
static int open_socket(int family)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT);
    if (family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_TCLASS, IPTOS_PREC_INTERNETCONTROL);
    else
        set_option(fd, IPPROTO_IP, IP_TOS, IPTOS_PREC_INTERNETCONTROL);
    return fd;
}

static int bind_to(int fd, const struct rd_addr *address, uint16_t port, uint32_t scope)
{
    struct sockaddr_storage name;
    socklen_t size = rd_addr_to_socket(address, port, scope, &name);

    return bind(fd, (struct sockaddr *)&name, size) ? -errno : 0;
}

int bgp_socket_set_hops(int fd, int family, struct bgp_hop_limit hops)
{
    int error = 0;

    if (hops.least)
        error = family == AF_INET6 ? set_option(fd, IPPROTO_IPV6, IPV6_MINHOPCOUNT, hops.least)
                                   : set_option(fd, IPPROTO_IP, IP_MINTTL, hops.least);
    return error ? error : set_hops(fd, family, hops.sent);
}

void bgp_socket_close(int fd)
{
    close(fd);
}

int bgp_socket_set_password(int fd, const struct rd_prefix *sources, const char *password)
{
    struct tcp_md5sig key = {.tcpm_flags = TCP_MD5SIG_FLAG_PREFIX,
                             .tcpm_prefixlen = sources->length};
    size_t size = password ? strlen(password) : 0;

    if (size > sizeof(key.tcpm_key))
        return -EINVAL;
    rd_addr_to_socket(&sources->addr, 0, 0, &key.tcpm_addr);
    key.tcpm_keylen = (uint16_t)size;
    if (size)
        memcpy(key.tcpm_key, password, size);
    return setsockopt(fd, IPPROTO_TCP, TCP_MD5SIG_EXT, &key, sizeof(key)) ? -errno : 0;
}

struct rd_addr bgp_socket_local(int fd, uint16_t *port)
{
    struct sockaddr_storage name;
    socklen_t size = sizeof(name);

    if (getsockname(fd, (struct sockaddr *)&name, &size))
        return (struct rd_addr){AF_UNSPEC, {0}};
    return rd_addr_from_socket((struct sockaddr *)&name, port, NULL);
}

struct rd_addr bgp_socket_interface_address(const char *interface, const struct rd_addr *like)
{
    struct rd_addr found = {AF_UNSPEC, {0}};
    struct ifaddrs *all;

    if (getifaddrs(&all))
        return found;
    for (struct ifaddrs *entry = all; entry && !found.family; entry = entry->ifa_next) {
        if (!entry->ifa_addr || entry->ifa_addr->sa_family != like->family ||
            strcmp(entry->ifa_name, interface) != 0)
            continue;

        struct rd_addr address = rd_addr_from_socket(entry->ifa_addr, NULL, NULL);

        if (rd_addr_is_link_local(&address) == rd_addr_is_link_local(like) &&
            rd_addr_is_loopback(&address) == rd_addr_is_loopback(like))
            found = address;
    }
    freeifaddrs(all);
    return found;
}

static int connect_to(int fd, const struct bgp_dial *dial)
{
    struct rd_prefix remote = {dial->remote, 8 * rd_family_bytes(dial->remote.family)};
    struct sockaddr_storage name;
    int error = bgp_socket_set_hops(fd, dial->remote.family, dial->hops);

    if (!error && dial->password)
        error = bgp_socket_set_password(fd, &remote, dial->password);
    if (!error && dial->source.family) {
        /* connect() may share a port among destinations; bind() would use one up for each. */
        set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
        error = bind_to(fd, &dial->source, 0, dial->scope);
    }
    if (error)
        return error;

    socklen_t size = rd_addr_to_socket(&dial->remote, dial->port, dial->scope, &name);

    if (connect(fd, (struct sockaddr *)&name, size) && errno != EINPROGRESS)
        return -errno;
    if (dial->remote.family != AF_INET6 || rd_addr_is_loopback(&dial->remote))
        return 0;

    /* While all its other addresses are tentative, the kernel settles for ::1. */
    struct rd_addr local = bgp_socket_local(fd, NULL);

    return rd_addr_is_loopback(&local) ? -EADDRNOTAVAIL : 0;
}

static int keep_unless(int error, int fd)
{
    if (error)
        close(fd);
    return error ? error : fd;
}

int bgp_socket_connect(const struct bgp_dial *dial)
{
    int fd = open_socket(dial->remote.family);

    return fd < 0 ? fd
                  : keep_unless(bgp_socket_is_reserved(fd) ? -EMFILE : connect_to(fd, dial), fd);
}

/* Whether an interface has the address, even if only tentatively. */
static bool is_assigned(const struct rd_addr *address)
{
    struct ifaddrs *all;
    bool found = false;

    if (getifaddrs(&all))
        return false;
    for (struct ifaddrs *entry = all; entry && !found; entry = entry->ifa_next) {
        if (entry->ifa_addr && entry->ifa_addr->sa_family == address->family) {
            struct rd_addr own = rd_addr_from_socket(entry->ifa_addr, NULL, NULL);

            found = rd_addr_equal(&own, address);
        }
    }
    freeifaddrs(all);
    return found;
}

int bgp_socket_listen(const struct rd_addr *address, uint16_t port)
{
    int fd = open_socket(address->family);

    if (fd < 0)
        return fd;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1);
    /* The SYN-ACK must pass a peer's GTSM before we know who the peer is. */
    set_hops(fd, address->family, MAXTTL);

    int error = bind_to(fd, address, port, 0);

    if (error == -EADDRNOTAVAIL && is_assigned(address) &&
        !set_option(fd, IPPROTO_IP, IP_FREEBIND, 1))
        error = bind_to(fd, address, port, 0);
    /* The kernel lowers the depth to its own limit. */
    if (!error && listen(fd, UINT16_MAX))
        error = -errno;
    return keep_unless(error, fd);
}
