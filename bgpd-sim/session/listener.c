#include "bgpd-sim/session/listener.h"

#include <errno.h>
#include <string.h>

#include "bgpd-sim/link/socket.h"
#include "bgpd-sim/link/tcp.h"
#include "bgpd-sim/session/private.h"

RD_MTYPE(listener_memory, "bgpd", "BGP listener");

struct bgp_listener {
    struct event_listener handle;
    struct bgp_listener *next;
    struct bgp_router *router;
    struct rd_addr address;
    int fd;
    bool lacks_keys; /* the kernel has refused a password */
    struct rd_log_limit strangers;
};

/* The interface peer, if any, on whose interface this connection came in. */
static struct bgp_peer *find_interface_peer(struct bgp_router *router, int fd,
                                            const struct bgp_gateway *remote)
{
    struct bgp_host *host = router->host;
    struct rd_addr local = bgp_socket_local(fd, NULL);
    struct bgp_interface interface;

    if (remote->ifindex ? !host->ops->interface_by_index(host, remote->ifindex, &interface)
                        : !host->ops->interface_by_address(host, &local, &interface))
        return NULL;

    struct bgp_peer *peer = bgp_peer_find(router, interface.name);

    if (!peer || !peer->interface)
        return NULL;
    /* It may dial before its router advertisement has reached us. */
    if (!peer->address.family && remote->ifindex)
        bgp_peer_move(peer, remote);
    return rd_addr_equal(&peer->address, &remote->address) ? peer : NULL;
}

static bool is_on_interface(const struct bgp_peer *peer, uint32_t ifindex)
{
    const char *name = peer->settings->interface;

    return !ifindex || !name || if_nametoindex(name) == ifindex;
}

static struct bgp_peer *find_peer(struct bgp_router *router, int fd,
                                  const struct bgp_gateway *remote)
{
    struct bgp_peer *peer = bgp_peer_find_address(router, &remote->address);

    if (peer && is_on_interface(peer, remote->ifindex)) {
        if (!peer->session.link)
            peer->ifindex = remote->ifindex;
        return peer->ifindex == remote->ifindex || !peer->ifindex ? peer : NULL;
    }

    struct bgp_peer *unnumbered = router->host ? find_interface_peer(router, fd, remote) : NULL;

    return unnumbered || peer ? unnumbered : bgp_listen_range_admit(router, remote);
}

/* Where the listener lacks the key, the kernel lets in exactly those who do not sign. */
static bool lacks_signature(const struct bgp_listener *listener, const struct bgp_peer *peer,
                            int fd)
{
    struct rd_prefix source = bgp_peer_prefix(peer);
    const char *password = peer->settings->password;

    /* Deleting a connection's key is the only way to ask whether it has one. */
    return listener->lacks_keys && password &&
           (bgp_socket_set_password(fd, &source, NULL) ||
            bgp_socket_set_password(fd, &source, password));
}

static void bgp_accept(struct event_listener *handle, int fd, const struct sockaddr *from)
{
    struct bgp_listener *listener = rd_container_of(handle, struct bgp_listener, handle);
    struct bgp_router *router = listener->router;
    struct bgp_gateway remote = {0};

    remote.address = rd_addr_from_socket(from, NULL, &remote.ifindex);
    if (!bgp_tcp_can_keep(router->shared->tcp, &fd, &remote.address)) {
        bgp_tcp_reject(router->shared->tcp, fd, BGP_CEASE_NO_RESOURCES);
        return;
    }

    struct bgp_peer *peer = find_peer(router, fd, &remote);

    if (!peer)
        rd_log_limited(&listener->strangers, event_loop_now(router->loop), LOG_INFO,
                       "connection from %s rejected: not a neighbor",
                       rd_addr_text(&remote.address));
    if (peer && !bgp_session_is_joined(peer) && bgp_session_would_accept(peer) &&
        !lacks_signature(listener, peer, fd) &&
        !bgp_socket_set_hops(fd, peer->address.family, bgp_session_hop_limit(peer)))
        bgp_session_accept(peer, bgp_tcp_adopt(router->shared->tcp, peer, fd));
    else
        bgp_tcp_reject(router->shared->tcp, fd, BGP_CEASE_REJECTED);
}

static void set_password(struct bgp_listener *listener, const struct rd_prefix *sources,
                         const char *password)
{
    if (listener->address.family != sources->addr.family)
        return;

    int error = bgp_socket_set_password(listener->fd, sources, password);

    if (!error || !password)
        return;
    listener->lacks_keys = true;
    rd_log_error("cannot set the TCP MD5 password for %s, which cannot connect to us: %s%s",
                 rd_prefix_text(sources), strerror(-error),
                 error == -ENOMEM ? " (raise net.core.optmem_max)" : "");
}

void bgp_listeners_set_password(struct bgp_router *router, const struct rd_prefix *sources,
                                const char *password)
{
    for (struct bgp_listener *listener = router->listeners; listener; listener = listener->next)
        set_password(listener, sources, password);
}

static void set_all_passwords(struct bgp_listener *listener)
{
    const struct bgp_router *router = listener->router;
    struct rd_prefix sources;

    for (struct bgp_peer *peer = bgp_peer_first(router); peer; peer = bgp_peer_next(peer)) {
        sources = bgp_peer_prefix(peer);
        if (peer->settings->password && !peer->dynamic)
            set_password(listener, &sources, peer->settings->password);
    }
    for (bool more = bgp_listen_range_after(router, NULL, &sources); more;
         more = bgp_listen_range_after(router, &sources, &sources)) {
        const char *group = bgp_listen_range_group(router, &sources);

        set_password(listener, &sources, bgp_peer_group_settings(router, group)->password);
    }
}

int bgp_listen(struct bgp_router *router, const struct rd_addr *address, uint16_t port)
{
    int fd = bgp_socket_listen(address, port);

    if (fd < 0)
        return fd;

    struct bgp_listener *listener = rd_alloc(&listener_memory, sizeof(*listener));

    *listener = (struct bgp_listener){
        .next = router->listeners, .router = router, .address = *address, .fd = fd};
    router->listeners = listener;
    set_all_passwords(listener);
    event_listener_init(&listener->handle, bgp_accept, "BGP listener");
    if (!router->holds)
        event_listener_start(router->loop, &listener->handle, fd);
    return 0;
}

void bgp_listeners_pause(struct bgp_router *router, bool paused)
{
    for (struct bgp_listener *listener = router->listeners; listener; listener = listener->next) {
        if (paused)
            event_listener_stop(router->loop, &listener->handle);
        else
            event_listener_start(router->loop, &listener->handle, listener->fd);
    }
}

struct rd_addr bgp_listeners_source(const struct bgp_router *router, const struct rd_addr *remote)
{
    struct rd_addr source = {AF_UNSPEC, {0}};
    unsigned count = 0;

    for (struct bgp_listener *listener = router->listeners; listener; listener = listener->next) {
        const struct rd_addr *address = &listener->address;

        if (address->family == remote->family && !rd_addr_is_zero(address) &&
            rd_addr_is_loopback(address) == rd_addr_is_loopback(remote)) {
            source = *address;
            count++;
        }
    }
    return count == 1 && !rd_addr_is_link_local(remote) ? source : (struct rd_addr){AF_UNSPEC, {0}};
}

void bgp_listeners_free(struct bgp_router *router)
{
    while (router->listeners) {
        struct bgp_listener *listener = router->listeners;

        router->listeners = listener->next;
        event_listener_stop(router->loop, &listener->handle);
        bgp_socket_close(listener->fd);
        rd_free(&listener_memory, listener);
    }
}
