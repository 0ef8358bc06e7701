/*
 * Intrusive doubly linked lists. A zeroed list is empty and a zeroed node is unlinked.
 * A list must not move while it has members.
 */
#pragma once

#include "common/assert.h"
#include "common/macros.h"

struct list_node {
    struct list_node *next;
    struct list_node *previous;
    struct list *list;
};

struct list {
    struct list_node *first;
    struct list_node *last;
    size_t count;
};

static inline bool list_is_empty(const struct list *list)
{
    return list->first == NULL;
}

static inline bool list_is_linked(const struct list_node *node)
{
    return node->list != NULL;
}

/* A NULL `previous` puts `node` first. */
static inline void list_insert_after(struct list *list, struct list_node *previous,
                                     struct list_node *node)
{
    ASSERT(!list_is_linked(node));
    struct list_node **forward = previous != NULL ? &previous->next : &list->first;
    *node = (struct list_node){.next = *forward, .previous = previous, .list = list};
    *(node->next != NULL ? &node->next->previous : &list->last) = node;
    *forward = node;
    list->count++;
}

static inline void list_append(struct list *list, struct list_node *node)
{
    list_insert_after(list, list->last, node);
}

/* Appends `node` unless it is linked already: the way to mark something dirty. */
static inline void list_include(struct list *list, struct list_node *node)
{
    if (!list_is_linked(node)) {
        list_append(list, node);
    }
}

/* Safe on a node that is not linked. */
static inline void list_remove(struct list_node *node)
{
    struct list *list = node->list;
    if (list != NULL) {
        *(node->previous != NULL ? &node->previous->next : &list->first) = node->next;
        *(node->next != NULL ? &node->next->previous : &list->last) = node->previous;
        list->count--;
        *node = (struct list_node){0};
    }
}

/* Unlinks the first node and returns it, or NULL. */
static inline struct list_node *list_pop(struct list *list)
{
    struct list_node *node = list->first;
    if (node != NULL) {
        list->first = node->next;
        *(node->next != NULL ? &node->next->previous : &list->last) = NULL;
        list->count--;
        *node = (struct list_node){0};
    }
    return node;
}

static inline void *list_owner(struct list_node *node, size_t offset)
{
    return node != NULL ? (char *)node - offset : NULL;
}

/* The object that `node` is the `member` of; NULL for NULL. */
#define LIST_OWNER(node, type, member) ((type *)list_owner(node, offsetof(type, member)))
#define LIST_FRONT(list, type, member) LIST_OWNER((list)->first, type, member)
#define LIST_POP(list, type, member) LIST_OWNER(list_pop(list), type, member)

/* The body may unlink or free `item`, but no other member. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared. */
#define LIST_EACH(item, list, type, member)                                                        \
    for (type *item = LIST_FRONT(list, type, member), *item##_next = NULL;                         \
         item != NULL && (item##_next = LIST_OWNER(item->member.next, type, member), true);        \
         item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
