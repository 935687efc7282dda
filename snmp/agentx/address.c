/* The master's address, in net-snmp's notation. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "snmp/agentx/session.h"

static const char *parse_path(const char *path, struct agentx_endpoints *endpoints)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!*path)
        return "the socket's path is empty";
    if (strlen(path) >= sizeof(address.sun_path))
        return "a socket's path can have at most 107 bytes";
    memcpy(address.sun_path, path, strlen(path));
    memcpy(&endpoints->addresses[0], &address, sizeof(address));
    endpoints->sizes[endpoints->count++] = sizeof(address);
    return NULL;
}

static bool is_port(const char *text)
{
    char *end;
    long port = strtol(text, &end, 10);

    return *text >= '0' && *text <= '9' && !*end && port >= 1 && port <= UINT16_MAX;
}

static const char *look_up(const char *host, const char *port, struct agentx_endpoints *endpoints)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int error = getaddrinfo(host, port, &hints, &found);

    if (error)
        return gai_strerror(error);
    for (struct addrinfo *at = found; at && endpoints->count < AGENTX_MAX_ENDPOINTS;
         at = at->ai_next) {
        memcpy(&endpoints->addresses[endpoints->count], at->ai_addr, at->ai_addrlen);
        endpoints->sizes[endpoints->count++] = at->ai_addrlen;
    }
    freeaddrinfo(found);
    return NULL;
}

static const char *parse_tcp(const char *text, struct agentx_endpoints *endpoints)
{
    const char *colon = strrchr(text, ':');
    size_t size = colon ? (size_t)(colon - text) : 0;
    char host[NI_MAXHOST] = "";

    if (size > 2 && text[0] == '[' && text[size - 1] == ']') {
        text++;
        size -= 2;
    }
    if (!size || size >= sizeof(host))
        return "expected tcp:HOST:PORT";
    if (!is_port(colon + 1))
        return "the port must be a number from 1 to 65535";
    memcpy(host, text, size);
    return look_up(host, colon + 1, endpoints);
}

const char *agentx_parse_address(const char *text, struct agentx_endpoints *endpoints)
{
    const char *colon = strchr(text, ':');

    endpoints->count = 0;
    if (!strncasecmp(text, "tcp:", 4) || !strncasecmp(text, "tcp6:", 5))
        return parse_tcp(colon + 1, endpoints);
    if (!strncasecmp(text, "unix:", 5))
        return parse_path(colon + 1, endpoints);
    if (colon && !memchr(text, '/', colon - text))
        return "expected a socket's path or tcp:HOST:PORT";
    return parse_path(text, endpoints);
}
