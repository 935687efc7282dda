/* A complete daemon: a TCP echo server. doc/writing-a-daemon.md walks through it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <rondo/rondo.h>

RD_MTYPE(echo_memory, "echod", "Server and clients");
RD_NB_EMBED(echod_yang, "echod.yang");

struct server {
    struct event_loop *loop;
    struct event_listener listener;
    struct rd_btree clients; /* by id */
    struct rd_buf greeting;
    uint64_t port, last_id;
};

struct client {
    struct server *server;
    struct event_watch watch;
    struct rd_buf unsent;
    uint64_t id, bytes;
};

static void drop_client(struct client *client)
{
    event_watch_stop(client->server->loop, &client->watch);
    close(event_watch_fd(&client->watch));
    rd_btree_remove(&client->server->clients, &client->id, NULL);
    rd_buf_free(&client->unsent);
    rd_free(&echo_memory, client);
}

/* Reads only when all is sent, so a client that does not read cannot make us hoard. */
static void client_ready(struct event_watch *watch, unsigned ready)
{
    struct client *client = rd_container_of(watch, struct client, watch);
    struct rd_buf *unsent = &client->unsent;
    char bytes[16384];
    ssize_t size = 1;

    if (ready & EVENT_READABLE && (size = read(event_watch_fd(watch), bytes, sizeof(bytes))) > 0) {
        rd_buf_append(unsent, bytes, size);
        client->bytes += size;
    }
    if (unsent->size && (size = write(event_watch_fd(watch), unsent->data, unsent->size)) > 0)
        rd_buf_consume(unsent, size);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        drop_client(client);
    else
        event_watch_set_interest(client->server->loop, watch,
                                 unsent->size ? EVENT_WRITABLE : EVENT_READABLE);
}

static void accepted(struct event_listener *listener, int fd, const struct sockaddr *peer)
{
    struct server *server = rd_container_of(listener, struct server, listener);
    struct client *client = rd_alloc(&echo_memory, sizeof(*client));

    *client = (struct client){.server = server, .id = ++server->last_id};
    rd_btree_insert(&server->clients, &client->id)->pointer = client;
    rd_buf_append(&client->unsent, server->greeting.data, server->greeting.size);
    event_watch_init(&client->watch, client_ready, NULL);
    event_watch_start(server->loop, &client->watch, fd,
                      client->unsent.size ? EVENT_WRITABLE : EVENT_READABLE);
    rd_log_info("client %ju connected", (uintmax_t)client->id);
}

/* Moves to `port`, or with 0 stops listening. On failure the old port stays open. */
static const char *listen_on(struct server *server, uint16_t port)
{
    struct rd_addr loopback = rd_addr_ipv4(0x7f000001);
    struct sockaddr_storage address;
    socklen_t size = rd_addr_to_socket(&loopback, port, 0, &address);
    int fd = port ? socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;

    if (port && (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
                 bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN))) {
        const char *reason = strerror(errno);

        close(fd);
        return reason;
    }
    event_listener_stop(server->loop, &server->listener);
    if (server->port)
        close(event_listener_fd(&server->listener));
    if ((server->port = port))
        event_listener_start(server->loop, &server->listener, fd);
    return NULL;
}

static const char *apply_server(void *instance, const struct rd_nb_entry *entry)
{
    struct server *server = instance;
    uint16_t port = rd_nb_number(entry, "port");

    rd_buf_clear(&server->greeting);
    if (rd_nb_get(entry, "greeting"))
        rd_buf_printf(&server->greeting, "%s\n", rd_nb_get(entry, "greeting"));
    return port == server->port ? NULL : listen_on(server, port);
}

static void print_server(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(entry, &leaf);)
        rd_buf_printf(out, "echo %s %s\n", leaf.name, leaf.value);
}

static void server_state(void *instance, struct rd_nb_entry *entry)
{
    rd_nb_set_number(entry, "clients", ((struct server *)instance)->clients.count);
}

static const struct rd_nb_table server_table = {
    .name = "server", .apply = apply_server, .print = print_server, .state = server_state};
static const struct rd_nb_table *const tables[] = {&server_table, NULL};
static const struct rd_nb_model model = {.yang = echod_yang, .tables = tables};

RD_COMMAND(configure_echo, "config",
           "[no] echo <port ![(1-65535)$value]|greeting ![LINE$value...]>$leaf",
           "The echo server\nport: The port to listen on\ngreeting: A line for each new client\n")
{
    struct rd_nb_entry *entry = rd_nb_edit(rd_nb_txn(cli), &server_table, "");

    rd_nb_set(entry, rd_arg(args, "leaf"), rd_arg(args, "no") ? NULL : rd_arg_rest(args, "value"));
    return rd_nb_finish(cli);
}

struct listing {
    struct rd_json *json;
    uint64_t last_id; /* a key, since clients come and go between steps */
};

static bool list_client(struct rd_cli *cli, void *state)
{
    struct server *server = rd_cli_instance(cli);
    struct listing *listing = state;
    struct rd_btree_cursor cursor;
    char id[24];

    if (!rd_btree_seek_after(&server->clients, &listing->last_id, &cursor)) {
        if (listing->json)
            rd_json_end(listing->json);
        return false;
    }
    const struct client *client = cursor.value->pointer;

    snprintf(id, sizeof(id), "%ju", (uintmax_t)(listing->last_id = client->id));
    if (listing->json)
        rd_json_uint(listing->json, id, client->bytes);
    else
        rd_cli_printf(cli, "Client %s: %ju bytes echoed\n", id, (uintmax_t)client->bytes);
    return true;
}

RD_COMMAND(show_clients, "view", "show echo clients [json]",
           "The bytes echoed to each client\necho: The echo server\n")
{
    struct listing *listing = rd_cli_stream(cli, sizeof(*listing), list_client, NULL);

    if (rd_arg_has(args, "json"))
        rd_json_object(listing->json = rd_cli_json(cli), NULL);
    return RD_CLI_LATER;
}

static void *create(struct rd_daemon *daemon)
{
    struct server *server = rd_zalloc(&echo_memory, sizeof(*server));

    server->loop = rd_daemon_loop(daemon);
    event_listener_init(&server->listener, accepted, "echo listener");
    return server;
}

static void destroy(void *instance)
{
    struct server *server = instance;

    for (struct rd_btree_cursor first; rd_btree_seek(&server->clients, NULL, &first);)
        drop_client(first.value->pointer);
    listen_on(server, 0);
    rd_buf_free(&server->greeting);
    rd_free(&echo_memory, server);
}

int main(int argc, char **argv)
{
    static const struct rd_daemon_info info = {
        .name = "echod", .model = &model, .create = create, .destroy = destroy};

    return rd_daemon_main(&info, argc, argv);
}
