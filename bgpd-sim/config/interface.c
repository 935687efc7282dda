/*
 * The `interface` list: addresses and state. An entry is one line, so that an interface may have
 * any number of addresses. The other lines of the block are kept as text, for other daemons.
 */
#include <stdio.h>
#include <string.h>

#include <rondo/cli/config.h>

#include "bgpd-sim/config/host.h"

#define STATE "state"
#define PEER " peer "
/*
 * The kernel sends from the first IPv4 address that a network was given. This ends the keys of the
 * others, which as longer keys are applied and saved after it.
 */
#define SECONDARY ",secondary"
#define MOST_COMPARED 256
#define LONGEST_NAME 255
#define KEY_TEXT (LONGEST_NAME + 2 * RD_ADDR_TEXT + 20)

/* The text is "ADDRESS/LENGTH" or "ADDRESS peer PREFIX", and is cut up. */
static void parse_address(char *text, struct bgp_configured_address *address)
{
    address->secondary = strstr(text, SECONDARY);
    text[strcspn(text, ",")] = '\0';
    char *peer = strstr(text, PEER);
    rd_prefix_parse(peer ? peer + strlen(PEER) : text, &address->network);
    if (peer)
        rd_addr_parse(strsep(&(char *){peer + strlen(PEER)}, "/"), &address->peer);
    rd_addr_parse(strsep(&text, "/ "), &address->local);
}

static const char *apply_item(void *instance, const struct rd_nb_entry *entry)
{
    struct bgp_overlay *overlay = bgp_router_overlay(instance);
    struct bgp_configured_address address = {0};
    char key[KEY_TEXT], *item = key;
    snprintf(key, sizeof(key), "%s", rd_nb_key(entry));
    const char *name = strsep(&item, " ");
    if (!strcmp(item, STATE)) {
        bgp_overlay_set_link(overlay, name,
                             !rd_nb_exists(entry)                     ? BGP_LINK_AS_FOUND
                             : bgp_leaf_is(entry, "shutdown", "true") ? BGP_LINK_SHUTDOWN
                                                                      : BGP_LINK_NO_SHUTDOWN);
        return NULL;
    }
    parse_address(item, &address);
    snprintf(address.label, sizeof(address.label), "%s", rd_nb_get(entry, "label") ?: "");
    bgp_overlay_set_address(overlay, name, &address, rd_nb_exists(entry));
    return NULL;
}

static const char *check_item(struct rd_nb_txn *txn, const struct rd_nb_entry *entry)
{
    return bgp_check_privilege(txn, entry, BGP_HOST_INTERFACES);
}

void bgp_print_interface(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    const char *key = rd_nb_key(entry), *item = strchr(key, ' ') + 1;
    const char *label = rd_nb_get(entry, "label");
    rd_buf_printf(out, "interface %.*s\n", (int)(item - key - 1), key);
    if (!strcmp(item, STATE))
        rd_buf_printf(out, " %sshutdown\n", bgp_leaf_is(entry, "shutdown", "true") ? "" : "no ");
    else
        rd_buf_printf(out, " %s address %.*s%s%s\n", strchr(item, ':') ? "ipv6" : "ip",
                      (int)strcspn(item, ","), item, label ? " label " : "", label ?: "");
}

const struct rd_nb_table bgp_interface_table = {
    .name = "interface",
    .check = check_item,
    .apply = apply_item,
    .block_end = "exit\n!\n",
};

RD_COMMAND(interface_block, "config", "[no] interface WORD$name [vrf WORD$vrf]",
           "Configure an interface\n"
           "name: Its name\n"
           "vrf: A VRF; only 'default' has an effect\n")
{
    const char *name = rd_arg(args, "name");
    bool ours = !bgp_in_other_vrf(cli, args);
    char plain[KEY_TEXT];
    if (strlen(name) > LONGEST_NAME)
        return rd_cli_fail(cli, "The interface's name is too long");
    snprintf(plain, sizeof(plain), "interface %s", name);
    const char *block = ours ? plain : bgp_line_after(args, 0);
    if (!rd_arg_has(args, "no")) {
        rd_cli_enter(cli, RD_CLI_INTERFACE, block);
        return RD_CLI_OK;
    }
    rd_cli_forget_block(cli, block);
    /* A batch gives the line again, after its commit, for the sake of the text that was kept. */
    if (!ours || (rd_cli_batch(cli) && !rd_cli_tentative(cli)))
        return RD_CLI_OK;
    bgp_delete_entries(rd_nb_txn(cli), &bgp_interface_table, name);
    return rd_nb_finish(cli);
}

/* The block's interface; NULL if it is in another VRF. */
static const char *interface_of(struct rd_cli *cli)
{
    const char *name = strchr(rd_cli_context(cli, RD_CLI_INTERFACE), ' ') + 1;
    return strchr(name, ' ') ? NULL : name;
}

RD_COMMAND(interface_shutdown, RD_CLI_INTERFACE, "[no] shutdown", "Take the interface down\n")
{
    if (!interface_of(cli))
        return rd_cli_keep(cli, args);
    struct rd_nb_txn *txn = rd_nb_txn(cli);
    char key[KEY_TEXT];
    snprintf(key, sizeof(key), "%s " STATE, interface_of(cli));
    const struct rd_nb_entry *old = rd_nb_find(txn, &bgp_interface_table, key);
    bool no = rd_arg_has(args, "no");
    if (no && old && bgp_leaf_is(old, "shutdown", "true"))
        rd_nb_delete(txn, &bgp_interface_table, key);
    else
        rd_nb_set(rd_nb_edit(txn, &bgp_interface_table, key), "shutdown", no ? "false" : "true");
    return rd_nb_finish(cli);
}

/* The typed ADDRESS/LENGTH, with its host bits. */
static struct rd_prefix typed_address(const struct rd_args *args)
{
    const char *typed = rd_arg(args, "address");
    struct rd_prefix address;
    char text[RD_ADDR_TEXT];
    snprintf(text, sizeof(text), "%.*s", (int)strcspn(typed, "/"), typed);
    rd_arg_prefix(args, "address", &address);
    rd_addr_parse(text, &address.addr);
    return address;
}

struct search {
    struct rd_prefix network;
    unsigned compared;
    bool found;
};

static bool seek_network(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *state)
{
    struct search *search = state;
    struct rd_prefix network;
    search->found = rd_prefix_parse(strchr(rd_nb_key(entry), ' ') + 1, &network) &&
                    !rd_prefix_compare(&network, &search->network);
    return !search->found && ++search->compared < MOST_COMPARED;
}

/* Adds SECONDARY to an IPv4 address's key if its entry has that, or is to. */
static void complete_key(struct rd_cli *cli, const struct rd_prefix *address, char key[KEY_TEXT])
{
    struct search search = {.network = rd_prefix_of(&address->addr, address->length)};
    struct rd_nb_txn *txn = rd_nb_txn(cli);
    size_t plain = strlen(key);
    if (rd_nb_find(txn, &bgp_interface_table, key))
        return;
    memcpy(key + plain, SECONDARY, sizeof(SECONDARY));
    if (rd_nb_find(txn, &bgp_interface_table, key))
        return;
    rd_nb_each(txn, &bgp_interface_table, interface_of(cli), seek_network, &search);
    if (!search.found)
        key[plain] = '\0';
}

static enum rd_cli_status address_line(struct rd_cli *cli, const struct rd_args *args)
{
    const char *name = interface_of(cli);
    struct rd_prefix address = typed_address(args);
    struct rd_addr local = address.addr;
    bool has_peer = rd_arg_addr(args, "local", &local);
    char key[KEY_TEXT];
    if (!name)
        return rd_cli_keep(cli, args);
    if (rd_addr_is_zero(&local) || rd_addr_is_multicast(&local))
        return bgp_keep_without_effect(cli, args, "an interface cannot have this address");
    snprintf(key, sizeof(key), "%s %s%s%s/%u", name, has_peer ? rd_addr_text(&local) : "",
             has_peer ? PEER : "", rd_addr_text(&address.addr), address.length);
    if (!has_peer && local.family == AF_INET && address.length < 32)
        complete_key(cli, &address, key);
    if (rd_arg_has(args, "no"))
        return rd_nb_delete(rd_nb_txn(cli), &bgp_interface_table, key)
                   ? rd_nb_finish(cli)
                   : bgp_nothing_to_remove(cli, "address");
    rd_nb_set(rd_nb_edit(rd_nb_txn(cli), &bgp_interface_table, key), "label", rd_arg(args, "name"));
    return rd_nb_finish(cli);
}

#define HELP                                                     \
    "Give the interface an address\n"                            \
    "peer: The other end of a point-to-point link\n"             \
    "secondary: Accepted: the order of the lines decides that\n" \
    "label: Name the address\n"

RD_COMMAND_FOR(
    ip_address, RD_CLI_INTERFACE,
    "[no] ip address [A.B.C.D$local peer] A.B.C.D/M$address [secondary] [label WORD$name]", HELP,
    address_line, NULL);
RD_COMMAND_FOR(ipv6_address, RD_CLI_INTERFACE, "[no] ipv6 address X:X::X:X/M$address", HELP,
               address_line, NULL);
