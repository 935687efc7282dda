/* -M NAME[:ARGUMENT]. A module stays loaded, since the grammar and the statistics point into it. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include <rondo/base/mem.h>

#include "lib/daemon/daemon_private.h"
#include "lib/daemon/module_host.h"
#include "lib/daemon/paths.h"

RD_MTYPE(host_type, "daemon", "Module host");

static struct rd_daemon *hosted;

/* NAME is a path, or in the module folder DAEMON_NAME.so or else NAME.so. */
static void find_module(const struct rd_daemon *daemon, const char *name, int size,
                        struct rd_buf *path)
{
    const char *dir = daemon->flags.module_dir ? daemon->flags.module_dir : installed_moduledir;

    if (memchr(name, '/', size)) {
        rd_buf_append(path, name, size);
        return;
    }
    rd_buf_printf(path, "%s/%s_%.*s.so", dir, daemon->info->name, size, name);
    if (access(rd_buf_text(path), F_OK)) {
        rd_buf_clear(path);
        rd_buf_printf(path, "%s/%.*s.so", dir, size, name);
    }
}

static bool load_module(struct rd_daemon *daemon, const char *name)
{
    int size = strcspn(name, ":");
    struct rd_buf path = {0};

    find_module(daemon, name, size, &path);

    void *library = dlopen(rd_buf_text(&path), RTLD_NOW | RTLD_LOCAL);

    rd_buf_free(&path);
    if (!library)
        return rd_daemon_fail(daemon, "cannot load module %.*s: %s", size, name, dlerror());

    const struct rd_module *module = dlsym(library, "rd_module_info");

    if (!module || module->abi != RD_MODULE_ABI)
        return rd_daemon_fail(daemon, "%.*s is not a module for this version of Rondo", size, name);
    for (unsigned i = 0; i < daemon->module_count; i++)
        if (daemon->modules[i] == module)
            return rd_daemon_fail(daemon, "module %.*s is given twice", size, name);
    if (module->load && !module->load(daemon, name[size] ? name + size + 1 : NULL))
        return false;
    daemon->modules[daemon->module_count++] = module;
    return true;
}

bool daemon_load_modules(struct rd_daemon *daemon)
{
    for (unsigned i = 0; i < daemon->flags.module_count; i++)
        if (!load_module(daemon, daemon->flags.modules[i]))
            return false;
    return true;
}

bool daemon_start_modules(struct rd_daemon *daemon)
{
    for (unsigned i = 0; i < daemon->module_count; i++)
        if (daemon->modules[i]->start && !daemon->modules[i]->start(daemon))
            return false;
    return true;
}

void daemon_stop_modules(struct rd_daemon *daemon)
{
    while (daemon->module_count) {
        const struct rd_module *module = daemon->modules[--daemon->module_count];

        if (module->stop)
            module->stop(daemon);
    }
}

struct rd_daemon *rd_module_host_new(const struct rd_daemon_info *info, struct event_loop *loop,
                                     void *instance, struct rd_settings *settings,
                                     const char *module, struct rd_buf *error)
{
    if (hosted) {
        rd_buf_puts(error, "this process already has a module");
        return NULL;
    }
    hosted = rd_alloc(&host_type, sizeof(*hosted));
    *hosted = (struct rd_daemon){
        .info = info,
        .program = info->program ? info->program : info->name,
        .flags = {.modules = {rd_strdup(&host_type, module)}, .module_count = 1},
        .loop = loop,
        .instance = instance,
        .settings = settings,
        .failure = error,
    };
    if (daemon_load_modules(hosted) && daemon_start_modules(hosted))
        hosted->failure = NULL;
    else
        rd_module_host_free(hosted);
    return hosted;
}

void rd_module_host_free(struct rd_daemon *host)
{
    if (!host)
        return;
    daemon_stop_modules(host);
    rd_free(&host_type, (char *)host->flags.modules[0]);
    rd_free(&host_type, host);
    hosted = NULL;
}

RD_COMMAND(show_modules, "view", "show modules [json]", "Loaded modules")
{
    const struct rd_daemon *daemon =
        hosted && hosted->settings == rd_cli_settings(cli) ? hosted : daemon_running();
    struct rd_json *json = rd_arg_has(args, "json") ? rd_cli_json(cli) : NULL;

    if (json)
        rd_json_object(json, NULL);
    else
        rd_cli_printf(cli, "%-12s %s\n\n", "Module Name", "Description");
    for (unsigned i = 0; daemon && i < daemon->module_count; i++) {
        const struct rd_module *module = daemon->modules[i];
        const char *name = module->name ? module->name : daemon->flags.modules[i];
        const char *summary = module->summary ? module->summary : "";

        if (json)
            rd_json_string(json, name, summary);
        else
            rd_cli_printf(cli, "%-12s %s\n", name, summary);
    }
    if (json)
        rd_json_end(json);
    return RD_CLI_OK;
}

RD_COMMAND(show_version, "view", "show version [json]", "Displays the daemon's version")
{
    const struct rd_daemon *daemon = daemon_running();
    const char *program = daemon ? daemon->program : "librondo";
    const char *version = daemon ? daemon_version(daemon) : RONDO_VERSION;
    const char *host = rd_settings_hostname(rd_cli_settings(cli));

    if (!rd_arg_has(args, "json")) {
        rd_cli_printf(cli, "%s %s (%s), built on Rondo %s.\n", program, version, host,
                      RONDO_VERSION);
        return RD_CLI_OK;
    }

    struct rd_json *json = rd_cli_json(cli);

    rd_json_object(json, NULL);
    rd_json_string(json, "program", program);
    rd_json_string(json, "version", version);
    rd_json_string(json, "hostname", host);
    rd_json_string(json, "library", RONDO_VERSION);
    rd_json_end(json);
    return RD_CLI_OK;
}
