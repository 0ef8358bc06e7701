#include "broker/cluster/session.h"

#include "metadata/endpoint.h"

enum {
    /* Between offers to one controller: at first, and once the search has lasted too long. */
    EAGER_OFFER_PAUSE_MS = 5,
    PATIENT_OFFER_PAUSE_MS = 100,
    LONG_SEARCH_MS = 3000,

    /* After this much silence, the connection itself may be at fault, and is replaced. */
    CALL_TIMEOUT_MS = 3000,

    LEAVING_BEAT_INTERVAL_MS = 20,
    LEAVING_LIMIT_MS = 5000,
};

/* One of the controllers. */
struct contact {
    struct session *session;
    struct list_node node;
    struct voter voter;
    struct link *link;
    struct call offer;
    struct timer pause;
    bool is_refusing;         /* Nothing listens at its address. */
    enum kafka_error refusal; /* The last one reported, so that it is reported once. */
};

struct session {
    struct session_options options;
    struct directory *directory;
    struct list contacts;
    struct task review_contacts;
    struct errands errands;
    int32_t controller_epoch;

    struct contact *active; /* NULL while there is no session. */
    struct call heartbeat;
    struct timer next_beat;

    bool is_searching;
    bool is_search_long;
    struct timer search_limit;

    bool is_leaving;
    struct task *leave_done; /* NULL once it has been scheduled. */
    struct timer leave_limit;
};

static struct diag *diag_of(const struct session *session)
{
    return loop_diag(session->options.loop);
}

static void finish_leaving(struct session *session, const char *failure)
{
    if (session->leave_done == NULL) {
        return;
    }
    if (failure != NULL) {
        diag_warn(diag_of(session), "stopping without a handover of leaderships: %s", failure);
    }
    timer_stop(&session->leave_limit);
    task_schedule(session->leave_done);
    session->leave_done = NULL;
}

static bool is_voter_refusing(const struct session *session, int32_t id)
{
    LIST_EACH (contact, &session->contacts, struct contact, node) {
        if (contact->voter.id == id && !contact->is_refusing) {
            return false;
        }
    }
    return true;
}

static void leave_if_hopeless(struct session *session)
{
    const struct voters *voters = directory_voters(session->directory);
    size_t refusing = 0;
    EACH (voter, *voters) {
        refusing += is_voter_refusing(session, voter->id);
    }
    if (session->is_search_long || 2 * refusing >= voters->count) {
        finish_leaving(session, "no controller is active");
    }
}

static struct internal_topic_wish wish_for(struct internal_topic_settings settings, int32_t min_isr)
{
    return (struct internal_topic_wish){
        .partition_count = settings.partition_count,
        .replication_factor = settings.replication_factor,
        .segment_bytes = settings.segment_bytes,
        .min_isr = min_isr,
    };
}

static void offer_registration(void *context)
{
    struct contact *contact = context;
    const struct session *session = contact->session;
    if (!session->is_searching || contact == session->active || !link_is_up(contact->link) ||
        call_is_pending(&contact->offer)) {
        return;
    }
    struct broker_registration_request request;
    broker_registration_request_init(&request);
    session->options.fill_registration(session->options.context, &request);
    request.controller_epoch = session->controller_epoch;
    request.quorum_id = directory_quorum_id(session->directory);
    const struct settings *settings = session->options.settings;
    request.offsets_topic = wish_for(settings->offsets_topic, -1);
    request.transactions_topic =
        wish_for(settings->transactions_topic, settings->transactions_topic_min_isr);
    link_call(contact->link, &contact->offer, &broker_registration_api, &request, CALL_TIMEOUT_MS);
}

static void begin_search(struct session *session)
{
    if (!session->is_searching) {
        session->is_searching = true;
        timer_start(&session->search_limit, LONG_SEARCH_MS);
    }
    LIST_EACH (contact, &session->contacts, struct contact, node) {
        offer_registration(contact);
    }
}

/* Offers that are on their way still count: one of them may have reached a newer controller. */
static void end_search(struct session *session)
{
    session->is_searching = false;
    timer_stop(&session->search_limit);
    if (session->is_search_long) {
        session->is_search_long = false;
        session->options.long_lost(session->options.context, false);
    }
}

static void on_search_limit(void *context)
{
    struct session *session = context;
    session->is_search_long = true;
    session->options.long_lost(session->options.context, true);
    struct buffer states = {0};
    LIST_EACH (contact, &session->contacts, struct contact, node) {
        const char *state = call_is_pending(&contact->offer) || contact == session->active
                                ? "it does not answer"
                                : "it declines";
        buffer_put(&states, BYTES("; controller "));
        if (contact->voter.id != UNKNOWN_VOTER_ID) {
            buffer_format(&states, "%d ", contact->voter.id);
        }
        buffer_format(&states, "at %s: %s", address_format(&contact->voter.address).text,
                      link_is_up(contact->link) ? state : link_failure(contact->link));
    }
    const struct bytes text = buffer_bytes(&states);
    diag_warn(diag_of(session), "still looking for the active controller%.*s", BYTES_ARG(text));
    buffer_deinit(&states);
    leave_if_hopeless(session);
}

static void end_session(struct session *session, const char *reason)
{
    diag_info(diag_of(session), "the session with controller %d has ended: %s",
              session->active->voter.id, reason);
    session->active = NULL;
    call_cancel(&session->heartbeat);
    timer_stop(&session->next_beat);
    errands_redirect(&session->errands, NULL, session->controller_epoch);
    begin_search(session);
}

static void beat(void *context)
{
    struct session *session = context;
    const int64_t usual_ms = session->options.settings->heartbeat_interval_ms;
    timer_start(&session->next_beat,
                session->leave_done != NULL ? MIN(usual_ms, LEAVING_BEAT_INTERVAL_MS) : usual_ms);
    if (call_is_pending(&session->heartbeat)) {
        begin_search(session);
        return;
    }
    struct broker_heartbeat_request request;
    broker_heartbeat_request_init(&request);
    session->options.fill_heartbeat(session->options.context, &request);
    request.controller_epoch = session->controller_epoch;
    request.wants_shutdown = session->is_leaving;
    link_call(session->active->link, &session->heartbeat, &broker_heartbeat_api, &request,
              CALL_TIMEOUT_MS);
}

/* A call that fails on a link that is still up has timed out. */
static void replace_silent_connection(struct link *link)
{
    if (link_is_up(link)) {
        link_reset(link);
    }
}

static void on_heartbeat_answer(void *context, const void *answer)
{
    struct session *session = context;
    const struct broker_heartbeat_response *response = answer;
    if (response == NULL) {
        struct link *link = session->active->link;
        const char *reason = link_is_up(link) ? "it does not answer" : link_failure(link);
        replace_silent_connection(link);
        end_session(session, reason);
        return;
    }
    directory_note(session->directory, &response->quorum, response->error_code == KAFKA_NONE);
    if (response->error_code != KAFKA_NONE) {
        end_session(session, kafka_error_name(response->error_code));
        return;
    }
    if (response->may_shut_down) {
        finish_leaving(session, NULL);
    }
    if (session->is_searching) {
        /* It was only slow. The beat that had to be left out is overdue. */
        end_search(session);
        beat(session);
    }
}

static void begin_session(struct contact *contact,
                          const struct broker_registration_response *response)
{
    struct session *session = contact->session;
    diag_info(diag_of(session),
              "registered with controller %d: controller epoch %d, broker epoch %jd",
              contact->voter.id, response->controller_epoch, (intmax_t)response->broker_epoch);
    contact->refusal = KAFKA_NONE;
    session->active = contact;
    session->controller_epoch = response->controller_epoch;
    end_search(session);
    call_cancel(&session->heartbeat);
    session->options.registered(session->options.context, response->broker_epoch);
    beat(session);
    errands_redirect(&session->errands, contact->link, session->controller_epoch);
}

static void report_refusal(struct contact *contact,
                           const struct broker_registration_response *response)
{
    if (response->error_code == contact->refusal) {
        return;
    }
    contact->refusal = response->error_code;
    const struct bytes reason = bytes_is_null(response->error_message)
                                    ? bytes_of(kafka_error_text(response->error_code))
                                    : response->error_message;
    diag_warn(diag_of(contact->session), "controller %d refuses to register this broker: %.*s",
              contact->voter.id, BYTES_ARG(reason));
}

static void on_offer_answer(void *context, const void *answer)
{
    struct contact *contact = context;
    const struct session *session = contact->session;
    const struct broker_registration_response *response = answer;
    if (response == NULL) {
        replace_silent_connection(contact->link);
        return;
    }
    directory_note(session->directory, &response->quorum, false);
    EACH (voter, *directory_voters(session->directory)) {
        if (contact->voter.id == UNKNOWN_VOTER_ID && voters_match(voter, &contact->voter)) {
            contact->voter.id = voter->id;
        }
    }
    if (response->error_code == KAFKA_NONE &&
        response->controller_epoch >= session->controller_epoch) {
        begin_session(contact, response);
        return;
    }
    if (response->error_code != KAFKA_NONE && response->error_code != KAFKA_NOT_CONTROLLER) {
        report_refusal(contact, response);
    }
    timer_start(&contact->pause,
                session->is_search_long ? PATIENT_OFFER_PAUSE_MS : EAGER_OFFER_PAUSE_MS);
}

static void on_link_event(void *context, enum link_event event)
{
    struct contact *contact = context;
    struct session *session = contact->session;
    contact->is_refusing = event == LINK_REFUSED;
    if (event == LINK_UP) {
        offer_registration(contact);
        return;
    }
    if (contact == session->active) {
        end_session(session, link_failure(contact->link));
    }
    if (session->active == NULL) {
        leave_if_hopeless(session);
    }
}

static void on_leave_limit(void *context)
{
    finish_leaving(context, "the controller did not finish it in time");
}

/* Contacts */

static bool is_among(const struct voter *wanted, const struct voters *voters)
{
    EACH (voter, *voters) {
        if (voters_match(voter, wanted)) {
            return true;
        }
    }
    return false;
}

static void open_contact(struct session *session, const struct voter *voter)
{
    LIST_EACH (known, &session->contacts, struct contact, node) {
        if (voters_match(&known->voter, voter)) {
            return;
        }
    }
    const struct session_options *options = &session->options;
    struct contact *contact = NEW(struct contact);
    *contact = (struct contact){.session = session, .voter = *voter};
    call_init(&contact->offer, on_offer_answer, contact);
    timer_init(&contact->pause, options->loop, offer_registration, contact);
    contact->link = link_open(options->loop, &(struct link_options){.address = voter->address,
                                                                    .keyring = options->keyring,
                                                                    .changed = on_link_event,
                                                                    .context = contact});
    list_append(&session->contacts, &contact->node);
}

static void close_contact(struct contact *contact)
{
    list_remove(&contact->node);
    timer_stop(&contact->pause);
    link_close(&contact->link);
    memory_free(contact);
}

/* Those of the settings always stay: the operator may know of a move before the directory does. */
static void review_contacts(void *context)
{
    struct session *session = context;
    const struct voters *named = &session->options.settings->voters;
    const struct voters *learned = directory_voters(session->directory);
    LIST_EACH (contact, &session->contacts, struct contact, node) {
        if (contact != session->active && !is_among(&contact->voter, named) &&
            !is_among(&contact->voter, learned)) {
            close_contact(contact);
        }
    }
    EACH (voter, *named) {
        open_contact(session, voter);
    }
    EACH (voter, *learned) {
        open_contact(session, voter);
    }
}

/* The owner's calls */

struct session *session_open(const struct session_options *options)
{
    struct session *session = NEW(struct session);
    session->options = *options;
    session->errands.loop = options->loop;
    call_init(&session->heartbeat, on_heartbeat_answer, session);
    timer_init(&session->next_beat, options->loop, beat, session);
    timer_init(&session->search_limit, options->loop, on_search_limit, session);
    timer_init(&session->leave_limit, options->loop, on_leave_limit, session);

    task_init(&session->review_contacts, options->loop, review_contacts, session);
    session->directory = directory_open(options->loop, options->folder, options->settings,
                                        &session->review_contacts);
    review_contacts(session);
    begin_search(session);
    return session;
}

void session_close(struct session **session)
{
    struct session *closing = *session;
    if (closing == NULL) {
        return;
    }
    ASSERT(list_is_empty(&closing->errands.running));
    LIST_EACH (contact, &closing->contacts, struct contact, node) {
        close_contact(contact);
    }
    directory_close(&closing->directory);
    task_cancel(&closing->review_contacts);
    timer_stop(&closing->next_beat);
    timer_stop(&closing->search_limit);
    timer_stop(&closing->leave_limit);
    memory_free(closing);
    *session = NULL;
}

struct errands *session_errands(struct session *session)
{
    return &session->errands;
}

int32_t session_controller_epoch(const struct session *session)
{
    return session->controller_epoch;
}

void session_note_controller_epoch(struct session *session, int32_t controller_epoch)
{
    if (controller_epoch <= session->controller_epoch) {
        return;
    }
    session->controller_epoch = controller_epoch;
    if (session->active != NULL) {
        end_session(session, "a newer controller has taken office");
    }
}

bool session_is_healthy(const struct session *session)
{
    return !session->is_searching;
}

bool session_is_long_lost(const struct session *session)
{
    return session->is_search_long;
}

void session_describe_quorum(const struct session *session, struct arena *arena,
                             struct quorum_view *view)
{
    EACH (voter, *directory_voters(session->directory)) {
        struct controller_entry *entry = controller_entry_array_push(&view->voters, arena);
        *entry =
            (struct controller_entry){.id = voter->id, .endpoint = endpoint_of(&voter->address)};
        entry->endpoint.host = arena_copy(arena, entry->endpoint.host);
        LIST_EACH (contact, &session->contacts, struct contact, node) {
            entry->is_reachable |= contact->voter.id == voter->id && link_is_up(contact->link);
        }
    }
}

void session_ask_to_leave(struct session *session, struct task *done)
{
    session->is_leaving = true;
    session->leave_done = done;
    timer_start(&session->leave_limit, LEAVING_LIMIT_MS);
    if (session->active != NULL) {
        timer_start(&session->next_beat, 0);
    } else {
        leave_if_hopeless(session);
    }
}
