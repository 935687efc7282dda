/* IPv4 and IPv6 addresses and prefixes, as plain values. Unused bytes are zero, so memcmp works. */
#ifndef RONDO_BASE_ADDR_H
#define RONDO_BASE_ADDR_H

#include <sys/socket.h>

#include <rondo/base/reader.h>

RD_BEGIN_DECLS

/* Room for any address or prefix as text. */
#define RD_ADDR_TEXT 52

struct rd_addr {
    uint8_t family;    /* AF_INET, AF_INET6, or AF_UNSPEC for none */
    uint8_t bytes[16]; /* network order */
};

/* Host bits are zero unless a call says otherwise. */
struct rd_prefix {
    struct rd_addr addr;
    uint8_t length;
};

/* 4 or 16: the bytes in an address of this family. */
static inline unsigned rd_family_bytes(int family)
{
    return family == AF_INET6 ? 16 : 4;
}
/* An IPv4 address from, and as, a number in host order. */
static inline struct rd_addr rd_addr_ipv4(uint32_t number)
{
    struct rd_addr addr = {AF_INET, {0}};
    rd_store32(addr.bytes, number);
    return addr;
}
static inline uint32_t rd_addr_number(const struct rd_addr *addr)
{
    return rd_load32(addr->bytes);
}
/* An address from 4 or 16 bytes. */
struct rd_addr rd_addr_of(int family, const void *bytes);
/* Orders by family (IPv4 first), then by value. */
int rd_addr_compare(const struct rd_addr *a, const struct rd_addr *b);
static inline bool rd_addr_equal(const struct rd_addr *a, const struct rd_addr *b)
{
    return !__builtin_memcmp(a, b, sizeof(*a));
}
/* No address, 0.0.0.0 or ::. */
bool rd_addr_is_zero(const struct rd_addr *addr);
/* In fe80::/10. */
bool rd_addr_is_link_local(const struct rd_addr *addr);
/* In 127.0.0.0/8, or ::1. */
bool rd_addr_is_loopback(const struct rd_addr *addr);
/* In 224.0.0.0/4 or ff00::/8. */
bool rd_addr_is_multicast(const struct rd_addr *addr);

/* Parses all of `text`; false if it is not an address. */
bool rd_addr_parse(const char *text, struct rd_addr *addr);
/* Writes the usual form (RFC 5952 for IPv6) and returns `text`. */
char *rd_addr_format(const struct rd_addr *addr, char text[RD_ADDR_TEXT]);
/* As text that lives until the end of the enclosing block; for printf arguments in C. */
#define rd_addr_text(addr) rd_addr_format(addr, (char[RD_ADDR_TEXT]){0})

/* Fills a socket address and returns its length. `scope` is a link-local address's ifindex. */
socklen_t rd_addr_to_socket(const struct rd_addr *addr, uint16_t port, uint32_t scope,
                            struct sockaddr_storage *out);
/* The reverse. An IPv4-mapped address comes back as IPv4. `port` and `scope` may be NULL. */
struct rd_addr rd_addr_from_socket(const struct sockaddr *address, uint16_t *port, uint32_t *scope);

/* The prefix of `length` bits that holds `addr`. */
struct rd_prefix rd_prefix_of(const struct rd_addr *addr, unsigned length);
/* Parses ADDRESS/LENGTH and clears the host bits; false if it is not that. */
bool rd_prefix_parse(const char *text, struct rd_prefix *prefix);
/* Writes ADDRESS/LENGTH and returns `text`. */
char *rd_prefix_format(const struct rd_prefix *prefix, char text[RD_ADDR_TEXT]);
#define rd_prefix_text(prefix) rd_prefix_format(prefix, (char[RD_ADDR_TEXT]){0})
/* Orders by address, then by length. */
int rd_prefix_compare(const struct rd_prefix *a, const struct rd_prefix *b);
/* Whether `addr` lies in `prefix`. */
bool rd_prefix_contains(const struct rd_prefix *prefix, const struct rd_addr *addr);
/* Whether `inner` is `outer` or more specific than it. */
bool rd_prefix_covers(const struct rd_prefix *outer, const struct rd_prefix *inner);

RD_END_DECLS

#endif
