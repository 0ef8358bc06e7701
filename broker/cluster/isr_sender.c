#include "broker/cluster/isr_sender.h"

static const void *collect(void *context, int32_t controller_epoch, struct arena *scratch)
{
    struct isr_sender *sender = context;
    struct alter_isr_request *request = message_new(alter_isr_api.request, scratch);
    request->controller_epoch = controller_epoch;
    request->broker_id = sender->view->broker_id;
    request->broker_epoch = sender->view->broker_epoch;
    partitions_collect_proposals(sender->partitions, scratch, request);
    sender->has_unsent = false;
    return request->proposals.count > 0 ? request : NULL;
}

static enum errand_verdict settle(void *context, const void *answer)
{
    struct isr_sender *sender = context;
    const struct alter_isr_response *response = answer;
    if (response->error_code == KAFKA_NONE) {
        partitions_settle_proposals(sender->partitions, response);
        if (sender->has_unsent) {
            task_schedule(&sender->send);
        }
    }
    /* The errand ends only when it finds nothing to send, so no proposal is ever left behind. */
    return ERRAND_AGAIN;
}

static const struct errand_type alter_isr_errand = {&alter_isr_api, collect, settle};

static void send_proposals(void *context)
{
    struct isr_sender *sender = context;
    if (errand_is_in_flight(&sender->errand)) {
        sender->has_unsent = true;
    } else {
        errand_start(&sender->errand, sender->errands, &alter_isr_errand, sender);
    }
}

void isr_sender_init(struct isr_sender *sender, const struct cluster_view *view,
                     struct partitions *partitions, struct errands *errands)
{
    *sender = (struct isr_sender){.view = view, .partitions = partitions, .errands = errands};
    task_init(&sender->send, errands->loop, send_proposals, sender);
    partitions_watch_proposals(partitions, &sender->send);
}

void isr_sender_deinit(struct isr_sender *sender)
{
    partitions_watch_proposals(sender->partitions, NULL);
    task_cancel(&sender->send);
    errand_cancel(&sender->errand);
}
