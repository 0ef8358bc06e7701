#include "broker/cluster/directory.h"

#include <errno.h>

#include "common/crc32c.h"
#include "metadata/endpoint.h"
#include "platform/job.h"

#define FILE_MAX_BYTES (64 * KIB)
#define RETRY_MS 10000

struct directory {
    struct loop *loop;
    struct dir *folder;
    const struct settings *settings;
    struct task *changed;

    int64_t quorum_id;
    int64_t version;
    struct voters voters; /* Empty until a controller has told of them. */

    /* The job owns the last three while it runs. */
    struct lane *lane;
    struct timer next_save;
    bool is_dirty;
    bool is_saving;
    struct job save;
    struct buffer content;
    bool is_saved;
    struct error failure;
};

/* Leaves `voters` empty if the view holds an address that is none. */
static void read_voters(const struct quorum_view *view, struct voters *voters)
{
    EACH (entry, view->voters) {
        struct voter voter = {.id = entry->id};
        struct error unused;
        if (!address_make(&voter.address, entry->endpoint.host, entry->endpoint.port, &unused)) {
            voters->count = 0;
            return;
        }
        ARRAY_PUSH(*voters, voter);
    }
}

static bool are_same(const struct voters *a, const struct voters *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; i < a->count && same; i++) {
        same = a->items[i].id == b->items[i].id &&
               address_equal(&a->items[i].address, &b->items[i].address);
    }
    return same;
}

/* False if the view is unusable, or says nothing new. */
static bool adopt(struct directory *directory, const struct quorum_view *view)
{
    struct voters voters = {0};
    read_voters(view, &voters);
    if (voters.count == 0 ||
        (view->version == directory->version && are_same(&voters, &directory->voters))) {
        ARRAY_DEINIT(voters);
        return false;
    }
    ARRAY_DEINIT(directory->voters);
    directory->voters = voters;
    directory->quorum_id = view->quorum_id;
    directory->version = view->version;
    return true;
}

/* The file: a stored QuorumView, and its CRC32C. */

static void encode(const struct directory *directory, struct buffer *out)
{
    struct arena arena = {0};
    struct quorum_view view = {.quorum_id = directory->quorum_id, .version = directory->version};
    EACH (voter, directory->voters) {
        *controller_entry_array_push(&view.voters, &arena) =
            (struct controller_entry){.id = voter->id, .endpoint = endpoint_of(&voter->address)};
    }
    stored_encode(&quorum_view_stored, &view, out);
    buffer_put_int32(out, (int32_t)crc32c(buffer_bytes(out)));
    arena_deinit(&arena);
}

static bool decode(struct bytes content, struct arena *arena, struct quorum_view *view,
                   struct error *err)
{
    const size_t size = content.size - MIN(content.size, sizeof(int32_t));
    const struct bytes record = bytes_range(content, 0, size);
    if (size == 0 || (uint32_t)load_int32(content.data + size) != crc32c(record)) {
        return error_set(err, "it fails its checksum");
    }
    return stored_decode(&quorum_view_stored, record, arena, view, err);
}

static void load(struct directory *directory)
{
    struct buffer content = {0};
    struct arena arena = {0};
    struct quorum_view view = {0};
    struct error err;
    if (file_load(directory->folder, DIRECTORY_FILE, FILE_MAX_BYTES, &content, &err) &&
        decode(buffer_bytes(&content), &arena, &view, &err)) {
        adopt(directory, &view);
    } else if (err.code != ENOENT) {
        diag_warn(loop_diag(directory->loop),
                  "looking only for the controllers of the settings, since %s/" DIRECTORY_FILE
                  " cannot be read: %s",
                  dir_path(directory->folder), err.message);
    }
    arena_deinit(&arena);
    buffer_deinit(&content);
}

/* Job thread. */
static void write_file(void *context)
{
    struct directory *directory = context;
    directory->is_saved = file_replace(directory->folder, DIRECTORY_FILE,
                                       buffer_bytes(&directory->content), 0, &directory->failure);
}

static void save(void *context)
{
    struct directory *directory = context;
    if (directory->is_dirty && !directory->is_saving) {
        directory->is_dirty = false;
        directory->is_saving = true;
        directory->content.size = 0;
        encode(directory, &directory->content);
        lane_submit(directory->lane, &directory->save);
    }
}

static void finish_saving(void *context)
{
    struct directory *directory = context;
    directory->is_saving = false;
    if (directory->is_saved) {
        save(directory);
        return;
    }
    diag_warn(loop_diag(directory->loop), "cannot keep the list of controllers: %s",
              directory->failure.message);
    directory->is_dirty = true;
    timer_start(&directory->next_save, RETRY_MS);
}

/* The owner's calls */

struct directory *directory_open(struct loop *loop, struct dir *folder,
                                 const struct settings *settings, struct task *changed)
{
    struct directory *directory = NEW(struct directory);
    *directory = (struct directory){
        .loop = loop,
        .folder = folder,
        .settings = settings,
        .changed = changed,
        .lane = lane_open(loop, "directory"),
        .save = {.work = write_file, .done = finish_saving, .context = directory},
    };
    timer_init(&directory->next_save, loop, save, directory);
    load(directory);
    return directory;
}

void directory_close(struct directory **directory)
{
    struct directory *closing = *directory;
    *directory = NULL;
    if (closing != NULL) {
        lane_close(&closing->lane);
        timer_stop(&closing->next_save);
        buffer_deinit(&closing->content);
        ARRAY_DEINIT(closing->voters);
        memory_free(closing);
    }
}

const struct voters *directory_voters(const struct directory *directory)
{
    return directory->voters.count > 0 ? &directory->voters : &directory->settings->voters;
}

int64_t directory_quorum_id(const struct directory *directory)
{
    return directory->quorum_id;
}

void directory_note(struct directory *directory, const struct quorum_view *view,
                    bool is_from_active)
{
    const bool is_same_quorum =
        directory->quorum_id == 0 || view->quorum_id == directory->quorum_id;
    const bool is_current = view->version > directory->version ||
                            (view->version == directory->version && is_from_active);
    if (is_same_quorum && is_current && adopt(directory, view)) {
        directory->is_dirty = true;
        save(directory);
        task_schedule(directory->changed);
    }
}
