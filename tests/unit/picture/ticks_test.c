#include "core/picture/ticks.h"

#include "tests/unit/plot/mock.h"

enum {
    EDGE_PIXELS = 1100
};

/* The first and the last input are drawn half a position in from the ends. */
static void assert_ticks_are_to_scale(double first, double last, uint64_t count)
{
    struct case_spec *spec = MOCK_CASE("a", {AXIS_RANGE, first, last, count});
    struct plot_axis axis = plot_axis_of_input(&spec->domain, 0, 1024);
    struct canvas canvas = canvas_create(EDGE_PIXELS, 1, 1);
    struct ticks ticks = {&canvas, {0, 0, EDGE_PIXELS, 1}, .edge = EDGE_BOTTOM};
    ticks_add_inputs(&ticks, &axis);
    assert_true(ticks.count >= 5);
    for (int i = 0; i < ticks.count; i++) {
        double share = (g_ascii_strtod(ticks.ticks[i].label, NULL) - first) / (last - first);
        double place = (share * (double)(count - 1) + 0.5) / (double)count * EDGE_PIXELS;
        if (fabs(ticks.ticks[i].place - place) > 1.5)
            fail_msg("%s is at %g, not %g", ticks.ticks[i].label, ticks.ticks[i].place, place);
    }
    struct error err;
    g_free(canvas_finish(&canvas, &err));
    case_destroy(spec);
}

static void ticks_lie_where_their_values_would_be_drawn(void **state G_GNUC_UNUSED)
{
    for (uint64_t count = 9; count < 30000; count += count / 5) {
        assert_ticks_are_to_scale(0, 1, count);
        assert_ticks_are_to_scale(7.3, 0.2, count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_lie_where_their_values_would_be_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
