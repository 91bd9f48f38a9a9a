/* What an API's promises say of one result. Portable: see core/base/portable.h. */
#pragma once

#include "core/ir/format.h"

enum spec_verdict {
    SPEC_VERDICT_ALLOWED,
    SPEC_VERDICT_OUT_OF_SPEC,
    SPEC_VERDICT_UNDEFINED, /* the API promises nothing here */
    SPEC_VERDICT_UNDECIDED, /* only from a device, which leaves the point to the host */
};

struct ruling {
    enum spec_verdict verdict;
    enum op blame; /* for SPEC_VERDICT_UNDEFINED: the op for which nothing is promised */
};

PORTABLE struct ruling ruling_of(enum spec_verdict verdict, enum op blame)
{
    struct ruling ruling = {verdict, blame};
    return ruling;
}
