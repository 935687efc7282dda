#include "bgpd-sim/rpki/config.h"

#include <string.h>

#include <rondo/base/mem.h>
#include <rondo/base/name.h>

#include "bgpd-sim/worker.h"

/* Lines typed or pasted together restart the client once. */
#define SETTLING rd_msec(50)

struct bgp_rpki_reading {
    struct bgp_worker worker;
    struct rd_list link;
    struct bgp_router *router;
    enum bgp_rpki_kind kind;
    const char *path;
    bgp_rpki_file_done *done;
    void *context;
    struct bgp_rpki_records *records;
    struct rd_buf error;
};

RD_MTYPE(config_memory, "bgpd", "RPKI configuration");

const struct bgp_rtr_settings bgp_rtr_defaults = {
    .polling_period = 3600, .expire_interval = 7200, .retry_interval = 600};

static void update_keeping(struct bgp_router *router)
{
    bool keep = router->rpki->config->wanted.count > 0;

    rd_list_for_each (link, &router->rpki->inputs)
        keep |= bgp_rpki_input_of(link)->path != NULL;
    bgp_rpki_keep_received(router, keep);
}

static void take_roas(void *context, struct bgp_rpki_records *roas)
{
    struct bgp_rpki_config *config = context;

    event_timer_stop(config->router->loop, &config->expiry);
    bgp_rpki_replace(config->router, &config->cached, roas);
}

static void rpki_expire_roas(struct event_timer *timer)
{
    take_roas(rd_container_of(timer, struct bgp_rpki_config, expiry), NULL);
}

static void stop_client(struct bgp_rpki_config *config)
{
    if (config->client)
        bgp_rtr_stop(config->client, &config->closing);
    config->client = NULL;
}

/* The old client's ROAs serve until the new one has some, or until they expire. */
static void rpki_restart_client(struct event_timer *timer)
{
    struct bgp_rpki_config *config = rd_container_of(timer, struct bgp_rpki_config, restart);
    struct event_loop *loop = config->router->loop;

    stop_client(config);
    config->running = config->wanted;
    if (!config->wanted.count) {
        take_roas(config, NULL);
        return;
    }
    config->client = bgp_rtr_start(loop, &config->wanted, take_roas, config);
    if (config->cached.records && !event_timer_is_running(&config->expiry))
        event_timer_start(loop, &config->expiry, rd_seconds(config->wanted.expire_interval));
}

struct bgp_rpki_config *bgp_rpki_config_of(struct bgp_router *router)
{
    struct bgp_rpki *rpki = bgp_rpki_of(router);

    if (rpki->config)
        return rpki->config;

    struct bgp_rpki_config *config = rpki->config = rd_zalloc(&config_memory, sizeof(*config));

    config->router = router;
    config->wanted = config->running = config->staged = bgp_rtr_defaults;
    rd_list_append(&rpki->inputs, &config->cached.link);
    rd_list_init(&config->closing);
    rd_list_init(&config->readings);
    event_timer_init(&config->restart, rpki_restart_client);
    event_timer_init(&config->expiry, rpki_expire_roas);
    return config;
}

void bgp_rpki_apply_caches(struct bgp_router *router, bool reconnect)
{
    struct bgp_rpki_config *config = bgp_rpki_config_of(router);

    update_keeping(router);
    if (reconnect || memcmp(&config->wanted, &config->running, sizeof(config->wanted)) != 0)
        event_timer_start(router->loop, &config->restart, SETTLING);
}

struct bgp_rpki_input *bgp_rpki_find_file(struct bgp_router *router, enum bgp_rpki_kind kind,
                                          const char *path)
{
    rd_list_for_each (link, &bgp_rpki_of(router)->inputs) {
        struct bgp_rpki_input *input = bgp_rpki_input_of(link);

        if (input->kind == kind && input->path && !strcmp(input->path, path))
            return input;
    }
    return NULL;
}

void bgp_rpki_set_file(struct bgp_router *router, enum bgp_rpki_kind kind, const char *path,
                       struct bgp_rpki_records *records)
{
    struct bgp_rpki_input *input = bgp_rpki_find_file(router, kind, path);

    bgp_rpki_config_of(router);
    if (!input) {
        input = rd_alloc(&config_memory, sizeof(*input));
        *input = (struct bgp_rpki_input){.kind = kind, .path = rd_name_intern(path)};
        rd_list_append(&router->rpki->inputs, &input->link);
    }
    bgp_rpki_replace(router, input, records);
    if (!records) {
        rd_list_remove(&input->link);
        rd_name_unref(input->path);
        rd_free(&config_memory, input);
    }
    update_keeping(router);
}

void bgp_rpki_forget_files(struct bgp_router *router, bool only_marked)
{
    rd_list_for_each_safe (link, &router->rpki->inputs) {
        struct bgp_rpki_input *input = bgp_rpki_input_of(link);

        if (input->path && (input->marked || !only_marked))
            bgp_rpki_set_file(router, input->kind, input->path, NULL);
    }
}

static void read_on_worker(struct bgp_worker *worker)
{
    struct bgp_rpki_reading *reading = rd_container_of(worker, struct bgp_rpki_reading, worker);

    reading->records = bgp_rpki_load(reading->kind, &reading->path, 1, &reading->error);
    bgp_worker_notify(worker);
}

static void free_reading(struct bgp_rpki_reading *reading)
{
    rd_buf_free(&reading->error);
    rd_name_unref(reading->path);
    rd_free(&config_memory, reading);
}

static void finish_reading(struct bgp_worker *worker)
{
    struct bgp_rpki_reading *reading = rd_container_of(worker, struct bgp_rpki_reading, worker);

    bgp_worker_join(worker);
    rd_list_remove(&reading->link);
    if (reading->done && reading->records)
        bgp_rpki_set_file(reading->router, reading->kind, reading->path, reading->records);
    else
        bgp_rpki_release(reading->records);
    if (reading->done)
        reading->done(reading->context, reading->error.size ? rd_buf_text(&reading->error) : NULL);
    free_reading(reading);
}

struct bgp_rpki_reading *bgp_rpki_read_file(struct bgp_router *router, enum bgp_rpki_kind kind,
                                            const char *path, bgp_rpki_file_done *done,
                                            void *context)
{
    struct bgp_rpki_reading *reading = rd_alloc(&config_memory, sizeof(*reading));

    *reading = (struct bgp_rpki_reading){.router = router,
                                         .kind = kind,
                                         .path = rd_name_intern(path),
                                         .done = done,
                                         .context = context};
    if (bgp_worker_start(&reading->worker, router->loop, read_on_worker, finish_reading)) {
        free_reading(reading);
        return NULL;
    }
    rd_list_append(&bgp_rpki_config_of(router)->readings, &reading->link);
    return reading;
}

void bgp_rpki_abandon(struct bgp_rpki_reading *reading)
{
    reading->done = NULL;
}

void bgp_rpki_config_free(struct bgp_router *router)
{
    struct bgp_rpki_config *config = router->rpki->config;

    if (!config)
        return;
    rd_list_for_each_safe (link, &config->readings)
        finish_reading(&rd_container_of(link, struct bgp_rpki_reading, link)->worker);
    bgp_rpki_forget_files(router, false);
    stop_client(config);
    bgp_rtr_wait(&config->closing);
    take_roas(config, NULL);
    event_timer_stop(router->loop, &config->restart);
    rd_list_remove(&config->cached.link);
    rd_free(&config_memory, config);
    router->rpki->config = NULL;
}
