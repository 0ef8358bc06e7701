#include "broker/txn/post/carrier.h"

#include "broker/txn/post/tray.h"
#include "net/link.h"

enum {
    LETTERS_PER_MESSAGE = 4096,
    SILENCE_MAX_MS = 3 * TRAY_WAIT_MS,
};

struct carrier {
    const struct carrier_parts *parts;
    int32_t broker_id;
    struct list unsent;
    struct map sent; /* By ticket. */
    int64_t last_ticket;
    struct task work;

    struct link *link;
    int64_t broker_epoch; /* Of the run that the link goes to. */
    struct call collection;
};

static struct bytes ticket_key(const int64_t *ticket)
{
    return bytes_at(ticket, sizeof *ticket);
}

static void take_answers(struct carrier *carrier, struct txn_post_answer_array answers)
{
    EACH (answer, answers) {
        struct letter *letter = map_get(&carrier->sent, ticket_key(&answer->ticket));
        if (letter != NULL) {
            carrier_withdraw(letter);
            carrier->parts->answered(letter, answer);
        }
    }
}

static struct txn_post_request pack(struct carrier *carrier, struct arena *arena)
{
    struct txn_post_request message = {0};
    for (size_t left = MIN(carrier->unsent.count, LETTERS_PER_MESSAGE); left > 0; left--) {
        struct letter *letter = LIST_POP(&carrier->unsent, struct letter, in_queue);
        letter->ticket = ++carrier->last_ticket;
        map_put(&carrier->sent, ticket_key(&letter->ticket), letter);
        letter->type->pack(letter, &message, arena);
    }
    return message;
}

static void work_at_home(void *context)
{
    struct carrier *carrier = context;
    struct tray *tray = carrier->parts->own_tray;
    struct arena arena = {0};
    while (!list_is_empty(&carrier->unsent)) {
        const struct txn_post_request message = pack(carrier, &arena);
        tray_take(tray, &message);
    }
    take_answers(carrier, tray_collect(tray, &arena));
    arena_deinit(&arena);
}

/* The other side forgets a connection's letters when that ends. */
static void start_over(struct carrier *carrier)
{
    MAP_EACH (entry, &carrier->sent) {
        struct letter *letter = entry->value;
        carrier_withdraw(letter);
        carrier_take(carrier, letter);
    }
}

static void on_link_event(void *context, enum link_event event)
{
    struct carrier *carrier = context;
    if (event == LINK_UP) {
        task_schedule(&carrier->work);
        return;
    }
    start_over(carrier);
    if (list_is_empty(&carrier->unsent)) {
        link_close(&carrier->link);
    }
}

static void on_collected(void *context, const void *answer)
{
    struct carrier *carrier = context;
    const struct txn_post_response *response = answer;
    if (response != NULL) {
        take_answers(carrier, response->answers);
        task_schedule(&carrier->work);
    } else if (link_is_up(carrier->link)) {
        link_reset(carrier->link);
    }
}

static void open_link(struct carrier *carrier)
{
    const struct cluster_view *view = carrier->parts->view;
    const struct broker_record *broker = image_broker(&view->image, carrier->broker_id);
    struct link_options options = {
        .keyring = view->keyring, .changed = on_link_event, .context = carrier};
    struct error err;
    if (broker != NULL && address_make(&options.address, broker->internal_endpoint.host,
                                       broker->internal_endpoint.port, &err)) {
        carrier->broker_epoch = broker->broker_epoch;
        carrier->link = link_open(carrier->parts->loop, &options);
    }
}

static bool has_something_to_say(const struct carrier *carrier)
{
    return !list_is_empty(&carrier->unsent) ||
           (carrier->sent.count > 0 && !call_is_pending(&carrier->collection));
}

static void work_abroad(void *context)
{
    struct carrier *carrier = context;
    if (carrier->link == NULL && has_something_to_say(carrier)) {
        open_link(carrier);
    }
    while (carrier->link != NULL && link_is_up(carrier->link) && has_something_to_say(carrier)) {
        struct arena arena = {0};
        struct txn_post_request message = pack(carrier, &arena);
        message.collects = !call_is_pending(&carrier->collection);
        if (message.collects) {
            link_call(carrier->link, &carrier->collection, &txn_post_api, &message, SILENCE_MAX_MS);
        } else {
            link_send(carrier->link, &txn_post_api, &message);
        }
        arena_deinit(&arena);
    }
}

struct carrier *carrier_open(const struct carrier_parts *parts, int32_t broker_id)
{
    struct carrier *carrier = NEW(struct carrier);
    carrier->parts = parts;
    carrier->broker_id = broker_id;
    if (broker_id == parts->view->broker_id) {
        task_init(&carrier->work, parts->loop, work_at_home, carrier);
        tray_watch(parts->own_tray, &carrier->work);
    } else {
        task_init(&carrier->work, parts->loop, work_abroad, carrier);
        call_init(&carrier->collection, on_collected, carrier);
    }
    return carrier;
}

void carrier_close(struct carrier **carrier)
{
    link_close(&(*carrier)->link);
    task_cancel(&(*carrier)->work);
    memory_free(*carrier);
    *carrier = NULL;
}

void carrier_take(struct carrier *carrier, struct letter *letter)
{
    letter->carrier = carrier;
    list_append(&carrier->unsent, &letter->in_queue);
    task_schedule(&carrier->work);
}

void carrier_withdraw(struct letter *letter)
{
    if (letter->carrier != NULL) {
        map_remove(&letter->carrier->sent, ticket_key(&letter->ticket));
        list_remove(&letter->in_queue);
        letter->carrier = NULL;
        letter->ticket = 0;
    }
}

void carrier_review(struct carrier *carrier)
{
    const struct broker_record *broker =
        image_broker(&carrier->parts->view->image, carrier->broker_id);
    if (carrier->link != NULL &&
        (broker == NULL || broker->broker_epoch != carrier->broker_epoch)) {
        link_close(&carrier->link);
        start_over(carrier);
    }
    if (!list_is_empty(&carrier->unsent)) {
        task_schedule(&carrier->work);
    }
}
