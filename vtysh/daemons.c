/* Finding the daemons, and keeping hold of them. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rondo/base/mem.h>

#include "vtysh/shell.h"

#define SUFFIX ".vty"

RD_MTYPE(name_memory, "vtysh", "Daemon name");

static int is_socket_name(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');

    return dot && dot != entry->d_name && !strcmp(dot, SUFFIX);
}

/* bgpd goes first, since an FRR configuration is mostly its own. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    int order = !strcmp((*b)->d_name, "bgpd" SUFFIX) - !strcmp((*a)->d_name, "bgpd" SUFFIX);

    return order ? order : strcmp((*a)->d_name, (*b)->d_name);
}

static void add_daemon(struct shell *shell, const char *dir, const char *name, bool required)
{
    struct rd_buf path = {0};

    rd_buf_printf(&path, "%s/%s" SUFFIX, dir, name);

    int fd = shell->count < MAX_DAEMONS ? link_dial(rd_buf_text(&path)) : (errno = EMFILE, -1);

    if (fd >= 0)
        shell->links[shell->count++] = (struct link){
            .name = rd_strdup(&name_memory, name),
            .path = rd_strdup(&name_memory, rd_buf_text(&path)),
            .fd = fd,
            .monitor_fd = -1,
        };
    else if (required || errno != ECONNREFUSED) /* a dead daemon leaves its socket behind */
        fprintf(stderr, "Cannot connect to %s: %s\n", rd_buf_text(&path), strerror(errno));
    rd_buf_free(&path);
}

static void add_all(struct shell *shell, const char *dir)
{
    struct dirent **entries = NULL;
    int count = scandir(dir, &entries, is_socket_name, compare_names);

    if (count < 0 && errno != ENOENT)
        fprintf(stderr, "Cannot read %s: %s\n", dir, strerror(errno));
    for (int i = 0; i < count; i++) {
        *strrchr(entries[i]->d_name, '.') = '\0';
        add_daemon(shell, dir, entries[i]->d_name, false);
        free(entries[i]);
    }
    free(entries);
}

bool shell_connect(struct shell *shell, const char *dir, const char *only)
{
    bool any = false;

    if (only)
        add_daemon(shell, dir, only, true);
    else
        add_all(shell, dir);
    for_each_link (link, shell) {
        link->guest = link != shell->links;
        link->last = link == &shell->links[shell->count - 1];
        any |= link_greet(link, !shell->view_only);
    }
    if (!any)
        fprintf(stderr, "Exiting: failed to connect to any daemons in %s.\n", dir);
    return any;
}

void shell_reconnect(struct shell *shell)
{
    for (struct link *link = shell->links; link < shell->links + shell->count; link++) {
        char byte;

        if (link->fd >= 0 && !recv(link->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT))
            link_close(link);
        if (link->fd < 0 && (link->fd = link_dial(link->path)) >= 0 &&
            link_greet(link, !shell->view_only))
            printf("%% Reconnected to %s\n", link->name);
    }
}

void shell_monitor(struct shell *shell, bool on)
{
    static const char request[] = VTY_MONITOR " ";

    for (struct link *link = shell->links; link < shell->links + shell->count; link++) {
        char reply[4];

        if (link->monitor_fd >= 0)
            close(link->monitor_fd);
        link->monitor_fd = on && link->is_rondo ? link_dial(link->path) : -1;
        if (link->monitor_fd >= 0 &&
            (send(link->monitor_fd, request, sizeof(request), MSG_NOSIGNAL) < 0 ||
             recv(link->monitor_fd, reply, sizeof(reply), MSG_WAITALL) != sizeof(reply) || *reply))
            fprintf(stderr, "%% Cannot follow the log of %s\n", link->name);
    }
}

void shell_disconnect(struct shell *shell)
{
    shell_monitor(shell, false);
    rd_buf_free(&shell->prompt);
    for (struct link *link = shell->links; link < shell->links + shell->count; link++) {
        link_close(link);
        rd_buf_free(&link->prompt);
        rd_buf_free(&link->text);
        rd_buf_free(&link->in);
        rd_buf_free(&link->out);
        rd_free(&name_memory, link->name);
        rd_free(&name_memory, link->path);
    }
}

struct link *shell_lead(struct shell *shell)
{
    struct link *lead = shell->links;

    for_each_link (link, shell)
        if (lead->fd < 0 || link->depth > lead->depth)
            lead = link;
    return lead;
}

const char *shell_prompt(struct shell *shell)
{
    struct link *lead = shell_lead(shell);

    if (lead->fd < 0)
        return "(disconnected)> ";
    if (!lead->is_rondo)
        return lead->depth >= DEPTH_CONFIG ? "frr(config)# " : "frr# ";

    const char *host = rd_buf_text(shell->links->is_rondo ? &shell->links->prompt : &lead->prompt);
    const char *mode = rd_buf_text(&lead->prompt);

    rd_buf_clear(&shell->prompt);
    rd_buf_printf(&shell->prompt, "%.*s%s", (int)strcspn(host, "(#>"), host,
                  mode + strcspn(mode, "(#>"));
    return rd_buf_text(&shell->prompt);
}
