#include "controller/office/office.h"

#include "controller/office/founding.h"

static void plan_upkeep(struct office *office)
{
    struct batch *batch = &office->batch;
    founding_plan(office->term.identity, batch);

    /* A broker's flags go ahead of its partitions, so that a part of the work is safe to commit. */
    const struct int32_array changed = members_plan(&office->members, batch);
    elections_review_brokers(&office->elections, changed);
    office->internal_topics.may_grow |= changed.count > 0;
    elections_plan(&office->elections, batch);

    /* The rest reads what the above may be changing. */
    if (batch->write_count > 0) {
        return;
    }
    internal_topics_plan(&office->internal_topics, &office->members, batch);
    MAP_EACH (entry, &office->members.by_id) {
        const struct member *member = entry->value;
        courier_plan(member->courier, batch);
    }
}

static void plan(void *context)
{
    struct office *office = context;
    if (office->is_committing) {
        return;
    }
    struct batch *batch = &office->batch;
    batch_init(batch, &office->state, store_contents(office->store));
    plan_upkeep(office);
    office->is_committing = batch->write_count > 0 || petitions_plan(&office->petitions, batch);
    if (office->is_committing) {
        store_commit(office->store, batch_finish(batch));
    } else {
        batch_deinit(batch);
    }
}

bool office_apply(struct office *office, struct bytes name, const struct store_entry *entry,
                  struct error *err)
{
    struct key key;
    if (!state_apply(&office->state, name, entry, store_revision(office->store), &key, err)) {
        return false;
    }
    if (key.kind == KEY_BROKER) {
        elections_note_broker(&office->elections, key.number);
        members_adopt(&office->members, key.number);
    } else if (key.kind == KEY_PARTITION) {
        elections_review(&office->elections, key);
    }
    return true;
}

void office_finish_commit(struct office *office)
{
    newsroom_clear(&office->newsroom);
    members_push(&office->members);
    petitions_grant(&office->petitions);
    EACH (line, office->batch.lines) {
        diag_write(loop_diag(office->term.loop), line->level, "%.*s", BYTES_ARG(line->text));
    }
    EACH (change, office->batch.changes) {
        chronicle_add(&office->chronicle, change, loop_now(office->term.loop));
    }
    batch_deinit(&office->batch);
    office->is_committing = false;
    task_schedule(&office->plan);
}

bool office_is_settled(const struct office *office)
{
    return office->batch.write_count == 0 && elections_are_settled(&office->elections);
}

struct office *office_open(struct store *store, struct term term, struct state *state)
{
    struct office *office = NEW(struct office);
    office->state = *state;
    *state = (struct state){0};
    office->store = store;
    office->term = term;
    office->term.state = &office->state;
    office->newsroom.state = &office->state;
    office->term.newsroom = &office->newsroom;
    office->term.plan = &office->plan;
    task_init(&office->plan, term.loop, plan, office);
    members_init(&office->members, &office->term);
    elections_init(&office->elections, &office->term, &office->members);
    internal_topics_init(&office->internal_topics, &office->term);
    office->petitions = (struct petitions){.office = office, .term = &office->term};
    task_schedule(&office->plan);
    return office;
}

void office_close(struct office **office)
{
    struct office *closing = *office;
    *office = NULL;
    if (closing == NULL) {
        return;
    }
    petitions_dismiss(&closing->petitions);
    chronicle_deinit(&closing->chronicle);
    internal_topics_deinit(&closing->internal_topics);
    elections_deinit(&closing->elections);
    members_deinit(&closing->members);
    task_cancel(&closing->plan);
    batch_deinit(&closing->batch);
    newsroom_clear(&closing->newsroom);
    state_deinit(&closing->state);
    memory_free(closing);
}
