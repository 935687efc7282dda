/* maximum-prefix. */
#include "bgpd-sim/rib/in/import.h"

/* Logs once each time the count crosses into a level. */
static bool newly(struct bgp_source *source, unsigned bit, bool reached)
{
    bool before = source->warned >> bit & 1;

    source->warned = (source->warned & ~(1 << bit)) | reached << bit;
    return reached && !before;
}

bool bgp_import_within_limit(struct bgp_peer *peer, enum bgp_family family, struct bgp_error *error,
                             uint8_t data[BGP_MAX_PREFIX_DATA])
{
    const struct bgp_peer_family_settings *settings = &peer->settings->family[family];
    struct bgp_source *source = peer->routing.source;
    uint64_t limit = settings->max_prefix;

    if (!limit || !source)
        return true;
    uint64_t count =
        source->accepted[family] + (settings->max_prefix_force ? source->filtered[family] : 0);
    bool near = newly(source, family, 100 * count > limit * settings->max_prefix_threshold);
    bool past = newly(source, BGP_FAMILIES + family, count > limit);

    if (near || past)
        rd_log_limited(&peer->router->rib->log_limit, event_loop_now(peer->router->loop),
                       LOG_WARNING,
                       "%s: No. of %s prefixes received from %s reaches %ju, limit %ju",
                       past ? "%MAXPFXEXCEED" : "%MAXPFX", bgp_families[family].title,
                       rd_addr_text(&peer->address), (uintmax_t)count, (uintmax_t)limit);
    if (count <= limit || settings->max_prefix_warning_only)
        return true;
    *error = bgp_max_prefix_cease(family, limit, data);
    return false;
}

void bgp_import_enforce_limit(struct bgp_peer *peer, enum bgp_family family)
{
    uint8_t data[BGP_MAX_PREFIX_DATA];
    struct bgp_error error;

    if (peer->routing.member[family] && !bgp_import_within_limit(peer, family, &error, data))
        bgp_session_fail(peer, &error);
}
