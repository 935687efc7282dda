/* Where things are when no flag says. The shell shares this. */
#ifndef RONDO_DAEMON_PATHS_H
#define RONDO_DAEMON_PATHS_H

#include <rondo/base/buf.h>

/* From configure, by way of a generated file. */
extern const char installed_bindir[], installed_sbindir[], installed_moduledir[],
    installed_sysconfdir[];

/*
 * The folder of sockets and pid files: /run/rondo for root, else one that is the user's alone.
 * `pathspace` may be NULL. False if somebody else owns the folder that would be used.
 */
bool default_run_dir(struct rd_buf *path, const char *pathspace);
/* SYSCONFDIR/rondo/NAME.conf for root, else ~/.config/rondo/NAME.conf. */
void default_config_file(struct rd_buf *path, const char *pathspace, const char *name);
/* Makes the missing folders above a file, and gives them to `user` and `group`. Sets errno. */
bool make_parents(const char *file, unsigned user, unsigned group);

#endif
