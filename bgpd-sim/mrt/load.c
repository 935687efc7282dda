/* The job behind `bgp load mrt`: it cuts a file into records, and says how the load went. */
#include <inttypes.h>

#include <rondo/base/mem.h>

#include "bgpd-sim/core/file_input.h"
#include "bgpd-sim/mrt/record.h"
#include "bgpd-sim/mrt/replay.h"
#include "bgpd-sim/mrt/state.h"
#include "bgpd-sim/rib/table/rib.h"

struct load {
    struct bgp_mrt_task task;
    struct bgp_file_input *input;
    enum bgp_file_input_status status;
    const char *problem;
    struct rd_buf bytes;
    size_t current;  /* the size of the record at the front of `bytes`, if it has been begun */
    uint64_t offset; /* of `bytes` in the uncompressed file */
    bool stopped;
    bool starved; /* the decoder is behind */
    struct bgp_mrt_replay replay;
};

RD_MTYPE(load_memory, "bgpd", "MRT load");

static void stop(struct load *load, const char *problem)
{
    load->stopped = true;
    load->status = BGP_INPUT_FAILED;
    load->problem = problem;
}

static void read_more(struct load *load)
{
    if (load->status != BGP_INPUT_MORE) {
        load->stopped = true;
        return;
    }

    size_t before = load->bytes.size;

    load->status = bgp_file_input_read(load->input, &load->bytes, &load->problem);
    load->starved = load->bytes.size == before && !event_loop_is_virtual(load->task.router->loop);
}

static void next_record(struct load *load)
{
    rd_buf_consume(&load->bytes, load->current);
    load->offset += load->current;
    load->current = 0;

    struct rd_reader reader = rd_reader_of(load->bytes.data, load->bytes.size);

    rd_read32(&reader); /* timestamp */

    uint16_t type = rd_read16(&reader);
    uint16_t subtype = rd_read16(&reader);
    uint32_t length = rd_read32(&reader);
    struct rd_reader body = rd_read_field(&reader, length);

    if (type > MRT_LAST_TYPE && !load->offset) {
        stop(load, "it is not an MRT file, plain or compressed");
    } else if (length > MRT_LONGEST_RECORD) {
        stop(load, "a record claims to be longer than 16 MiB");
    } else if (reader.failed) {
        read_more(load);
    } else {
        load->current = MRT_HEADER_SIZE + length;
        bgp_mrt_replay_record(&load->replay, type, subtype, body);
    }
}

static void report_count(struct rd_buf *out, const char *before, uint64_t count, const char *noun,
                         const char *after)
{
    if (count)
        rd_buf_printf(out, "%s%" PRIu64 " %s%s%s", before, count, noun, bgp_mrt_plural(count),
                      after);
}

static void name_family(struct rd_buf *out, uint16_t afi, uint16_t safi)
{
    static const char *const names[] = {[BGP_SAFI_MULTICAST] = "multicast",
                                        [4] = "labeled-unicast",
                                        [128] = "VPN",
                                        [133] = "flowspec"};

    if ((afi == 1 || afi == 2) && safi < RD_COUNT(names) && names[safi])
        rd_buf_printf(out, "IPv%d %s", afi == 1 ? 4 : 6, names[safi]);
    else
        rd_buf_printf(out, "AFI %u SAFI %u", afi, safi);
}

static void name_type(struct rd_buf *out, uint16_t type, uint16_t subtype)
{
    rd_buf_printf(out, "type %u subtype %u", type, subtype);
    if (type == MRT_BGP4MP &&
        (subtype == MRT_MESSAGE_LOCAL || subtype == MRT_MESSAGE_AS4_LOCAL ||
         subtype == MRT_MESSAGE_LOCAL_ADDPATH || subtype == MRT_MESSAGE_AS4_LOCAL_ADDPATH))
        rd_buf_puts(out, ", which the recorder itself sent");
}

static void report_skipped(struct rd_buf *out, const struct bgp_mrt_skipped *skipped,
                           const char *what,
                           void (*name)(struct rd_buf *out, uint16_t major, uint16_t minor))
{
    uint64_t unnamed = skipped->total;

    if (!skipped->total)
        return;
    report_count(out, "Skipped ", skipped->total, "record", what);
    for (size_t i = 0; i < MRT_KINDS_NAMED && skipped->kinds[i].count; i++) {
        rd_buf_printf(out, "%c %" PRIu64 " of ", i ? ';' : ':', skipped->kinds[i].count);
        name(out, skipped->kinds[i].major, skipped->kinds[i].minor);
        unnamed -= skipped->kinds[i].count;
    }
    report_count(out, "; ", unnamed, "other", "");
    rd_buf_put8(out, '\n');
}

static void report_counts(struct rd_buf *out, const struct load *load)
{
    const struct bgp_mrt_counts *counts = &load->replay.counts;

    rd_buf_printf(out, "Loaded %" PRIu64 " route%s", counts->routes,
                  bgp_mrt_plural(counts->routes));
    report_count(out, ", ", counts->withdrawals, "withdrawal", "");
    report_count(out, ", ", counts->session_losses, "lost session", "");
    rd_buf_printf(out, " from %" PRIu64 " record%s of %s\n", counts->records,
                  bgp_mrt_plural(counts->records), load->task.path);
    report_skipped(out, &counts->other_families,
                   " of other address families (only IP unicast is loaded)", name_family);
    report_skipped(out, &counts->other_types, " of other types", name_type);
    report_count(out, "Skipped ", counts->other_peers, "item", " of other peers\n");
    report_count(out, "% ", counts->malformed, "malformed item", "; ");
    if (counts->malformed)
        rd_buf_printf(out, "the first is in record %" PRIu64 ": %s\n", counts->first_malformed,
                      counts->first_problem);
}

static void finish(struct load *load)
{
    const struct bgp_mrt_replay *replay = &load->replay;
    bool failed = load->status == BGP_INPUT_FAILED;
    bool peer_missing = replay->only_peer.family && !replay->met_peer;
    struct rd_buf report = {0};

    if (replay->counts.records || !failed)
        report_counts(&report, load);
    if (failed)
        rd_buf_printf(&report, "%% Cannot read %s at byte %" PRIu64 ": %s\n", load->task.path,
                      load->offset, load->problem);
    else if (load->status == BGP_INPUT_CUT || load->bytes.size)
        rd_buf_printf(&report,
                      "%% The file is cut off (truncated) after record %" PRIu64
                      "; all before the cut was loaded\n",
                      replay->counts.records);
    if (peer_missing && !failed)
        rd_buf_printf(&report, "%% The file has nothing from peer %s\n",
                      rd_addr_text(&replay->only_peer));
    bgp_mrt_task_end(&load->task, !failed && !peer_missing, &report);
}

static bool mrt_load_step(struct event_job *job)
{
    struct load *load = rd_container_of(job, struct load, task.job);

    load->starved = false;
    while (!load->stopped) {
        /* Reads do not count, lest a virtual clock's slices depend on the decoder's speed. */
        if (load->starved || (load->current && event_job_should_yield(load->task.router->loop)))
            return true;
        if (load->replay.rib.left)
            bgp_mrt_replay_entry(&load->replay);
        else
            next_record(load);
    }
    if (!bgp_rib_settle(load->task.router))
        return true;
    finish(load);
    return false;
}

static void release(struct bgp_mrt_task *task)
{
    struct load *load = rd_container_of(task, struct load, task);

    bgp_file_input_close(load->input);
    bgp_mrt_replay_free(&load->replay);
    rd_buf_free(&load->bytes);
    rd_free(&load_memory, load);
}

struct bgp_mrt_task *bgp_mrt_load(struct bgp_router *router, const char *path,
                                  const struct rd_addr *peer, bgp_mrt_done *done, void *context,
                                  const char **problem)
{
    struct bgp_file_input *input = bgp_file_input_open(path, problem);

    if (!input)
        return NULL;

    struct load *load = rd_alloc(&load_memory, sizeof(*load));

    *load = (struct load){
        .task = {.done = done, .context = context, .release = release},
        .input = input,
        .replay = {.router = router, .only_peer = peer ? *peer : (struct rd_addr){0}},
    };
    event_job_init(&load->task.job, mrt_load_step);
    bgp_mrt_task_start(&load->task, router, path);
    return &load->task;
}
