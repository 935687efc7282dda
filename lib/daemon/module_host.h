/*
 * A module for one instance of a program that has many, and so no rd_daemon_main(). The module
 * sees a daemon that is nothing but this loop and instance. Not installed.
 */
#ifndef RONDO_DAEMON_MODULE_HOST_H
#define RONDO_DAEMON_MODULE_HOST_H

#include <rondo/daemon/daemon.h>

RD_BEGIN_DECLS

/*
 * Loads and starts `module`, given as to -M. On failure returns NULL and appends the reason to
 * `error`. A process can have one at a time.
 */
struct rd_daemon *rd_module_host_new(const struct rd_daemon_info *info, struct event_loop *loop,
                                     void *instance, struct rd_settings *settings,
                                     const char *module, struct rd_buf *error);
/* Stops the module. `host` may be NULL. */
void rd_module_host_free(struct rd_daemon *host);

RD_END_DECLS

#endif
