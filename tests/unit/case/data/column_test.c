#include "tests/unit/case/data/fixture.h"

static void every_way_of_saving_reads_alike(void **state)
{
    (void)state;
    static const char *const files[] = {
        "n,x\na,1.5\nb,-2000\n",
        "x\n1.5\n-2000",
        "x\n1,5\n-2000\n",
        "\xef\xbb\xbfX,n\r\n1.5,a\r\n-2E+03,b\r\n",
        "n,x\ra,1.5\rb,-2000\r",
        "sep=;\nn;x\na, b;1,5\nc;-2000,00\n",
        "n\tx\n\t1.5\nb\t-2000\n",
        "n|x\na|+1.5\nb|\u22122000\n",
        "\"n\",\"x\"\n\"two\nlines, \"\"quoted\"\"\",\"1,5\"\n5\" disk,\"-2000\"\n",
        "Run of caf\xe9,,\n\nn, x ,\n,,\na,\u00a01.5 ,\n\nb,-2000,\n,,\n",
        "x\nx,in metres\nmore notes\nn,x\na,1.5\nb,-2000\n",
        "Values of w, x, y\nn;x\na;1,5\nb;-2000\n",
        "n,x\na,1.5,\nb,-2000,\n",
        "x,note\n1.5\n-2000,cold\n",
        "n,x\na,1.5\nn,x\nb,-2000\n",
        "X,x\n7,1.5\n8,-2000\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        fixture_write(files[i], -1);
        assert_reads(data_read_column, TYPE_F32, "x", "1.5 -2000");
    }
    fixture_write("\xff\xfex\0\r\0\n\0"
                  "7\0",
                  10);
    assert_reads(data_read_column, TYPE_U8, "x", "7");
}

static void our_own_tables_read_back(void **state)
{
    (void)state;
    fixture_write(
        "point;x;x bits;i bits\r\n0;1,125;0x3f900000;0xff\r\n1;neg_inf;0xff800000;0x80\r\n"
        "2;nan;0x7fc00123;0x01\r\n3;-0;0x80000000;0x00\r\n",
        -1);
    assert_reads(data_read_column, TYPE_F32, "x", "1.125 neg_inf nan -0");
    assert_reads(data_read_column, TYPE_F32, "x bits", "1.125 neg_inf nan -0");
    assert_reads(data_read_column, TYPE_I8, "i bits", "-1 -128 1 0");
    assert_refuses(data_read_column, TYPE_F64, "x bits",
                   "8 hex digits, but the bits of f64 have 16");
    struct axis axis = fixture_read(data_read_column, TYPE_F32, "X Bits");
    assert_int_equal(axis.values[2], 0x7fc00123);
    axis_clear(&axis);
}

static void other_cells_settle_a_doubtful_mark(void **state)
{
    (void)state;
    static const char *const files[] = {"x\n1.234\n", "x;y\n1,234;2\n", "x;y\n1.234;0.5\n",
                                        "x\ty\n1,234\t0,5\n", "x,y\n1.234,\"1,2\"\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        fixture_write(files[i], -1);
        assert_reads(data_read_column, TYPE_F64, "x", "1.234");
    }
}

static void faults_name_the_line_and_the_cause(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"", ":1: no column is named \"x\"; add a row of names"},
        {"Title\na;b\n1;2\n", ":2: no column is named \"x\"; this row has \"a\", \"b\""},
        {"x, mm;y\n1,5;2\n", "no column is named \"x\""},
        {"x,y\n", ":1: column \"x\" has no rows"},
        {"x,x\n1,2\n", ":1: more than one column"},
        {"x\nabc\n1\n", ":2: \"abc\" in column \"x\" is not a number"},
        {"x\nn/a\n1\n2\nx\n3\n", ":2: \"n/a\" in column \"x\" is not a number"},
        {"n,x\r\n\"a\r\nb\",1\r\n\r\nc,5 mm\r\n", ":5: \"5 mm\" in column \"x\" is not a number"},
        {"x,y\n1,2\n,3\n", ":3: the cell in column \"x\" is empty"},
        {"y,x\n1,2\n3\n", ":3: the cell in column \"x\" is empty"},
        {"x,y\n1,2\n1,5,2\n", ":3: the row has 3 cells"},
        {"y,x,note\n1,2,\n1,5,2,\n", ":3: the row has 4 cells"},
        {"x,n\n1,\"a\n2,b\n", ":2: a quote is not closed"},
        {"x,n\n1,\"a\n2,\"b\"\n3,c\n", ":2: a quote is not closed"},
        {"n,x\na,1\nb,2\nTotal,3\n", ":4: the row looks like a total"},
        {"x\n1,234\n", ":2: \"1,234\" in column \"x\" could have decimals"},
        {"x,y\n\"1,234\",1\n", ":2: \"1,234\" in column \"x\" could have decimals"},
        {"x;y\n7;1\n1.234;2\n", ":3: \"1.234\" in column \"x\" could have decimals"},
        {"x;y\n1,234;0.5\n", "could have decimals"},
        {"x;y\n1.5;1\n2,5;1\n", ":3: column \"x\" has \"2,5\" here and \"1.5\" on line 2"},
        {"x\n0x3f800000\n", "could be a number or a bit pattern"},
        {"x\n1e39\n", "too large for f32"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        fixture_write(faults[i][0], -1);
        assert_refuses(data_read_column, TYPE_F32, "x", faults[i][1]);
    }
    fixture_write("x\n255\n256\n", -1);
    assert_refuses(data_read_column, TYPE_U8, "x",
                   ":3: \"256\" in column \"x\" is not an integer that u8");
    fixture_write("y;x\n1.5;20\n2.5;3.000\n", -1);
    assert_refuses(data_read_column, TYPE_I32, "x", ":3: \"3.000\" in column \"x\" could have");
    fixture_write("PK\3\4\0\0", 6);
    assert_refuses(data_read_column, TYPE_U8, "x", "is not text");
    fixture_truncate(1L << 32);
    assert_refuses(data_read_column, TYPE_U8, "x", "over the limit of 1024 MiB");
}

static void a_file_is_read_once_for_all_of_its_columns(void **state)
{
    (void)state;
    fixture_write("Title\nx;y;n\n1,5;2,125;7\n\nx;y;n\n-3;4;8\n", -1);
    assert_reads(data_read_column, TYPE_F32, "x", "1.5 -3");
    assert_true(g_file_set_contents(fixture_path, "x,y,n\n0,0,0\n", -1, NULL));
    assert_reads(data_read_column, TYPE_F32, "y", "2.125 4");
    assert_reads(data_read_column, TYPE_U8, "N", "7 8");
    assert_reads(data_read_column, TYPE_F64, "x", "1.5 -3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_reads_alike),
        cmocka_unit_test(our_own_tables_read_back),
        cmocka_unit_test(other_cells_settle_a_doubtful_mark),
        cmocka_unit_test(a_file_is_read_once_for_all_of_its_columns),
        cmocka_unit_test(faults_name_the_line_and_the_cause),
    };
    return cmocka_run_group_tests(tests, fixture_create, fixture_remove);
}
