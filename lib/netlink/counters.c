/*
 * What has no events is not mirrored, but asked for. A walk asks about one link after another, so
 * the links that follow are then fetched in the same two system calls.
 */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include <rondo/base/mem.h>

#include "lib/netlink/mirror_private.h"

enum {
    FRESH_MS = 100,
    READ_AHEAD = 32,
    REPLY_BYTES = 512,
};

RD_MTYPE(counters_type, "netlink", "Kernel link counters");

struct link_counters {
    struct nl_sock *sock;
    rd_time fetched_at;
    unsigned count;
    uint32_t links[READ_AHEAD];
    struct rtnl_link_stats64 values[READ_AHEAD];
};

static unsigned send_requests(const struct rd_mirror *mirror, uint32_t index, unsigned wanted)
{
    struct {
        struct nlmsghdr header;
        struct if_stats_msg body;
    } requests[READ_AHEAD];
    const struct rd_link *link = rd_mirror_link(mirror, index);
    unsigned count = 0;

    for (; link && count < wanted; link = rd_mirror_link_after(mirror, link->index), count++) {
        requests[count].header = (struct nlmsghdr){.nlmsg_len = sizeof(*requests),
                                                   .nlmsg_type = RTM_GETSTATS,
                                                   .nlmsg_flags = NLM_F_REQUEST};
        requests[count].body = (struct if_stats_msg){
            .ifindex = link->index, .filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64)};
    }
    if (count &&
        send(nl_socket_get_fd(mirror->counters->sock), requests, count * sizeof(*requests), 0) < 0)
        return 0;
    return count;
}

static void take_reply(struct link_counters *counters, struct nlmsghdr *reply, int size)
{
    const struct if_stats_msg *body = nlmsg_data(reply);
    const struct nlattr *values;

    if (!nlmsg_ok(reply, size) || reply->nlmsg_type != RTM_NEWSTATS)
        return;
    values = nlmsg_find_attr(reply, sizeof(*body), IFLA_STATS_LINK_64);
    if (nla_memcpy(&counters->values[counters->count], values, sizeof(*counters->values)) > 0)
        counters->links[counters->count++] = body->ifindex;
}

/* The kernel answers within send(), so the replies are there to be read at once. */
static void fetch(struct rd_mirror *mirror, uint32_t index, unsigned wanted)
{
    struct link_counters *counters = mirror->counters;
    _Alignas(struct nlmsghdr) uint8_t replies[READ_AHEAD][REPLY_BYTES];
    struct iovec buffers[READ_AHEAD];
    struct mmsghdr messages[READ_AHEAD];
    int count = (int)send_requests(mirror, index, wanted);

    for (int i = 0; i < count; i++) {
        buffers[i] = (struct iovec){replies[i], REPLY_BYTES};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &buffers[i], .msg_iovlen = 1}};
    }
    count = recvmmsg(nl_socket_get_fd(counters->sock), messages, count, 0, NULL);
    counters->count = 0;
    counters->fetched_at = event_loop_now(mirror->loop);
    for (int i = 0; i < count; i++)
        take_reply(counters, (struct nlmsghdr *)replies[i], (int)messages[i].msg_len);
}

static const struct rtnl_link_stats64 *fetched(const struct link_counters *counters, uint32_t index)
{
    for (unsigned i = 0; i < counters->count; i++)
        if (counters->links[i] == index)
            return &counters->values[i];
    return NULL;
}

const struct rtnl_link_stats64 *rd_mirror_link_counters(struct rd_mirror *mirror, uint32_t index)
{
    struct link_counters *counters;
    bool fresh;

    if (!mirror->counters)
        mirror->counters = rd_zalloc(&counters_type, sizeof(*counters));
    counters = mirror->counters;
    if (!counters->sock)
        counters->sock = netlink_open();
    if (!counters->sock)
        return NULL;
    fresh = rd_to_msec(rd_time_sub(event_loop_now(mirror->loop), counters->fetched_at)) < FRESH_MS;
    if (!fresh || !fetched(counters, index))
        fetch(mirror, index, fresh ? READ_AHEAD : 1);
    return fetched(counters, index);
}

void counters_free(struct rd_mirror *mirror)
{
    if (mirror->counters)
        nl_socket_free(mirror->counters->sock);
    rd_free(&counters_type, mirror->counters);
}

uint32_t rd_mirror_link_speed(const struct rd_mirror *mirror, const struct rd_link *link)
{
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    struct ifreq request = {.ifr_data = (void *)&settings};
    uint32_t speed;

    memcpy(request.ifr_name, link->name, sizeof(request.ifr_name));
    if (ioctl(event_watch_fd(&mirror->links.watch), SIOCETHTOOL, &request) < 0)
        return 0;
    speed = (uint32_t)settings.speed_hi << 16 | settings.speed;
    return speed == (uint32_t)SPEED_UNKNOWN || speed == UINT16_MAX ? 0 : speed;
}
