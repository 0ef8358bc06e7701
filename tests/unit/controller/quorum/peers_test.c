/* Whom a voter listens to, and what it makes of messages that no correct voter would send. */
#include "controller/quorum/machine.h"
#include "tests/unit/controller/quorum/puppet.h"

/* It must have answered nothing, and must still take a correct leader's first entry. */
static void assert_unmoved(struct stage *stage, const char *complaint)
{
    stage_settle(stage);
    ck_assert_int_eq(stage->a.heard.append_result.term, 0);
    ck_assert_int_eq(stage->a.heard.vote_result.term, 0);
    ck_assert_uint_eq(sim_count_diagnostics(stage->council->sim, complaint), 1);

    stage_restart(stage);
    puppet_append(&stage->b, (struct offer){2, 1, 1, .commit_index = 2, .entries = "2"});
    stage_settle(stage);
    ck_assert_int_eq(store_revision(stage->real->store), 1);
}

static void send_entry(const struct puppet *puppet, int8_t type, struct bytes data)
{
    struct quorum_append_request_entry entry = {.term = 3, .type = type, .data = data};
    link_send(puppet->link, &quorum_append_api,
              &(struct quorum_append_request){puppet->sender, 3, 1, 1, .commit_index = 2,
                                              .entries = {.items = &entry, .count = 1}});
}

static void send_piece(const struct puppet *puppet, int64_t position, struct bytes data)
{
    link_send(puppet->link, &quorum_snapshot_api,
              &(struct quorum_snapshot_request){puppet->sender, 3, 10, 3, position, data, true});
}

START_TEST(messages_that_contradict_themselves_are_ignored)
{
    struct stage *stage = stage_open(_i);
    struct puppet *liar = &stage->a;
    const struct offer offers[] = {
        {.term = 0},
        {.term = -1},
        {.term = INT64_MAX},
        {3, -1, 1, .commit_index = 0},
        {3, INT64_MAX, 1, .entries = "3"},
        {3, 1, 0, .commit_index = 0},
        {3, 1, 4, .commit_index = 0},
        {3, 1, 1, .commit_index = -1},
        {3, 0, 0, .entries = "3"},
        {3, 1, 1, .entries = "4"},
        {3, 1, 1, .entries = "32"},
    };
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        puppet_append(liar, offers[i]);
    }
    send_entry(liar, RAFT_CHANGE, BYTES("a new roster"));
    send_entry(liar, 0, BYTES(""));
    send_piece(liar, 5, BYTES("without its start"));
    puppet_install(liar, 3, 10, 0);
    puppet_install(liar, 3, 10, 4);
    puppet_acknowledge(liar, 3, -1);
    link_send(liar->link, &quorum_vote_api,
              &(struct quorum_vote_request){liar->sender, 3, .last_index = 1, .last_term = 4});
    link_send(liar->link, &quorum_vote_result_api,
              &(struct quorum_vote_result_request){liar->sender, .term = -1});
    assert_unmoved(stage, "contradicts itself");
    stage_close(&stage);
}
END_TEST

START_TEST(an_entry_of_a_newer_format_is_not_stored)
{
    struct stage *stage = stage_open(_i);
    send_entry(&stage->a, RAFT_COMMAND, BYTES("\1\0\2 and more"));
    assert_unmoved(stage, "cannot read its entry: it has format 2");
    stage_close(&stage);
}
END_TEST

START_TEST(a_malformed_snapshot_is_not_stored)
{
    struct stage *stage = stage_open(_i);
    struct buffer snapshot = {0};
    puppet_encode_roster(&stage->a, &snapshot);
    buffer_put(&snapshot, BYTES("\0\1 and no more"));
    send_piece(&stage->a, 0, buffer_bytes(&snapshot));
    buffer_deinit(&snapshot);
    assert_unmoved(stage, "cannot read its snapshot: it is malformed");
    stage_close(&stage);
}
END_TEST

START_TEST(a_roster_that_is_cut_short_is_not_stored)
{
    struct stage *stage = stage_open(_i);
    struct buffer entry = {0};
    buffer_put_int8(&entry, ENTRY_OF_ROSTER);
    puppet_encode_roster(&stage->a, &entry);
    while (--entry.size > sizeof(int32_t)) {
        send_entry(&stage->a, RAFT_COMMAND, buffer_bytes(&entry));
    }
    buffer_deinit(&entry);
    assert_unmoved(stage, "cannot read its entry: its roster is malformed");
    stage_close(&stage);
}
END_TEST

START_TEST(only_what_another_of_its_quorum_meant_for_it_is_heard)
{
    struct stage *stage = stage_open(_i);
    const struct quorum_sender own = stage->a.sender;
    struct quorum_sender strangers[] = {own, own, own, own, own};
    strangers[0].quorum_id = 7;
    strangers[1].receiver_member_id = 7;
    strangers[2].member_id = own.receiver_member_id;
    strangers[3].member_id = 0;
    strangers[4].endpoint.port = 0;
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        stage->a.sender = strangers[i];
        puppet_append(&stage->a, (struct offer){3, 1, 1, .commit_index = 2, .entries = "3"});
    }
    assert_unmoved(stage, "it is of another quorum");
    stage_close(&stage);
}
END_TEST

SUITE(quorum_peers, messages_that_contradict_themselves_are_ignored,
      an_entry_of_a_newer_format_is_not_stored, a_malformed_snapshot_is_not_stored,
      a_roster_that_is_cut_short_is_not_stored,
      only_what_another_of_its_quorum_meant_for_it_is_heard)

/* Small, so that messages often meet the log. */
static int64_t draw(struct stage *stage, uint64_t bound)
{
    return (int64_t)sim_random_below(stage->council->sim, bound);
}

static void send_at_random(struct stage *stage, int64_t term)
{
    struct puppet *puppet = draw(stage, 2) == 0 ? &stage->a : &stage->b;
    const int64_t index = draw(stage, 8);
    const int64_t index_term = draw(stage, (uint64_t)term + 1);
    const int64_t kind = draw(stage, 10);
    if (kind == 0) {
        puppet_install(puppet, term, index, index_term);
    } else if (kind == 1) {
        link_send(puppet->link, &quorum_vote_api,
                  &(struct quorum_vote_request){puppet->sender, term, index, index_term,
                                                draw(stage, 2) == 0});
    } else if (kind < 4) {
        link_send(
            puppet->link, &quorum_vote_result_api,
            &(struct quorum_vote_result_request){puppet->sender, term, true, draw(stage, 2) == 0});
    } else if (kind < 6) {
        link_send(puppet->link, &quorum_append_result_api,
                  &(struct quorum_append_result_request){puppet->sender, term,
                                                         draw(stage, 2) * draw(stage, 8), index});
    } else {
        char entries[4] = {0};
        memset(entries, (int)('0' + term), (size_t)draw(stage, sizeof entries));
        puppet_append(puppet,
                      (struct offer){term, index, index_term, draw(stage, 8), .entries = entries});
    }
}

START_TEST(no_order_of_messages_ends_the_process)
{
    struct stage *stage = stage_open(_i);
    for (int64_t term = 2; term <= 8; term++) {
        if (draw(stage, 3) == 0) {
            puppet_elect(&stage->a);
        }
        for (int i = 0; i < 30; i++) {
            send_at_random(stage, term + draw(stage, 3) - 1);
            council_run_for(stage->council, draw(stage, 4) * draw(stage, 20));
        }
        ck_assert(sim_is_running(stage->real->node));
    }
    stage_restart(stage);
    stage_close(&stage);
}
END_TEST

LOOP_SUITE(quorum_noise, 20, no_order_of_messages_ends_the_process)
