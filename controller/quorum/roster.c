#include "controller/quorum/roster.h"

#include "common/assert.h"
#include "common/cursor.h"

#define FORMAT_VERSION 1

const struct seat *roster_find_node(const struct roster *roster, int32_t node_id)
{
    EACH (seat, *roster) {
        if (seat->node_id == node_id) {
            return seat;
        }
    }
    return NULL;
}

const struct seat *roster_find_member(const struct roster *roster, raft_id member_id)
{
    EACH (seat, *roster) {
        if (seat->member_id == member_id) {
            return seat;
        }
    }
    return NULL;
}

static bool has_room_for(const struct roster *roster, const struct seat *seat)
{
    return roster->count < ROSTER_MAX_SEATS && roster_find_node(roster, seat->node_id) == NULL &&
           roster_find_member(roster, seat->member_id) == NULL;
}

void roster_seat(struct roster *roster, const struct seat *seat)
{
    ASSERT(has_room_for(roster, seat));
    size_t place = roster->count++;
    for (; place > 0 && roster->items[place - 1].node_id > seat->node_id; place--) {
        roster->items[place] = roster->items[place - 1];
    }
    roster->items[place] = *seat;
}

void roster_unseat(struct roster *roster, int32_t node_id)
{
    const struct seat *seat = roster_find_node(roster, node_id);
    ASSERT(seat != NULL);
    const size_t place = (size_t)(seat - roster->items);
    ARRAY_REMOVE(*roster, place, place + 1);
}

void roster_format(const struct roster *roster, struct buffer *out)
{
    EACH (seat, *roster) {
        buffer_format(out, "%s%d", seat > roster->items ? "," : "", seat->node_id);
    }
}

void roster_encode(const struct roster *roster, struct buffer *out)
{
    buffer_put_int16(out, FORMAT_VERSION);
    buffer_put_int64(out, (int64_t)roster->quorum_id);
    buffer_put_int64(out, roster->version);
    buffer_put_int8(out, (int8_t)roster->count);
    EACH (seat, *roster) {
        const struct bytes host = bytes_of(seat->address.host);
        buffer_put_int32(out, seat->node_id);
        buffer_put_int64(out, (int64_t)seat->member_id);
        buffer_put_int32(out, seat->address.port);
        buffer_put_int16(out, (int16_t)host.size);
        buffer_put(out, host);
    }
}

static bool take_seat(struct cursor *cursor, struct roster *roster)
{
    struct seat seat = {.node_id = cursor_int32(cursor)};
    seat.member_id = (raft_id)cursor_int64(cursor);
    const int32_t port = cursor_int32(cursor);
    const struct bytes host = cursor_take(cursor, (uint16_t)cursor_int16(cursor));
    struct error unused;
    if (cursor->failed || seat.node_id < 0 || seat.member_id == 0 ||
        !address_make(&seat.address, host, port, &unused) || !has_room_for(roster, &seat)) {
        return false;
    }
    roster_seat(roster, &seat);
    return true;
}

bool roster_decode(struct bytes *rest, struct roster *roster, struct error *err)
{
    struct cursor cursor = cursor_over(*rest);
    const int16_t format = cursor_int16(&cursor);
    if (format != FORMAT_VERSION) {
        return error_set(err, "its roster has format %d, and this program reads only format %d",
                         format, FORMAT_VERSION);
    }
    *roster = (struct roster){.quorum_id = (raft_id)cursor_int64(&cursor)};
    roster->version = cursor_int64(&cursor);
    const int8_t count = cursor_int8(&cursor);
    bool is_valid = roster->quorum_id != 0 && roster->version > 0 &&
                    roster->version < INT64_MAX / 2 && count > 0;
    for (int8_t i = 0; i < count && is_valid; i++) {
        is_valid = take_seat(&cursor, roster);
    }
    *rest = cursor.rest;
    return is_valid || error_set(err, "its roster is malformed");
}
