#include "bank/point_tree.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A leaf holds one dimension of all its points in a row, so that distances vectorise. */
enum { LEAF_SLOTS = 16, MAX_DEPTH = 32 };

/* Node 1 is the root, node n has the children 2n and 2n + 1, and leaf k is node n_leaves + k. */
struct TreeSplit {
    uint32_t dim;
    float value;
};

typedef struct {
    float value;
    uint32_t index;
} Keyed;

typedef struct {
    PointTree *tree;
    const float *points;
    Keyed *keyed;
} Builder;

/* Hoare's selection: puts the entry of this rank in place, with no larger one before it and no
 * smaller one after. */
static void select_rank(Keyed *part, size_t count, ptrdiff_t rank)
{
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const float pivot = part[rank].value;
        ptrdiff_t up = low, down = high;
        while (up <= down) {
            while (part[up].value < pivot)
                up++;
            while (part[down].value > pivot)
                down--;
            if (up <= down) {
                const Keyed swapped = part[up];
                part[up++] = part[down];
                part[down--] = swapped;
            }
        }
        low = down < rank ? up : low;
        high = rank < up ? down : high;
    }
}

static uint32_t widest_dim(const Builder *builder, const Keyed *part, size_t count)
{
    const uint32_t n_dims = builder->tree->n_dims;
    uint32_t widest = 0;
    float widest_range = 0;
    for (uint32_t d = 0; d < n_dims; d++) {
        float low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < count; i += 1 + count / 64) {
            const float value = builder->points[(size_t)part[i].index * n_dims + d];
            low = MIN(low, value);
            high = MAX(high, value);
        }
        if (high - low > widest_range) {
            widest_range = high - low;
            widest = d;
        }
    }
    return widest;
}

static void fill_leaf(const Builder *builder, size_t leaf, const Keyed *part, size_t count)
{
    const PointTree *tree = builder->tree;
    for (size_t slot = 0; slot < LEAF_SLOTS; slot++) {
        const size_t index = slot < count ? part[slot].index : 0;
        tree->order[leaf * LEAF_SLOTS + slot] = (uint32_t)index;
        for (uint32_t d = 0; d < tree->n_dims; d++)
            tree->leaves[(leaf * tree->n_dims + d) * LEAF_SLOTS + slot] =
                slot < count ? builder->points[index * tree->n_dims + d] : INFINITY;
    }
}

static size_t leaves_under(const PointTree *tree, uint32_t node)
{
    return node >= tree->n_leaves ? 1
                                  : leaves_under(tree, 2 * node) + leaves_under(tree, 2 * node + 1);
}

static void build_node(const Builder *builder, uint32_t node, Keyed *part, size_t count)
{
    const PointTree *tree = builder->tree;
    if (node >= tree->n_leaves) {
        fill_leaf(builder, node - tree->n_leaves, part, count);
        return;
    }
    const uint32_t dim = widest_dim(builder, part, count);
    for (size_t i = 0; i < count; i++)
        part[i].value = builder->points[(size_t)part[i].index * tree->n_dims + dim];
    const size_t n_low = count * leaves_under(tree, 2 * node) / leaves_under(tree, node);
    select_rank(part, count, (ptrdiff_t)n_low);
    tree->splits[node] = (struct TreeSplit){dim, part[n_low].value};
    build_node(builder, 2 * node, part, n_low);
    build_node(builder, 2 * node + 1, part + n_low, count - n_low);
}

Status point_tree_build(PointTree *tree, const float *points, size_t n_points, uint32_t n_dims,
                        Error *err)
{
    point_tree_free(tree);
    const size_t n_leaves = (n_points + LEAF_SLOTS - 1) / LEAF_SLOTS;
    tree->n_dims = n_dims;
    tree->n_leaves = (uint32_t)n_leaves;
    tree->splits = allocate(n_leaves, sizeof *tree->splits, err);
    tree->order = allocate(n_leaves * LEAF_SLOTS, sizeof *tree->order, err);
    tree->leaves = allocate(n_leaves * LEAF_SLOTS * n_dims, sizeof *tree->leaves, err);
    const Builder builder = {tree, points, allocate(n_points, sizeof(Keyed), err)};
    Status status = STATUS_NO_MEMORY;
    if (tree->splits && tree->order && tree->leaves && builder.keyed) {
        for (size_t i = 0; i < n_points; i++)
            builder.keyed[i].index = (uint32_t)i;
        build_node(&builder, 1, builder.keyed, n_points);
        status = STATUS_OK;
    }
    free(builder.keyed);
    return status;
}

typedef struct {
    const float *place;
    float reach2; /* Shrinks once `found` is full. */
    Neighbour *found;
    uint32_t count, wanted;
} Query;

static void search_leaf(const PointTree *tree, size_t leaf, Query *query)
{
    const float *row = tree->leaves + leaf * tree->n_dims * LEAF_SLOTS;
    float distance2[LEAF_SLOTS] = {0};
    for (uint32_t d = 0; d < tree->n_dims; d++, row += LEAF_SLOTS) {
        const float place = query->place[d];
#pragma GCC unroll 4
        for (int slot = 0; slot < LEAF_SLOTS; slot++)
            distance2[slot] += (row[slot] - place) * (row[slot] - place);
    }
    /* Listed first, because a branch for each slot is often guessed wrong. */
    uint32_t near[LEAF_SLOTS], n_near = 0;
    for (uint32_t slot = 0; slot < LEAF_SLOTS; slot++) {
        near[n_near] = slot;
        n_near += distance2[slot] < query->reach2;
    }
    for (uint32_t k = 0; k < n_near; k++) {
        const Neighbour next = {tree->order[leaf * LEAF_SLOTS + near[k]], distance2[near[k]]};
        if (next.distance2 >= query->reach2)
            continue;
        query->count += query->count < query->wanted;
        uint32_t rank = query->count - 1;
        for (; rank > 0 && query->found[rank - 1].distance2 > next.distance2; rank--)
            query->found[rank] = query->found[rank - 1];
        query->found[rank] = next;
        if (query->count == query->wanted)
            query->reach2 = query->found[query->count - 1].distance2;
    }
}

uint32_t point_tree_nearest(const PointTree *tree, const float *place, float reach2,
                            Neighbour *found, uint32_t wanted)
{
    Query query = {place, reach2, found, 0, wanted};
    /* Nodes still to visit, each with a lower bound on its squared distance. */
    Neighbour waiting[MAX_DEPTH];
    waiting[0] = (Neighbour){1, 0};
    for (uint32_t n_waiting = 1; n_waiting > 0;) {
        const Neighbour next = waiting[--n_waiting];
        if (next.distance2 >= query.reach2)
            continue;
        uint32_t node = next.index;
        while (node < tree->n_leaves) {
            const float gap = place[tree->splits[node].dim] - tree->splits[node].value;
            node = 2 * node + (gap >= 0);
            waiting[n_waiting] = (Neighbour){node ^ 1, MAX(gap * gap, next.distance2)};
            n_waiting += gap * gap < query.reach2;
        }
        search_leaf(tree, node - tree->n_leaves, &query);
    }
    return query.count;
}

void point_tree_free(PointTree *tree)
{
    free(tree->splits);
    free(tree->order);
    free(tree->leaves);
    *tree = (PointTree){0};
}
