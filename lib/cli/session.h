/*
 * A CLI session: a mode, an output buffer and the instance that it talks to. The vty server makes
 * one for each client; rd_cli_new() makes one with no socket. Handlers find all their state
 * through the session, so one process can hold many instances.
 */
#ifndef RONDO_CLI_SESSION_H
#define RONDO_CLI_SESSION_H

#include <rondo/base/json.h>
#include <rondo/cli/command.h>

RD_BEGIN_DECLS

/* A longer line is refused. */
#define RD_CLI_MAX_LINE 65535

struct event_loop;
struct rd_settings;

/* A session in enable mode. With NULL `settings` (see config.h) it gets its own. */
struct rd_cli *rd_cli_new(struct event_loop *loop, void *instance, struct rd_settings *settings);
/* Cancels any command in progress and frees the session, which may be NULL. */
void rd_cli_free(struct rd_cli *cli);
/*
 * Runs one line and leaves its output in rd_cli_out(). A stream is run to its end. For a
 * deferred command this returns RD_CLI_LATER: run the loop until rd_cli_status() changes.
 */
enum rd_cli_status rd_cli_execute(struct rd_cli *cli, const char *line);
/* The status of the last command, or RD_CLI_LATER while it is in progress. */
enum rd_cli_status rd_cli_status(const struct rd_cli *cli);

/* What the session was made with. */
struct event_loop *rd_cli_loop(const struct rd_cli *cli);
void *rd_cli_instance(const struct rd_cli *cli);
struct rd_settings *rd_cli_settings(const struct rd_cli *cli);
/* Turns a session that is not configuring to another instance, with `hostname` in its prompt. */
void rd_cli_set_instance(struct rd_cli *cli, void *instance, const char *hostname);

/* Where output goes. The pointer stays the same for the life of the session. */
struct rd_buf *rd_cli_out(struct rd_cli *cli);
void rd_cli_printf(struct rd_cli *cli, const char *format, ...) RD_PRINTF(2, 3);
/* Starts a JSON document in the output. The writer is the session's, so a stream may keep it. */
struct rd_json *rd_cli_json(struct rd_cli *cli);
/* Print "% ", the message and a newline, and return RD_CLI_FAILED and RD_CLI_WARNING. */
enum rd_cli_status rd_cli_fail(struct rd_cli *cli, const char *format, ...) RD_PRINTF(2, 3);
enum rd_cli_status rd_cli_warn(struct rd_cli *cli, const char *format, ...) RD_PRINTF(2, 3);

/*
 * Enters a mode whose parent is the current mode (or one above it). `context`, which may be NULL,
 * is copied. Make it a key, not a pointer: another session may delete the object meanwhile.
 */
void rd_cli_enter(struct rd_cli *cli, const char *mode, const char *context);
/* Goes up one mode, as `exit` does. */
void rd_cli_leave(struct rd_cli *cli);
/* The current mode's name. A line retried in an enclosing mode runs with that mode current. */
const char *rd_cli_mode(const struct rd_cli *cli);
/* The context of the named mode, or with NULL of the current one; NULL if not in that mode. */
const char *rd_cli_context(const struct rd_cli *cli, const char *mode);

/* Writes a little, such as one row, and returns true if there is more. */
typedef bool rd_cli_step(struct rd_cli *cli, void *state);
typedef void rd_cli_release(struct rd_cli *cli, void *state);

/*
 * Makes the rest of this command's output a stream, and returns `size` zeroed bytes for its
 * cursor; the handler fills them and returns RD_CLI_LATER. `step` is called in slices, and waits
 * while the reader is backed up, so the cursor must hold keys rather than pointers. `release`,
 * which may be NULL, is called once, at the end or when the client goes; then the state is freed.
 * A step that calls rd_cli_fail() or rd_cli_warn() sets the command's status.
 */
void *rd_cli_stream(struct rd_cli *cli, size_t size, rd_cli_step *step, rd_cli_release *release);
/*
 * Promises to answer later: the handler returns RD_CLI_LATER, and rd_cli_finish() is called from
 * the loop. If the session ends first, `cancel` is called instead, and must forget `cli`.
 */
void rd_cli_defer(struct rd_cli *cli, rd_cli_release *cancel, void *state);
void rd_cli_finish(struct rd_cli *cli, enum rd_cli_status status);

/* A pointer kept in the session under `key`, any unique address; NULL until it is set. */
void *rd_cli_data(const struct rd_cli *cli, const void *key);
void rd_cli_set_data(struct rd_cli *cli, const void *key, void *data);

RD_END_DECLS

#endif
