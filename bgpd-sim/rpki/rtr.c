/*
 * librtr runs a pthread for each cache, and its calls block, so a worker makes all of them. Once
 * the library's table has been quiet for a moment the worker copies it into a sealed set, which
 * the loop then reads without a lock.
 */
#include "bgpd-sim/rpki/rtr.h"

#include <dlfcn.h>
#include <rtrlib/rtrlib.h>
#include <string.h>
#include <time.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "bgpd-sim/worker.h"

#define LIBRARY "librtr.so.0"
#define CONNECT_SECONDS 5
#define QUIET_MS 100
/* A cache that never falls quiet is copied after this many waits all the same. */
#define MAX_WAITS 100

#define DECLARE(name) __typeof__(name) *name
#define RESOLVE(name) ((library.name = dlsym(handle, #name)) != NULL)

static struct {
    DECLARE(tr_tcp_init);
    DECLARE(rtr_mgr_init);
    DECLARE(rtr_mgr_start);
    DECLARE(rtr_mgr_stop);
    DECLARE(rtr_mgr_free);
    DECLARE(rtr_mgr_for_each_ipv4_record);
    DECLARE(rtr_mgr_for_each_ipv6_record);
    DECLARE(rtr_set_interval_mode);
    bool loaded;
} library;

struct connection {
    struct rtr_socket socket, *socket_list;
    struct tr_socket transport;
    struct bgp_rtr *client;
    bool established; /* under the client's lock */
};

struct bgp_rtr {
    struct bgp_worker worker;
    struct rd_list link;
    struct bgp_rtr_settings settings;
    bgp_rtr_deliver *deliver; /* NULL once it is stopped */
    void *context;
    unsigned reported; /* the preference that the loop knows of */
    bool has_reported;
    struct connection connections[BGP_MAX_CACHES];

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    uint64_t changes;
    bool has_failed, stopping, ended;
    struct bgp_rpki_records *fresh;
};

RD_MTYPE(client_memory, "bgpd", "RPKI cache client");

const char *bgp_rtr_load_library(void)
{
    if (library.loaded)
        return NULL;

    void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

    library.loaded = handle && RESOLVE(tr_tcp_init) && RESOLVE(rtr_mgr_init) &&
                     RESOLVE(rtr_mgr_start) && RESOLVE(rtr_mgr_stop) && RESOLVE(rtr_mgr_free) &&
                     RESOLVE(rtr_mgr_for_each_ipv4_record) &&
                     RESOLVE(rtr_mgr_for_each_ipv6_record) && RESOLVE(rtr_set_interval_mode);
    return library.loaded ? NULL : dlerror();
}

static void on_record(struct pfx_table *table, const struct pfx_record record, const bool added)
{
    struct bgp_rtr *client = rd_container_of(record.socket, struct connection, socket)->client;

    pthread_mutex_lock(&client->lock);
    client->changes++;
    pthread_mutex_unlock(&client->lock);
    pthread_cond_signal(&client->changed);
}

static void on_status(const struct rtr_mgr_group *group, enum rtr_mgr_status status,
                      const struct rtr_socket *socket, void *context)
{
    struct connection *connection = rd_container_of(group->sockets, struct connection, socket_list);
    struct bgp_rtr *client = context;
    bool established = status == RTR_MGR_ESTABLISHED;
    int cancel_state;

    /* The library cancels its pthreads, which must not happen with our lock held. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&client->lock);
    /* An empty table is news too. */
    client->changes += established && !client->changes;
    connection->established = established;
    client->has_failed |= status == RTR_MGR_ERROR;
    pthread_mutex_unlock(&client->lock);
    pthread_cond_signal(&client->changed);
    bgp_worker_notify(&client->worker);
    pthread_setcancelstate(cancel_state, NULL);
}

static struct rtr_mgr_config *open_manager(struct bgp_rtr *client)
{
    struct bgp_rtr_settings *settings = &client->settings;
    struct rtr_mgr_group groups[BGP_MAX_CACHES];
    struct rtr_mgr_config *manager = NULL;

    for (unsigned i = 0; i < settings->count; i++) {
        struct bgp_cache *cache = &settings->caches[i];
        struct connection *connection = &client->connections[i];
        struct tr_tcp_config tcp = {.host = cache->host,
                                    .port = cache->port,
                                    .bindaddr = *cache->source ? cache->source : NULL,
                                    .connect_timeout = CONNECT_SECONDS};

        library.tr_tcp_init(&tcp, &connection->transport);
        connection->socket.tr_socket = &connection->transport;
        connection->socket_list = &connection->socket;
        connection->client = client;
        groups[i] = (struct rtr_mgr_group){
            .sockets = &connection->socket_list, .sockets_len = 1, .preference = cache->preference};
    }
    if (library.rtr_mgr_init(&manager, groups, settings->count, settings->polling_period,
                             settings->expire_interval, settings->retry_interval, on_record, NULL,
                             on_status, client) != RTR_SUCCESS)
        return NULL;
    /* Or else the cache's intervals would replace the configured ones. */
    for (unsigned i = 0; i < settings->count; i++)
        library.rtr_set_interval_mode(&client->connections[i].socket, RTR_INTERVAL_MODE_IGNORE_ANY);
    return manager;
}

static void copy_record(const struct pfx_record *record, void *roas)
{
    struct rd_addr addr = rd_addr_ipv4(record->prefix.u.addr4.addr);

    if (record->prefix.ver == LRTR_IPV6) {
        addr.family = AF_INET6;
        for (int i = 0; i < 4; i++)
            rd_store32(addr.bytes + 4 * i, record->prefix.u.addr6.addr[i]);
    }
    if (record->min_len > record->max_len || record->max_len > 8 * rd_family_bytes(addr.family))
        return;

    struct rd_prefix prefix = rd_prefix_of(&addr, record->min_len);

    bgp_rpki_add_roa(roas, &prefix, record->max_len, record->asn);
}

static void publish(struct bgp_rtr *client, struct rtr_mgr_config *manager)
{
    struct bgp_rpki_records *roas = bgp_rpki_records_new(BGP_RPKI_ROAS);

    library.rtr_mgr_for_each_ipv4_record(manager, copy_record, roas);
    library.rtr_mgr_for_each_ipv6_record(manager, copy_record, roas);
    bgp_rpki_seal(roas);
    pthread_mutex_lock(&client->lock);
    bgp_rpki_release(client->fresh);
    client->fresh = roas;
    pthread_mutex_unlock(&client->lock);
    bgp_worker_notify(&client->worker);
}

/* Waits for changes after `seen` to come and to end. False when it is time to stop. */
static bool await_changes(struct bgp_rtr *client, uint64_t *seen)
{
    pthread_mutex_lock(&client->lock);
    while (client->changes == *seen && !client->stopping)
        pthread_cond_wait(&client->changed, &client->lock);
    for (int waits = 0; client->changes != *seen && !client->stopping && waits < MAX_WAITS;
         waits++) {
        *seen = client->changes;
        pthread_mutex_unlock(&client->lock);
        nanosleep(&(struct timespec){.tv_nsec = QUIET_MS * 1000000L}, NULL);
        pthread_mutex_lock(&client->lock);
    }

    bool goes_on = !client->stopping;

    pthread_mutex_unlock(&client->lock);
    return goes_on;
}

static void run_client(struct bgp_worker *worker)
{
    struct bgp_rtr *client = rd_container_of(worker, struct bgp_rtr, worker);
    struct rtr_mgr_config *manager = open_manager(client);
    bool started = manager && library.rtr_mgr_start(manager) == RTR_SUCCESS;

    if (!started)
        rd_log_error("RPKI: librtr cannot start its client");
    for (uint64_t seen = 0; await_changes(client, &seen);)
        publish(client, manager);
    if (started)
        library.rtr_mgr_stop(manager);
    if (manager)
        library.rtr_mgr_free(manager);
    pthread_mutex_lock(&client->lock);
    client->ended = true;
    pthread_mutex_unlock(&client->lock);
    bgp_worker_notify(worker);
}

static void free_client(struct bgp_rtr *client)
{
    bgp_worker_join(&client->worker);
    rd_list_remove(&client->link);
    bgp_rpki_release(client->fresh);
    rd_free(&client_memory, client);
}

static void report(struct bgp_rtr *client, const struct bgp_cache *cache)
{
    unsigned preference = cache ? cache->preference : 0;

    if (client->has_reported && preference == client->reported)
        return;
    client->has_reported = true;
    client->reported = preference;
    if (cache)
        rd_log_notice("RPKI: using the cache at %s port %s", cache->host, cache->port);
    else
        rd_log_warn("RPKI: no cache answers; any ROAs from one are kept until they expire");
}

static void take_news(struct bgp_worker *worker)
{
    struct bgp_rtr *client = rd_container_of(worker, struct bgp_rtr, worker);
    const struct bgp_cache *in_use = NULL;

    pthread_mutex_lock(&client->lock);

    struct bgp_rpki_records *fresh = client->fresh;
    bool has_failed = client->has_failed, ended = client->ended;

    client->fresh = NULL;
    for (unsigned i = 0; i < client->settings.count && !in_use; i++)
        if (client->connections[i].established)
            in_use = &client->settings.caches[i];
    pthread_mutex_unlock(&client->lock);
    if (client->deliver && (in_use || has_failed))
        report(client, in_use);
    if (client->deliver && fresh)
        client->deliver(client->context, fresh);
    else
        bgp_rpki_release(fresh);
    if (ended)
        free_client(client);
}

struct bgp_rtr *bgp_rtr_start(struct event_loop *loop, const struct bgp_rtr_settings *settings,
                              bgp_rtr_deliver *deliver, void *context)
{
    struct bgp_rtr *client = rd_alloc(&client_memory, sizeof(*client));

    *client = (struct bgp_rtr){.settings = *settings,
                               .deliver = deliver,
                               .context = context,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};

    int error = bgp_worker_start(&client->worker, loop, run_client, take_news);

    if (!error)
        return client;
    rd_log_error("RPKI: cannot start the client of the caches: %s", strerror(error));
    rd_free(&client_memory, client);
    return NULL;
}

unsigned bgp_rtr_connected(const struct bgp_rtr *client)
{
    return client ? client->reported : 0;
}

void bgp_rtr_stop(struct bgp_rtr *client, struct rd_list *closing)
{
    client->deliver = NULL;
    rd_list_append(closing, &client->link);
    pthread_mutex_lock(&client->lock);
    client->stopping = true;
    pthread_mutex_unlock(&client->lock);
    pthread_cond_signal(&client->changed);
}

void bgp_rtr_wait(struct rd_list *closing)
{
    rd_list_for_each_safe (link, closing)
        free_client(rd_container_of(link, struct bgp_rtr, link));
}
