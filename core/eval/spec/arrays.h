/* The rules of ACTION_ACCESS at one point. A scalar is an array of one element, whose index is 0.
 * Portable: see core/base/portable.h. */
#pragma once

#include "core/eval/spec/range.h"

/* One part of each element of a variable, at one point. */
struct elements {
    struct range *first;
    uint32_t count, stride;
    bool is_float;
};

PORTABLE struct range *element_at(struct elements elements, int64_t index)
{
    return elements.first + index * elements.stride;
}

PORTABLE struct range range_join(bool is_float, struct range a, struct range b)
{
    return range_where(is_float, range_of_truth(true, true, 0), a, b);
}

PORTABLE struct range undefined_by(enum op blame, struct range cause)
{
    return undefined_if(true, blame, range_of_keys(0, 0, cause.flags));
}

PORTABLE bool range_is_index(struct range at, uint32_t count)
{
    return !range_is_undefined(at) && low_key(at) >= 0 && high_key(at) < (int64_t)count;
}

PORTABLE void elements_fill(struct elements elements, struct range value)
{
    for (uint32_t k = 0; k < elements.count; k++)
        *element_at(elements, k) = value;
}

PORTABLE struct range elements_load(struct elements elements, struct range at)
{
    if (!range_is_index(at, elements.count))
        return undefined_by(OP_LOAD, at);
    struct range all = *element_at(elements, low_key(at));
    for (int64_t k = low_key(at) + 1; k <= high_key(at); k++)
        all = range_join(elements.is_float, all, *element_at(elements, k));
    return all;
}

PORTABLE struct range table_load(enum type type, TABLE_POINTER uint64_t *bits, uint32_t count,
                                 struct range at)
{
    if (!range_is_index(at, count))
        return undefined_by(OP_LOAD, at);
    struct range all = range_of_bits(type, bits[low_key(at)]);
    for (int64_t k = low_key(at) + 1; k <= high_key(at); k++)
        all = range_join(type_is_float(type), all, range_of_bits(type, bits[k]));
    return all;
}

/* Where the index is uncertain, each element that it may be can also keep what it had. */
PORTABLE void elements_store(struct elements elements, struct range at, struct range value)
{
    if (!range_is_index(at, elements.count)) {
        elements_fill(elements, undefined_by(OP_STORE, at));
        return;
    }
    for (int64_t k = low_key(at); k <= high_key(at); k++) {
        struct range *element = element_at(elements, k);
        *element = range_is_point(at) ? value : range_join(elements.is_float, *element, value);
    }
}

/* Copies one bank of a variable to another, or joins it with that. */
PORTABLE void elements_move(struct elements to, struct elements from, bool joins)
{
    for (uint32_t k = 0; k < to.count; k++)
        *element_at(to, k) = joins
                                 ? range_join(to.is_float, *element_at(to, k), *element_at(from, k))
                                 : *element_at(from, k);
}
