/* The CLI's UNIX socket, in FRR's vtysh protocol. rd_daemon_main() opens one for a daemon. */
#ifndef RONDO_CLI_VTY_H
#define RONDO_CLI_VTY_H

#include <rondo/cli/session.h>

RD_BEGIN_DECLS

/* A further client is told so and dropped. */
#define RD_VTY_MAX_CLIENTS 256

struct rd_vty_server;

/*
 * Listens at `path`, for its owner and group only. Each client gets a session made with these
 * arguments. Returns NULL and sets errno on failure: EADDRINUSE if a live server has the path.
 */
struct rd_vty_server *rd_vty_listen(struct event_loop *loop, const char *path, void *instance,
                                    struct rd_settings *settings);
/* Drops the clients and removes the socket. `server` may be NULL. */
void rd_vty_close(struct rd_vty_server *server);

RD_END_DECLS

#endif
