#include "controller/office/petition.h"

/* The sender has long since asked again. */
#define PETITION_TIMEOUT_MS 30000

static void complete(struct petition *petition)
{
    if (petition->metadata_version != NULL) {
        *petition->metadata_version = petition->owner->term->state->metadata_version;
    }
    if (petition->type->answer != NULL) {
        petition->type->answer(petition->owner->office, petition);
    }
}

static enum api_outcome resume(void *state, struct request *request)
{
    (void)request;
    struct petition *petition = state;
    const struct petitions *owner = petition->owner;
    if (owner == NULL) {
        *petition->error_code = KAFKA_NOT_CONTROLLER;
    } else if (petition->node.list != &owner->granted) {
        *petition->error_code = KAFKA_REQUEST_TIMED_OUT;
    } else {
        complete(petition);
    }
    return API_REPLY;
}

static void release(void *state)
{
    struct petition *petition = state;
    list_remove(&petition->node);
}

bool petition_could(const struct petition *petition, const struct batch *batch,
                    enum acl_operation operation, struct acl_resource resource)
{
    return access_allows(&batch->state->image.access, petition->asker, operation, resource);
}

bool petition_may(struct petition *petition, struct batch *batch, enum acl_operation operation,
                  struct acl_resource resource, struct error *err)
{
    if (petition_could(petition, batch, operation, resource)) {
        return true;
    }
    if (!petition->was_denied) {
        petition->was_denied = true;
        batch_say(batch, DIAG_WARN,
                  arena_format(&batch->arena, "denied %s on %s \"%.*s\"",
                               acl_operation_name(operation), acl_resource_type_name(resource.type),
                               BYTES_ARG(resource.name)));
    }
    return error_set(err, "%s", kafka_error_text(acl_refusal(resource.type)));
}

enum api_outcome petitions_submit(struct petitions *petitions, struct petition petition)
{
    struct petition *kept = ARENA_NEW(request_arena(petition.request), struct petition);
    *kept = petition;
    kept->owner = petitions;
    list_append(&petitions->waiting, &kept->node);
    task_schedule(petitions->term->plan);
    return request_park(petition.request,
                        (struct parking){resume, release, kept, PETITION_TIMEOUT_MS});
}

static void move_to(struct list *list, struct petition *petition)
{
    list_remove(&petition->node);
    list_append(list, &petition->node);
}

static bool plan_and_sign(struct office *office, struct petition *petition, struct batch *batch)
{
    const size_t first = batch->lines.count;
    const bool is_planned = petition->type->plan(office, petition, batch);
    const struct asker *asker = petition->asker;
    for (size_t i = first; asker != NULL && asker->principal.size > 0 && i < batch->lines.count;
         i++) {
        struct bytes *text = &batch->lines.items[i].text;
        /* In front, where what a client has chosen can neither forge it nor push it off the line.
         */
        *text = arena_format(&batch->arena, "for \"%.*s\" at %.*s: %.*s",
                             BYTES_ARG(asker->principal), BYTES_ARG(asker->host), BYTES_ARG(*text));
    }
    return is_planned;
}

bool petitions_plan(struct petitions *petitions, struct batch *batch)
{
    const struct petition_type *planned_type = NULL;
    LIST_EACH (petition, &petitions->waiting, struct petition, node) {
        if (planned_type != NULL && petition->type != planned_type) {
            continue;
        }
        const bool is_planned = plan_and_sign(petitions->office, petition, batch);
        if (is_planned || batch->write_count > 0) {
            move_to(is_planned ? &petitions->committing : &petitions->waiting, petition);
            planned_type = petition->type;
            if (!is_planned || !planned_type->shares_batch) {
                break;
            }
        }
    }
    return planned_type != NULL;
}

void petitions_grant(struct petitions *petitions)
{
    LIST_EACH (petition, &petitions->committing, struct petition, node) {
        move_to(&petitions->granted, petition);
        task_schedule(request_wake_task(petition->request));
    }
}

static void dismiss_all(struct list *list)
{
    LIST_EACH (petition, list, struct petition, node) {
        list_remove(&petition->node);
        petition->owner = NULL;
        task_schedule(request_wake_task(petition->request));
    }
}

void petitions_dismiss(struct petitions *petitions)
{
    dismiss_all(&petitions->waiting);
    dismiss_all(&petitions->committing);
    dismiss_all(&petitions->granted);
}
