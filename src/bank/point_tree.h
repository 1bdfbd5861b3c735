#ifndef PERIASTRON_BANK_POINT_TREE_H
#define PERIASTRON_BANK_POINT_TREE_H

#include "base/status.h"

/* A k-d tree: finds the points nearest to any place. Start from a zeroed one. */
typedef struct {
    uint32_t n_dims, n_leaves;
    struct TreeSplit *splits;
    uint32_t *order; /* Which point each slot of each leaf holds. */
    float *leaves;
} PointTree;

typedef struct {
    uint32_t index;
    float distance2;
} Neighbour;

/* Copies n_points >= 1 points of n_dims finite coordinates each, replacing what the tree held. */
Status point_tree_build(PointTree *tree, const float *points, size_t n_points, uint32_t n_dims,
                        Error *err);

/* Finds the `wanted` >= 1 nearest points whose squared distance is below reach2, nearest first,
 * and returns how many there are. */
uint32_t point_tree_nearest(const PointTree *tree, const float *place, float reach2,
                            Neighbour *found, uint32_t wanted);

void point_tree_free(PointTree *tree);

#endif
