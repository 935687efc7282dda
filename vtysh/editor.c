/* The interactive shell, on libedit: `?`, Tab, history, the log under `terminal monitor`. */
#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "vtysh/choices.h"

#define HISTORY_LINES 1000

struct editor {
    struct shell *shell;
    EditLine *line;
    struct rd_buf history_path;
    bool input_ended;
};

static volatile sig_atomic_t suspended, resized, terminated;

static void note_signal(int number)
{
    if (number == SIGINT)
        interrupted = true;
    else if (number == SIGTSTP)
        suspended = true;
    else if (number == SIGWINCH)
        resized = true;
    else if (number != SIGPIPE) /* caught, not ignored, so that a pager does not inherit it */
        interrupted = terminated = true;
}

static struct editor *editor_of(EditLine *line)
{
    struct editor *editor;

    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static char *prompt(EditLine *line)
{
    return (char *)shell_prompt(editor_of(line)->shell);
}

/* The choices for the word that the cursor ends, and the bytes of that word. */
static size_t ask_choices(EditLine *line, struct choices *choices)
{
    const LineInfo *info = el_line(line);
    const char *word = info->cursor;
    struct rd_buf typed = {0};

    while (word > info->buffer && !isspace((unsigned char)word[-1]))
        word--;
    rd_buf_append(&typed, info->buffer, info->cursor - info->buffer);
    choices_ask(choices, editor_of(line)->shell, rd_buf_text(&typed));
    rd_buf_free(&typed);
    return info->cursor - word;
}

static unsigned char show_help(EditLine *line, wint_t key)
{
    struct choices choices;

    ask_choices(line, &choices);
    putchar('\n');
    choices_print(&choices, true);
    choices_free(&choices);
    return CC_REDISPLAY;
}

static unsigned char complete(EditLine *line, wint_t key)
{
    struct rd_buf addition = {0};
    struct choices choices;
    size_t typed = ask_choices(line, &choices);
    unsigned char result = CC_REFRESH;

    choices_complete(&choices, typed, &addition);
    if (addition.size) {
        el_insertstr(line, rd_buf_text(&addition));
    } else if (choices.count) {
        putchar('\n');
        choices_print(&choices, false);
        result = CC_REDISPLAY;
    } else {
        result = CC_REFRESH_BEEP;
    }
    rd_buf_free(&addition);
    choices_free(&choices);
    return result;
}

/* Prints above the line being typed. */
static void show_log(struct editor *editor, struct link *link)
{
    char text[65536];
    ssize_t size = read(link->monitor_fd, text, sizeof(text));

    if (size <= 0) {
        close(link->monitor_fd);
        link->monitor_fd = -1;
        return;
    }
    printf("\r\033[K%.*s", (int)size, text);
    el_set(editor->line, EL_REFRESH);
    fflush(stdout);
}

/* False if a signal ends the line first. */
static bool wait_for_key(struct editor *editor)
{
    struct shell *shell = editor->shell;
    struct pollfd ready[1 + MAX_DAEMONS] = {{STDIN_FILENO, POLLIN, 0}};
    sigset_t all, usual;

    /* Signals are let in only during the wait, so that none slips in just before it. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &usual);
    while (!ready[0].revents && !interrupted && !suspended) {
        for (unsigned i = 0; i < shell->count; i++)
            ready[1 + i] = (struct pollfd){shell->links[i].monitor_fd, POLLIN, 0};
        ppoll(ready, 1 + shell->count, NULL, &usual);
        if (resized) {
            resized = false;
            el_resize(editor->line);
        }
        for (unsigned i = 0; i < shell->count; i++)
            if (ready[1 + i].revents)
                show_log(editor, &shell->links[i]);
    }
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return ready[0].revents;
}

static int read_key(EditLine *line, wchar_t *key)
{
    struct editor *editor = editor_of(line);
    mbstate_t state = {0};
    char byte;

    while (wait_for_key(editor)) {
        editor->input_ended = read(STDIN_FILENO, &byte, 1) != 1;
        if (editor->input_ended)
            break;

        size_t size = mbrtowc(key, &byte, 1, &state);

        if (size <= 1)
            return 1;
        if (size == (size_t)-1)
            state = (mbstate_t){0};
    }
    *key = L'\0';
    errno = EINTR;
    return -1;
}

static void open_history(struct editor *editor)
{
    const char *file = editor->shell->history_file ?: getenv("VTYSH_HISTFILE");
    const char *home = getenv("HOME");
    HistEvent event;

    editor->shell->history = history_init();
    history(editor->shell->history, &event, H_SETSIZE, HISTORY_LINES);
    history(editor->shell->history, &event, H_SETUNIQUE, 1);
    if (file && strcmp(file, "/dev/null") != 0)
        rd_buf_puts(&editor->history_path, file);
    else if (!file && home)
        rd_buf_printf(&editor->history_path, "%s/.history_rondo", home);
    if (editor->history_path.size)
        history(editor->shell->history, &event, H_LOAD, rd_buf_text(&editor->history_path));
}

void shell_print_history(const struct shell *shell)
{
    HistEvent event;

    for (int step = H_LAST; shell->history && history(shell->history, &event, step) >= 0;
         step = H_PREV)
        printf("  %s\n", event.str);
}

static void open_editor(struct editor *editor)
{
    static const int signals[] = {SIGINT, SIGTSTP, SIGWINCH, SIGPIPE, SIGTERM, SIGHUP};

    /* Configurations are UTF-8, whatever the environment lacks. */
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1)
        setlocale(LC_CTYPE, "C.UTF-8");
    for (size_t i = 0; i < RD_COUNT(signals); i++)
        sigaction(signals[i],
                  &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    open_history(editor);

    EditLine *line = editor->line = el_init("rondo-vtysh", stdin, stdout, stderr);

    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_GETCFN, read_key);
    el_set(line, EL_HIST, history, editor->shell->history);
    el_wset(line, EL_ADDFN, L"show-help", L"List what may follow", show_help);
    el_wset(line, EL_ADDFN, L"complete", L"Complete the word", complete);
    el_set(line, EL_BIND, "?", "show-help", NULL);
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_source(line, NULL);
}

static void close_editor(struct editor *editor)
{
    HistEvent event;

    if (editor->history_path.size)
        history(editor->shell->history, &event, H_SAVE, rd_buf_text(&editor->history_path));
    history_end(editor->shell->history);
    editor->shell->history = NULL;
    el_end(editor->line);
    rd_buf_free(&editor->history_path);
}

static void run_typed(struct editor *editor, const char *text)
{
    struct shell *shell = editor->shell;
    struct rd_buf line = {0};
    HistEvent event;

    rd_buf_append(&line, text, strcspn(text, "\n"));
    text = rd_buf_text(&line);
    if (text[strspn(text, " \t")])
        history(editor->shell->history, &event, H_ENTER, text);
    shell_reconnect(shell);
    if (shell_lead(shell)->fd < 0 && (!strcmp(text, "exit") || !strcmp(text, "quit")))
        shell->quit = true;
    else
        shell_run(shell, text);
    if (interrupted)
        putchar('\n');
    rd_buf_free(&line);
}

void shell_interact(struct shell *shell)
{
    struct editor editor = {.shell = shell};

    shell->interactive = true;
    shell->paginate |= getenv("VTYSH_PAGER") != NULL;
    open_editor(&editor);
    printf("\nHello, this is Rondo (version %s). Type ? for help.\n\n", RONDO_VERSION);
    while (!shell->quit && !terminated && !editor.input_ended) {
        int size;

        interrupted = suspended = false;

        const char *text = el_gets(editor.line, &size);
        bool configuring = shell_lead(shell)->depth >= DEPTH_CONFIG;

        if (text) {
            run_typed(&editor, text);
            continue;
        }
        /* Ctrl-C drops the line. As in FRR, Ctrl-Z ends configuration and Ctrl-D is `exit`. */
        putchar('\n');
        if (interrupted)
            continue;
        if (configuring)
            shell_run(shell, suspended ? "end" : "exit");
        else
            shell->quit = !suspended;
    }
    close_editor(&editor);
}
