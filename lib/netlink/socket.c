#include "lib/netlink/socket.h"

#include <errno.h>
#include <linux/rtnetlink.h>

#include <rondo/base/log.h>

struct nl_sock *netlink_open(void)
{
    struct nl_sock *sock = nl_socket_alloc();
    int on = 1;

    if (!sock)
        return NULL;
    if (nl_connect(sock, NETLINK_ROUTE) < 0 || nl_socket_set_nonblocking(sock) < 0) {
        int error = errno ? errno : EIO;

        nl_socket_free(sock);
        errno = error;
        return NULL;
    }
    /* Lets the kernel filter dumps. Before Linux 4.20 it fails, and our own filters suffice. */
    setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_GET_STRICT_CHK, &on, sizeof(on));
    return sock;
}

/* nl_recv() would allocate a buffer, and peek, for every datagram. */
int netlink_receive(struct nl_sock *sock, struct netlink_datagram *datagram)
{
    struct sockaddr_nl sender = {0};
    socklen_t sender_size = sizeof(sender);
    ssize_t size = recvfrom(nl_socket_get_fd(sock), datagram->bytes, sizeof(datagram->bytes),
                            MSG_TRUNC, (struct sockaddr *)&sender, &sender_size);

    if (size < 0)
        return -errno;
    if ((size_t)size > sizeof(datagram->bytes))
        return -ENOBUFS;
    datagram->size = sender.nl_pid == 0 ? (int)size : 0;
    return 0;
}

struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size, size_t room)
{
    struct nl_msg *message = nlmsg_alloc_size(nlmsg_total_size((int)(size + room)));

    rd_assert(message);
    nlmsg_put(message, 0, 0, type, 0, NLM_F_REQUEST | flags);
    nlmsg_append(message, (void *)header, size, NLMSG_ALIGNTO);
    return message;
}

int netlink_send(struct nl_sock *sock, struct nl_msg *message, uint32_t sequence)
{
    struct nlmsghdr *header = nlmsg_hdr(message);
    int result;

    header->nlmsg_seq = sequence;
    result = send(nl_socket_get_fd(sock), header, header->nlmsg_len, 0) < 0 ? -errno : 0;
    nlmsg_free(message);
    return result;
}

int netlink_request_dump(struct nl_sock *sock, int type, int family, int protocol)
{
    struct nl_msg *message;

    if (type == RTM_GETLINK) {
        struct ifinfomsg header = {0};

        message = netlink_message(type, NLM_F_DUMP, &header, sizeof(header), 16);
        nla_put_u32(message, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
    } else if (type == RTM_GETADDR) {
        struct ifaddrmsg header = {0};

        message = netlink_message(type, NLM_F_DUMP, &header, sizeof(header), 0);
    } else {
        struct rtmsg header = {
            .rtm_family = family, .rtm_table = RT_TABLE_MAIN, .rtm_protocol = protocol};

        message = netlink_message(type, NLM_F_DUMP, &header, sizeof(header), 0);
    }
    return netlink_send(sock, message, NETLINK_DUMP_SEQUENCE);
}

static int dump_result(const struct nlmsghdr *message)
{
    int error = nlmsg_datalen(message) >= (int)sizeof(int) ? *(int *)nlmsg_data(message) : 0;

    /* The main table does not exist until its first route does. */
    return error == -ENOENT || error > 0 ? 0 : error;
}

int netlink_read_dump(struct nl_sock *sock, netlink_visitor *visit, void *context)
{
    struct netlink_datagram datagram;
    struct nlmsghdr *message = (struct nlmsghdr *)datagram.bytes;
    int error = netlink_receive(sock, &datagram);

    if (error)
        return error;
    for (; nlmsg_ok(message, datagram.size); message = nlmsg_next(message, &datagram.size)) {
        if (message->nlmsg_seq != NETLINK_DUMP_SEQUENCE)
            continue;
        if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
            return dump_result(message);
        visit(context, message);
    }
    return 1;
}

uint32_t netlink_u32(const struct nlattr *attribute)
{
    return attribute && nla_len(attribute) >= 4 ? nla_get_u32(attribute) : 0;
}

struct rd_addr netlink_addr(const struct nlattr *attribute, int family)
{
    if (!attribute || nla_len(attribute) < (int)rd_family_bytes(family))
        return (struct rd_addr){0};
    return rd_addr_of(family, nla_data(attribute));
}

unsigned prefix_to_key(const struct rd_prefix *prefix, uint64_t *key)
{
    if (prefix->addr.family == AF_INET) {
        key[0] = (uint64_t)rd_addr_number(&prefix->addr) << 8 | prefix->length;
        return 1;
    }
    key[0] = rd_load64(prefix->addr.bytes);
    key[1] = rd_load64(prefix->addr.bytes + 8);
    key[2] = prefix->length;
    return PREFIX_KEY_WORDS;
}

struct rd_prefix prefix_from_key(int family, const uint64_t *key)
{
    struct rd_prefix prefix = {.addr.family = family};

    if (family == AF_INET) {
        rd_store32(prefix.addr.bytes, (uint32_t)(key[0] >> 8));
        prefix.length = (uint8_t)key[0];
    } else {
        rd_store64(prefix.addr.bytes, key[0]);
        rd_store64(prefix.addr.bytes + 8, key[1]);
        prefix.length = (uint8_t)key[2];
    }
    return prefix;
}
