#include "broker/cluster/errand.h"

enum {
    PAUSE_MS = 20,

    /* A hung controller is noticed by the heartbeats. This is only for an answer that got lost. */
    CALL_TIMEOUT_MS = 5000,
};

static void send_errand(void *context)
{
    struct errand *errand = context;
    const struct errands *errands = errand->errands;
    call_cancel(&errand->call);
    timer_stop(&errand->pause);
    if (errands->link == NULL) {
        return;
    }
    struct arena scratch = {0};
    const void *request =
        errand->type->prepare(errand->context, errands->controller_epoch, &scratch);
    if (request != NULL) {
        errand->send_count++;
        link_call(errands->link, &errand->call, errand->type->api, request, CALL_TIMEOUT_MS);
    } else {
        errand_cancel(errand);
    }
    arena_deinit(&scratch);
}

static void on_answer(void *context, const void *response)
{
    struct errand *errand = context;
    if (response != NULL && errand->type->answered(errand->context, response) == ERRAND_DONE) {
        errand_cancel(errand);
    } else {
        timer_start(&errand->pause, PAUSE_MS);
    }
}

void errands_redirect(struct errands *errands, struct link *link, int32_t controller_epoch)
{
    errands->link = link;
    errands->controller_epoch = controller_epoch;
    LIST_EACH (errand, &errands->running, struct errand, node) {
        send_errand(errand);
    }
}

void errand_start(struct errand *errand, struct errands *errands, const struct errand_type *type,
                  void *context)
{
    errand_cancel(errand);
    *errand = (struct errand){.errands = errands, .type = type, .context = context};
    call_init(&errand->call, on_answer, errand);
    timer_init(&errand->pause, errands->loop, send_errand, errand);
    list_append(&errands->running, &errand->node);
    send_errand(errand);
}

void errand_cancel(struct errand *errand)
{
    list_remove(&errand->node);
    call_cancel(&errand->call);
    timer_stop(&errand->pause);
}
