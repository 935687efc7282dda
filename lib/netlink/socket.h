/* What the mirror and the installer share: non-blocking rtnetlink sockets, and prefixes as keys. */
#ifndef RONDO_NETLINK_SOCKET_H
#define RONDO_NETLINK_SOCKET_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include <rondo/base/addr.h>

/* The sequence number of a dump's messages. */
#define NETLINK_DUMP_SEQUENCE 1

/* One datagram. The kernel fills a dump's datagrams up to the size that the reader offers. */
struct netlink_datagram {
    int size;
    _Alignas(struct nlmsghdr) uint8_t bytes[32768];
};

/* Returns NULL and sets errno on failure. nl_socket_free() closes it. */
struct nl_sock *netlink_open(void);
/* Returns 0 or a negative errno: -EAGAIN if there is nothing, -ENOBUFS if something was lost. */
int netlink_receive(struct nl_sock *sock, struct netlink_datagram *datagram);
/* Starts a message with its fixed header and room for `room` bytes of attributes. */
struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size, size_t room);
/* Sends and frees a message. Returns 0 or a negative errno. */
int netlink_send(struct nl_sock *sock, struct nl_msg *message, uint32_t sequence);
/* Asks for all links, all addresses, or one family's main table (of one protocol, unless 0). */
int netlink_request_dump(struct nl_sock *sock, int type, int family, int protocol);

typedef void netlink_visitor(void *context, struct nlmsghdr *message);
/* Reads one datagram of a dump. Returns 1 while there is more, 0 at the end, or -errno. */
int netlink_read_dump(struct nl_sock *sock, netlink_visitor *visit, void *context);

/* An attribute's value; 0 or no address if it is NULL or too short. */
uint32_t netlink_u32(const struct nlattr *attribute);
struct rd_addr netlink_addr(const struct nlattr *attribute, int family);

/* Prefixes as B+tree keys that sort by address and then length. Returns the words written. */
#define PREFIX_KEY_WORDS 3
static inline unsigned prefix_key_words(int family)
{
    return family == AF_INET ? 1 : PREFIX_KEY_WORDS;
}
unsigned prefix_to_key(const struct rd_prefix *prefix, uint64_t *key);
struct rd_prefix prefix_from_key(int family, const uint64_t *key);

#endif
