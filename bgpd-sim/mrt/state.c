#include "bgpd-sim/mrt/state.h"

#include <string.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "bgpd-sim/mrt/log.h"
#include "bgpd-sim/rib/table/rib.h"

#define SOURCE_KEY_WORDS 3

RD_MTYPE(state_memory, "bgpd", "MRT state");

static void free_mrt(struct bgp_router *router);

static const struct bgp_attachment_ops mrt_ops = {
    .reset = bgp_mrt_reset, .outlives_sessions = true, .free = free_mrt};

struct bgp_mrt *bgp_mrt_find(const struct bgp_router *router)
{
    return bgp_attached(router, &mrt_ops);
}

struct bgp_mrt *bgp_mrt_of(struct bgp_router *router)
{
    struct bgp_mrt *mrt = bgp_mrt_find(router);

    if (!mrt) {
        mrt = rd_zalloc(&state_memory, sizeof(*mrt));
        bgp_attach(router, &mrt->attachment, &mrt_ops);
        rd_btree_init(&mrt->sources, SOURCE_KEY_WORDS);
        rd_list_init(&mrt->tasks);
        rd_list_init(&mrt->closing);
    }
    return mrt;
}

void bgp_mrt_task_start(struct bgp_mrt_task *task, struct bgp_router *router, const char *path)
{
    task->router = router;
    task->path = rd_strdup(&state_memory, path);
    rd_list_append(&bgp_mrt_of(router)->tasks, &task->link);
    event_job_start(router->loop, &task->job);
}

void bgp_mrt_log_report(void *context, bool succeeded, const char *report)
{
    for (const char *end; (end = strchr(report, '\n')); report = end + 1)
        rd_log(succeeded ? LOG_INFO : LOG_ERR, "%.*s", (int)(end - report), report);
}

void bgp_mrt_task_end(struct bgp_mrt_task *task, bool succeeded, struct rd_buf *report)
{
    bgp_mrt_done *done = task->done ? task->done : bgp_mrt_log_report;
    void *context = task->context;

    event_job_stop(task->router->loop, &task->job);
    rd_list_remove(&task->link);
    rd_free(&state_memory, task->path);
    task->release(task);
    done(context, succeeded, rd_buf_text(report));
    rd_buf_free(report);
}

void bgp_mrt_detach(struct bgp_mrt_task *task)
{
    task->done = NULL;
}

static void source_key(uint64_t key[SOURCE_KEY_WORDS], const struct rd_addr *address, uint32_t as)
{
    key[0] = rd_load64(address->bytes);
    key[1] = rd_load64(address->bytes + 8);
    key[2] = (uint64_t)address->family << 32 | as;
}

/* The first recorded peer with this address, or with NULL the first of all. */
static bool seek_source(const struct bgp_mrt *mrt, const struct rd_addr *address,
                        struct rd_btree_cursor *at)
{
    uint64_t key[SOURCE_KEY_WORDS];

    if (!address)
        return rd_btree_seek(&mrt->sources, NULL, at);
    source_key(key, address, 0);
    return rd_btree_seek(&mrt->sources, key, at) &&
           rd_addr_equal(&((struct bgp_source *)at->value->pointer)->address, address);
}

struct bgp_source *bgp_mrt_source(struct bgp_router *router, const struct rd_addr *address,
                                  uint32_t as, uint32_t router_id, bool create)
{
    struct bgp_mrt *mrt = bgp_mrt_of(router);
    uint64_t key[SOURCE_KEY_WORDS];
    struct rd_btree_cursor at;

    source_key(key, address, as);

    union rd_btree_value *known = rd_btree_find(&mrt->sources, key);

    if (known)
        return known->pointer;
    /* A record with 2-byte fields cannot name the AS that a table dump gave this peer. */
    if (as == BGP_AS_TRANS && seek_source(mrt, address, &at))
        return at.value->pointer;
    if (!create)
        return NULL;
    /* Updates carry no BGP identifier. */
    if (!router_id && address->family == AF_INET)
        router_id = rd_addr_number(address);

    struct bgp_source *source = bgp_source_new(router, BGP_SOURCE_RECORDED, address, as, router_id);

    rd_btree_insert(&mrt->sources, key)->pointer = source;
    return source;
}

size_t bgp_mrt_unload(struct bgp_router *router, const struct rd_addr *peer)
{
    struct rd_btree_cursor at;
    size_t count = 0;

    for (; bgp_mrt_find(router) && seek_source(bgp_mrt_find(router), peer, &at); count++) {
        bgp_source_drop(router, at.value->pointer);
        rd_btree_remove(&bgp_mrt_find(router)->sources, at.key, NULL);
    }
    return count;
}

void bgp_mrt_reset(struct bgp_router *router)
{
    while (bgp_mrt_find(router) && !rd_list_empty(&bgp_mrt_find(router)->tasks)) {
        struct bgp_mrt_task *task =
            rd_container_of(bgp_mrt_find(router)->tasks.next, struct bgp_mrt_task, link);
        struct rd_buf report = {0};

        rd_buf_printf(&report, "%% Gave up on %s: the router is going away\n", task->path);
        bgp_mrt_task_end(task, false, &report);
    }
    bgp_mrt_unload(router, NULL);
}

static void free_mrt(struct bgp_router *router)
{
    struct bgp_mrt *mrt = bgp_mrt_find(router);

    bgp_mrt_reset(router);
    bgp_mrt_close_logs(router);
    bgp_detach(router, &mrt->attachment);
    rd_free(&state_memory, mrt);
}
