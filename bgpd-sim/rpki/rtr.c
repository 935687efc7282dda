/* Which cache is in use (RFC 8210 section 10), and how long its ROAs outlive it. */
#include "bgpd-sim/rpki/rtr.h"

#include <rondo/base/log.h>

/* An empty set, and not none, so that routes become `notfound` (RFC 6811). */
static void rpki_expire_roas(struct event_timer *timer)
{
    struct bgp_rtr *client = rd_container_of(timer, struct bgp_rtr, expiry);

    rd_log_warn("RPKI: the ROAs from the caches have expired");
    client->deliver(client, bgp_rpki_records_new(BGP_RPKI_ROAS));
}

static void expire_after(struct bgp_rtr *client, uint32_t seconds)
{
    event_timer_start_at(client->crew->loop, &client->expiry,
                         rd_time_add(client->confirmed_at, rd_seconds(seconds)));
}

static void stop_sessions(struct bgp_rtr *client, unsigned from)
{
    for (unsigned i = from; i < BGP_MAX_CACHES; i++) {
        bgp_rtr_session_stop(client->sessions[i]);
        client->sessions[i] = NULL;
    }
}

static void use(struct bgp_rtr *client, const struct bgp_cache *cache,
                const struct bgp_rtr_status *status)
{
    if (client->in_use != cache->preference)
        rd_log_notice("RPKI: using the cache at %s port %s", cache->host, cache->port);
    client->in_use = cache->preference;
    client->confirmed_at = status->confirmed_at;
    expire_after(client, status->expire_interval);
    client->deliver(client, bgp_rpki_hold(status->roas));
}

/*
 * A cache is followed while every better one is failing. So a session's news, which comes only
 * while that holds, never stops the session itself.
 */
static void choose_cache(void *context)
{
    struct bgp_rtr *client = context;
    const struct bgp_rtr_settings *settings = &client->settings;
    unsigned i;

    for (i = 0; i < settings->count; i++) {
        if (!client->sessions[i])
            client->sessions[i] = bgp_rtr_session_start(client->crew, &settings->caches[i],
                                                        &settings->intervals, choose_cache, client);

        const struct bgp_rtr_status *status = bgp_rtr_session_status(client->sessions[i]);

        if (status->health == BGP_CACHE_UNTRIED)
            break;
        if (status->health == BGP_CACHE_IN_SYNC) {
            stop_sessions(client, i + 1);
            use(client, &settings->caches[i], status);
            return;
        }
    }
    client->in_use = 0;
    if (i == settings->count)
        rd_log_warn("RPKI: no cache answers; any ROAs from one are kept until they expire");
}

void bgp_rtr_init(struct bgp_rtr *client, struct bgp_rpki_crew *crew, bgp_rtr_deliver *deliver)
{
    *client = (struct bgp_rtr){.crew = crew, .deliver = deliver};
    event_timer_init(&client->expiry, rpki_expire_roas);
}

void bgp_rtr_configure(struct bgp_rtr *client, const struct bgp_rtr_settings *settings)
{
    stop_sessions(client, 0);
    client->settings = *settings;
    client->in_use = 0;
    if (!settings->count) {
        event_timer_stop(client->crew->loop, &client->expiry);
        client->deliver(client, NULL);
        return;
    }
    if (settings->intervals.expire && event_timer_is_running(&client->expiry))
        expire_after(client, settings->intervals.expire);
    choose_cache(client);
}

enum bgp_rtr_prospect bgp_rtr_prospect(const struct bgp_rtr *client)
{
    enum bgp_rtr_prospect prospect = BGP_RTR_SETTLED;

    for (unsigned i = 0; i < BGP_MAX_CACHES && client->sessions[i] && !client->in_use; i++) {
        if (bgp_rtr_session_is_loading(client->sessions[i]))
            return BGP_RTR_LOADING;
        if (bgp_rtr_session_status(client->sessions[i])->health == BGP_CACHE_UNTRIED)
            prospect = BGP_RTR_ASKING;
    }
    return prospect;
}
