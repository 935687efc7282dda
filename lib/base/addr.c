#include <rondo/base/addr.h>

#include <arpa/inet.h>
#include <string.h>

static const uint8_t ipv4_mapped[12] = {[10] = 0xff, [11] = 0xff};

struct rd_addr rd_addr_of(int family, const void *bytes)
{
    struct rd_addr addr = {.family = family};

    if (family == AF_INET6)
        memcpy(addr.bytes, bytes, 16);
    else
        memcpy(addr.bytes, bytes, 4);
    return addr;
}

int rd_addr_compare(const struct rd_addr *a, const struct rd_addr *b)
{
    return memcmp(a, b, sizeof(*a));
}

bool rd_addr_is_zero(const struct rd_addr *addr)
{
    return !(rd_load64(addr->bytes) | rd_load64(addr->bytes + 8));
}

bool rd_addr_is_link_local(const struct rd_addr *addr)
{
    return addr->family == AF_INET6 && (rd_load16(addr->bytes) & 0xffc0) == 0xfe80;
}

bool rd_addr_is_loopback(const struct rd_addr *addr)
{
    if (addr->family == AF_INET)
        return addr->bytes[0] == 127;
    return !rd_load64(addr->bytes) && rd_load64(addr->bytes + 8) == 1;
}

bool rd_addr_is_multicast(const struct rd_addr *addr)
{
    return addr->family == AF_INET ? addr->bytes[0] >> 4 == 0xe : addr->bytes[0] == 0xff;
}

bool rd_addr_parse(const char *text, struct rd_addr *addr)
{
    struct rd_addr parsed = {.family = strchr(text, ':') ? AF_INET6 : AF_INET};

    if (inet_pton(parsed.family, text, parsed.bytes) != 1)
        return false;
    *addr = parsed;
    return true;
}

/* The writers return the end of what they wrote. inet_ntop() would call sprintf(). */
static char *write_byte(char *at, unsigned value)
{
    if (value >= 100)
        *at++ = '0' + value / 100;
    if (value >= 10)
        *at++ = '0' + value / 10 % 10;
    *at++ = '0' + value % 10;
    return at;
}

static char *write_ipv4(char *at, const uint8_t *bytes)
{
    for (int i = 0; i < 4; i++) {
        if (i)
            *at++ = '.';
        at = write_byte(at, bytes[i]);
    }
    return at;
}

static char *write_groups(char *at, const uint8_t *bytes, int from, int to)
{
    for (int i = from; i < to; i++) {
        unsigned group = rd_load16(bytes + 2 * i);

        if (i > from)
            *at++ = ':';
        for (int shift = 12; shift >= 0; shift -= 4)
            if (group >> shift || !shift)
                *at++ = "0123456789abcdef"[group >> shift & 15];
    }
    return at;
}

static char *write_ipv6(char *at, const uint8_t *bytes)
{
    int gap_end = 0, gap_length = 0;

    if (!memcmp(bytes, ipv4_mapped, sizeof(ipv4_mapped)))
        return write_ipv4(stpcpy(at, "::ffff:"), bytes + sizeof(ipv4_mapped));
    for (int i = 0, run = 0; i < 8; i++) {
        run = rd_load16(bytes + 2 * i) ? 0 : run + 1;
        if (run > gap_length) {
            gap_length = run;
            gap_end = i + 1;
        }
    }
    if (gap_length < 2)
        return write_groups(at, bytes, 0, 8);
    at = write_groups(at, bytes, 0, gap_end - gap_length);
    return write_groups(stpcpy(at, "::"), bytes, gap_end, 8);
}

static char *write_addr(char *at, const struct rd_addr *addr)
{
    if (addr->family == AF_INET)
        return write_ipv4(at, addr->bytes);
    return addr->family == AF_INET6 ? write_ipv6(at, addr->bytes) : stpcpy(at, "(unspec)");
}

char *rd_addr_format(const struct rd_addr *addr, char text[RD_ADDR_TEXT])
{
    *write_addr(text, addr) = '\0';
    return text;
}

socklen_t rd_addr_to_socket(const struct rd_addr *addr, uint16_t port, uint32_t scope,
                            struct sockaddr_storage *out)
{
    memset(out, 0, sizeof(*out));
    if (addr->family == AF_INET6) {
        struct sockaddr_in6 in6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};

        in6.sin6_scope_id = rd_addr_is_link_local(addr) ? scope : 0;
        memcpy(&in6.sin6_addr, addr->bytes, 16);
        memcpy(out, &in6, sizeof(in6));
        return sizeof(in6);
    }

    struct sockaddr_in in = {.sin_family = AF_INET, .sin_port = htons(port)};

    memcpy(&in.sin_addr, addr->bytes, 4);
    memcpy(out, &in, sizeof(in));
    return sizeof(in);
}

struct rd_addr rd_addr_from_socket(const struct sockaddr *address, uint16_t *port, uint32_t *scope)
{
    struct rd_addr addr = {0};
    struct sockaddr_in6 in6 = {0};

    if (address->sa_family == AF_INET) {
        struct sockaddr_in in;

        memcpy(&in, address, sizeof(in));
        addr = rd_addr_of(AF_INET, &in.sin_addr);
        in6.sin6_port = in.sin_port;
    } else if (address->sa_family == AF_INET6) {
        memcpy(&in6, address, sizeof(in6));
        addr = rd_addr_of(AF_INET6, &in6.sin6_addr);
        if (!memcmp(addr.bytes, ipv4_mapped, sizeof(ipv4_mapped)))
            addr = rd_addr_of(AF_INET, addr.bytes + sizeof(ipv4_mapped));
    }
    if (port)
        *port = ntohs(in6.sin6_port);
    if (scope)
        *scope = in6.sin6_scope_id;
    return addr;
}

static uint64_t leading_bits(int count)
{
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : UINT64_MAX << (64 - count);
}

struct rd_prefix rd_prefix_of(const struct rd_addr *addr, unsigned length)
{
    struct rd_prefix prefix = {.addr.family = addr->family, .length = length};

    rd_store64(prefix.addr.bytes, rd_load64(addr->bytes) & leading_bits(length));
    rd_store64(prefix.addr.bytes + 8, rd_load64(addr->bytes + 8) & leading_bits((int)length - 64));
    return prefix;
}

bool rd_prefix_parse(const char *text, struct rd_prefix *prefix)
{
    const char *slash = strchr(text, '/');
    char address[RD_ADDR_TEXT] = {0};
    struct rd_addr addr;
    unsigned length = 0;

    if (!slash || slash - text >= RD_ADDR_TEXT || !slash[1])
        return false;
    memcpy(address, text, slash - text);
    if (!rd_addr_parse(address, &addr))
        return false;
    for (const char *digit = slash + 1; *digit; digit++) {
        if (*digit < '0' || *digit > '9')
            return false;
        length = length * 10 + (*digit - '0');
        if (length > 8 * rd_family_bytes(addr.family))
            return false;
    }
    *prefix = rd_prefix_of(&addr, length);
    return true;
}

char *rd_prefix_format(const struct rd_prefix *prefix, char text[RD_ADDR_TEXT])
{
    char *at = write_addr(text, &prefix->addr);

    *at++ = '/';
    *write_byte(at, prefix->length) = '\0';
    return text;
}

int rd_prefix_compare(const struct rd_prefix *a, const struct rd_prefix *b)
{
    return memcmp(a, b, sizeof(*a));
}

bool rd_prefix_contains(const struct rd_prefix *prefix, const struct rd_addr *addr)
{
    uint64_t high = rd_load64(prefix->addr.bytes) ^ rd_load64(addr->bytes);
    uint64_t low = rd_load64(prefix->addr.bytes + 8) ^ rd_load64(addr->bytes + 8);

    return prefix->addr.family == addr->family && !(high & leading_bits(prefix->length)) &&
           !(low & leading_bits(prefix->length - 64));
}

bool rd_prefix_covers(const struct rd_prefix *outer, const struct rd_prefix *inner)
{
    return outer->length <= inner->length && rd_prefix_contains(outer, &inner->addr);
}
