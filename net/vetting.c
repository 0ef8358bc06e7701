#include "net/vetting.h"

#include "net/link.h"

struct witness {
    struct vetting *vetting;
    struct link *link; /* NULL for the node itself, and once it is all settled. */
    bool is_pending;
    bool is_foreign;
};

struct vetting {
    const struct settings *settings;
    struct task *changed;
    enum verdict verdict;
    struct error objection;
    ARRAY_OF(struct witness); /* One for each voter, in their order. */
};

static void hang_up(struct vetting *vetting)
{
    EACH (witness, *vetting) {
        link_close(&witness->link);
    }
}

static enum verdict weigh(const struct vetting *vetting)
{
    size_t foreign = 0;
    size_t pending = 0;
    EACH (witness, *vetting) {
        foreign += witness->is_foreign;
        pending += witness->is_pending;
    }
    const size_t majority = vetting->count / 2 + 1;
    if (foreign >= majority) {
        return VERDICT_FOREIGN;
    }
    const bool could_refuse = foreign + pending >= majority && vetting->verdict == VERDICT_PENDING;
    return could_refuse ? VERDICT_PENDING : VERDICT_OPEN;
}

static void on_link(void *context, enum link_event event)
{
    struct witness *witness = context;
    struct vetting *vetting = witness->vetting;
    witness->is_pending = false;
    witness->is_foreign = link_met_another_cluster(witness->link);
    if (witness->is_foreign) {
        const struct voter *voter = &vetting->settings->voters.items[witness - vetting->items];
        error_set(&vetting->objection,
                  "the data folder %s does not go with the controller at %s: %s",
                  vetting->settings->data_path.data, address_format(&voter->address).text,
                  link_failure(witness->link));
    }
    const enum verdict verdict = event == LINK_UP ? VERDICT_OURS : weigh(vetting);
    if (verdict != vetting->verdict) {
        vetting->verdict = verdict;
        task_schedule(vetting->changed);
    }
    if (verdict == VERDICT_OURS || verdict == VERDICT_FOREIGN) {
        hang_up(vetting);
    }
}

struct vetting *vetting_open(struct loop *loop, const struct settings *settings,
                             struct keyring *keyring, struct task *changed)
{
    struct vetting *vetting = NEW(struct vetting);
    vetting->settings = settings;
    vetting->changed = changed;
    ARRAY_RESERVE(*vetting, settings->voters.count); /* Links point at the witnesses. */
    EACH (voter, settings->voters) {
        const bool is_self = settings->role == ROLE_CONTROLLER && voter->id == settings->node_id;
        ARRAY_PUSH(*vetting, (struct witness){.vetting = vetting, .is_pending = !is_self});
        struct witness *witness = &ARRAY_LAST(*vetting);
        if (!is_self) {
            witness->link = link_open(loop, &(struct link_options){.address = voter->address,
                                                                   .keyring = keyring,
                                                                   .changed = on_link,
                                                                   .context = witness});
        }
    }
    vetting->verdict = weigh(vetting);
    return vetting;
}

void vetting_close(struct vetting **vetting)
{
    struct vetting *closing = *vetting;
    *vetting = NULL;
    if (closing != NULL) {
        hang_up(closing);
        memory_free(closing->items);
        memory_free(closing);
    }
}

enum verdict vetting_verdict(const struct vetting *vetting, struct error *err)
{
    if (vetting->verdict == VERDICT_FOREIGN) {
        *err = vetting->objection;
    }
    return vetting->verdict;
}
