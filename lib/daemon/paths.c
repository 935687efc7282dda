#include "lib/daemon/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *absolute_from(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value == '/' ? value : NULL;
}

bool default_run_dir(struct rd_buf *path, const char *pathspace)
{
    const char *runtime = absolute_from("XDG_RUNTIME_DIR");
    bool safe = true;
    struct stat status;

    if (!geteuid() && !access("/run", W_OK)) {
        rd_buf_puts(path, "/run/rondo");
    } else if (runtime && !access(runtime, W_OK)) {
        rd_buf_printf(path, "%s/rondo", runtime);
    } else {
        rd_buf_printf(path, "/tmp/rondo-%u", geteuid());
        mkdir(rd_buf_text(path), 0700);
        safe = !lstat(rd_buf_text(path), &status) && S_ISDIR(status.st_mode) &&
               status.st_uid == geteuid();
    }
    if (pathspace)
        rd_buf_printf(path, "/%s", pathspace);
    return safe;
}

void default_config_file(struct rd_buf *path, const char *pathspace, const char *name)
{
    const char *config = absolute_from("XDG_CONFIG_HOME"), *home = absolute_from("HOME");

    if (!geteuid() || (!config && !home))
        rd_buf_puts(path, installed_sysconfdir);
    else
        rd_buf_printf(path, "%s%s", config ? config : home, config ? "" : "/.config");
    rd_buf_printf(path, "/rondo/%s%s%s.conf", pathspace ? pathspace : "", pathspace ? "/" : "",
                  name);
}

bool make_parents(const char *file, unsigned user, unsigned group)
{
    struct rd_buf copy = {0};
    int error = 0;

    rd_buf_puts(&copy, file);

    char *path = (char *)rd_buf_text(&copy);

    for (char *slash = path; !error && *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(path, F_OK) && (mkdir(path, 0755) || lchown(path, user, group)) &&
            errno != EEXIST)
            error = errno;
    }
    rd_buf_free(&copy);
    errno = error;
    return !error;
}
