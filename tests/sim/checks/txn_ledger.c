/* The transactions and their verdicts. txn_reads.c takes the records that readers are given. */
#include "tests/sim/checks/txn_ledger.h"

void txn_ledger_deinit(struct txn_ledger *txns)
{
    EACH (subject, txns->subjects) {
        for (int32_t i = 0; i < (*subject)->ledger->partition_count; i++) {
            ARRAY_DEINIT((*subject)->partitions[i].sights);
        }
    }
    EACH (entry, txns->entries) {
        ARRAY_DEINIT((*entry)->writes);
    }
    ARRAY_DEINIT(txns->subjects);
    ARRAY_DEINIT(txns->entries);
    arena_deinit(&txns->arena);
}

void txn_ledger_enlist(struct txn_ledger *txns, struct ledger *ledger)
{
    ledger->subject = ARENA_NEW(&txns->arena, struct txn_subject);
    *ledger->subject = (struct txn_subject){
        .txns = txns,
        .ledger = ledger,
        .partitions = arena_alloc(&txns->arena, (size_t)ledger->partition_count,
                                  sizeof(struct txn_subject_partition)),
    };
    ARRAY_PUSH(txns->subjects, ledger->subject);
}

const struct ledger *txn_ledger_source(const struct txn_ledger *txns)
{
    return txns->subjects.items[0]->ledger;
}

struct txn_author *txn_ledger_add_author(struct txn_ledger *txns)
{
    struct txn_author *author = ARENA_NEW(&txns->arena, struct txn_author);
    *author = (struct txn_author){
        .name = arena_format(&txns->arena, "author-%d", ++txns->author_count),
        .producer_id = -1,
        .granted_epoch = -1,
        .group = ++txns->group_count,
    };
    return author;
}

struct string txn_ledger_group_id(int32_t group)
{
    return string_format("positions-%d", group);
}

void txn_ledger_grant(struct txn_ledger *txns, struct txn_author *author, int64_t producer_id,
                      int16_t epoch)
{
    /* No run is long enough for an id to expire, or to use up its epochs. */
    if (author->producer_id >= 0 && author->producer_id != producer_id) {
        sim_fail(txns->sim, "%.*s had producer id %ld, and now has %ld", BYTES_ARG(author->name),
                 author->producer_id, producer_id);
    }
    if (epoch == author->granted_epoch) {
        sim_fail(txns->sim, "epoch %d of %.*s was granted twice", epoch, BYTES_ARG(author->name));
    }
    author->producer_id = producer_id;
    author->granted_epoch = MAX(author->granted_epoch, epoch);
}

struct txn_entry *txn_ledger_begin(struct txn_ledger *txns, struct txn_author *author,
                                   int16_t epoch)
{
    struct txn_entry *entry = ARENA_NEW(&txns->arena, struct txn_entry);
    *entry = (struct txn_entry){
        .number = (int32_t)txns->entries.count, .author = author, .epoch = epoch};
    ARRAY_PUSH(txns->entries, entry);
    return entry;
}

void txn_ledger_place(struct txn_entry *entry, size_t index, int64_t offset)
{
    struct txn_write *write = &entry->writes.items[index];
    const struct ledger *ledger = write->subject->ledger;

    /* A partition forgets a producer with its last record, and then takes a repeat for new. */
    if (write->offset >= 0 && write->offset != offset && !ledger->has_retention &&
        !write->subject->is_gone) {
        sim_fail(ledger->sim, "%s-%d: record %zu of transaction %d is at offsets %ld and %ld",
                 ledger->name.data, write->partition, index, entry->number, write->offset, offset);
    }
    write->offset = offset;
}

void txn_ledger_ask_commit(struct txn_ledger *txns, struct txn_entry *entry)
{
    if (entry->epoch < entry->author->granted_epoch) {
        txn_ledger_judge(txns, entry, VERDICT_ABORTED, "its producer had been fenced");
    }
    entry->is_commit_asked = true;
}

void txn_ledger_judge(struct txn_ledger *txns, struct txn_entry *entry, enum txn_verdict verdict,
                      const char *evidence)
{
    if (entry->is_exposed || entry->verdict == verdict) {
        return;
    }
    if (entry->verdict == VERDICT_UNKNOWN &&
        (verdict == VERDICT_ABORTED || entry->is_commit_asked)) {
        entry->verdict = verdict;
        entry->evidence = evidence;
        return;
    }
    const char *other = entry->evidence != NULL ? entry->evidence : "no commit was asked for";
    sim_fail(txns->sim,
             "transaction %d, in epoch %d of %.*s, is committed since %s, and is not since %s",
             entry->number, entry->epoch, BYTES_ARG(entry->author->name),
             verdict == VERDICT_COMMITTED ? evidence : other,
             verdict == VERDICT_COMMITTED ? other : evidence);
}

void txn_ledger_see_offset(struct txn_ledger *txns, int32_t group, int64_t offset, int32_t known)
{
    ASSERT(offset < (int64_t)txns->entries.count);
    if (offset >= 0) {
        txn_ledger_judge(txns, txns->entries.items[offset], VERDICT_COMMITTED,
                         "its offset was read");
    }
    for (int64_t later = offset + 1; later <= known; later++) {
        if (txns->entries.items[later]->group == group) {
            txn_ledger_judge(txns, txns->entries.items[later], VERDICT_ABORTED,
                             "its group has an older offset, which is stable");
        }
    }
}

static bool is_replaced(const struct txn_ledger *txns, const struct txn_write *old)
{
    EACH (entry, txns->entries) {
        EACH (write, (*entry)->writes) {
            if (write->is_in_final_read && write->subject == old->subject &&
                write->partition == old->partition && write->key == old->key &&
                write->offset > old->offset) {
                return true;
            }
        }
    }
    return false;
}

static bool is_accounted_for(const struct txn_ledger *txns, const struct txn_write *write)
{
    const struct txn_subject *subject = write->subject;
    return write->is_in_final_read || subject->is_gone ||
           (subject->ledger->has_retention &&
            write->offset < subject->partitions[write->partition].final_start) ||
           (subject->ledger->is_compacted && is_replaced(txns, write));
}

void txn_ledger_audit(const struct txn_ledger *txns)
{
    EACH (slot, txns->entries) {
        const struct txn_entry *entry = *slot;
        EACH (write, entry->writes) {
            if (entry->verdict == VERDICT_COMMITTED && !is_accounted_for(txns, write)) {
                sim_fail(txns->sim,
                         "transaction %d is committed since %s, and offset %ld of %s-%d is lost",
                         entry->number, entry->evidence, write->offset,
                         write->subject->ledger->name.data, write->partition);
            }
        }
    }
}
