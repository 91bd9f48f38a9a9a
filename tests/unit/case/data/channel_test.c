#include "tests/unit/case/data/fixture.h"

#include <ImfCRgbaFile.h>
#include <openexr.h>
#include <png.h>

enum {
    WIDTH = 37,
    HEIGHT = 45,
    PIXELS = WIDTH * HEIGHT,
};

struct png_form {
    int colour_type, depth, codes_per_pixel;
    const char *channels;
};

static unsigned test_code(struct png_form form, unsigned pixel, unsigned index)
{
    return (pixel * 40503 + index * 77) % (1U << form.depth);
}

static png_color palette_entry(unsigned i)
{
    return (png_color){(png_byte)(255 - i), (png_byte)(3 * i), (png_byte)(i + 9)};
}

/* Where there is no alpha, pixel 0's colour is see-through. A gamma is there to be ignored. */
static void write_png(struct png_form form, int interlace, uint32_t side)
{
    data_files_forget(fixture_files);
    FILE *file = fopen(fixture_path, "wb");
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, side ? side : WIDTH, side ? side : HEIGHT, form.depth, form.colour_type,
                 interlace, 0, 0);
    png_set_gAMA(png, info, 0.3);
    png_color palette[256];
    for (unsigned i = 0; i < 256; i++)
        palette[i] = palette_entry(i);
    if (form.colour_type == PNG_COLOR_TYPE_PALETTE)
        png_set_PLTE(png, info, palette, 1 << form.depth);
    png_color_16 key = {0};
    if (form.colour_type == PNG_COLOR_TYPE_RGB)
        key = (png_color_16){.green = 77, .blue = 154};
    if (!(form.colour_type & PNG_COLOR_MASK_ALPHA))
        png_set_tRNS(png, info, (png_byte[]){0}, 1, &key);
    png_write_info(png, info);
    png_set_packing(png);

    for (int rows = side ? 0 : png_set_interlace_handling(png) * HEIGHT, y = 0; y < rows; y++) {
        png_byte row[WIDTH * 8], *next = row;
        for (int i = 0; i < WIDTH * form.codes_per_pixel; i++) {
            unsigned code = test_code(form, y % HEIGHT * WIDTH + i / form.codes_per_pixel,
                                      i % form.codes_per_pixel);
            if (form.depth == 16)
                *next++ = (png_byte)(code >> 8);
            *next++ = (png_byte)code;
        }
        png_write_row(png, row);
    }
    if (side)
        png_write_chunk(png, (png_const_bytep) "IDAT", NULL, 0);
    else
        png_write_end(png, NULL);
    png_destroy_write_struct(&png, &info);
    assert_int_equal(fclose(file), 0);
}

static void check_png_channel(struct png_form form, unsigned index)
{
    const char name[] = {form.channels[index], '\0'};
    struct axis codes = fixture_read(data_read_channel, TYPE_U16, name);
    struct axis shares = fixture_read(data_read_channel, TYPE_F32, name);
    assert_true(codes.count == PIXELS && codes.image_width == WIDTH);
    bool paletted = form.colour_type == PNG_COLOR_TYPE_PALETTE;
    unsigned max = paletted ? 255 : (1U << form.depth) - 1;
    for (unsigned i = 0; i < PIXELS; i++) {
        unsigned first = test_code(form, i, 0), want = test_code(form, i, index);
        png_color colour = palette_entry(first);
        if (*name == 'A' && !(form.colour_type & PNG_COLOR_MASK_ALPHA))
            want = first == 0 ? 0 : max;
        else if (paletted)
            want = (unsigned[]){colour.red, colour.green, colour.blue}[index];
        assert_int_equal(codes.values[i], want);
        assert_int_equal(shares.values[i], bits_of_float((float)want / (float)max));
    }
    axis_clear(&codes);
    axis_clear(&shares);
}

static void every_png_form_gives_its_codes(void **state)
{
    (void)state;
    for (int depth = 1; depth <= 16; depth *= 2) {
        const struct png_form forms[] = {
            {PNG_COLOR_TYPE_PALETTE, depth, 1, "rgbA"},   {PNG_COLOR_TYPE_GRAY, depth, 1, "gA"},
            {PNG_COLOR_TYPE_GRAY_ALPHA, depth, 2, "yA"},  {PNG_COLOR_TYPE_RGB, depth, 3, "rgbA"},
            {PNG_COLOR_TYPE_RGB_ALPHA, depth, 4, "RGBA"},
        };
        for (int i = depth == 16; i < (depth < 8 ? 2 : 5); i++) {
            for (int interlace = 0; interlace < 2; interlace++) {
                write_png(forms[i], interlace, 0);
                for (unsigned index = 0; forms[i].channels[index]; index++) {
                    check_png_channel(forms[i], index);
                    /* The other channels need no second reading. */
                    assert_true(g_file_set_contents_full(fixture_path, "", 0, 0, 0600, NULL));
                }
            }
        }
    }
}

static void bad_pngs_are_refused(void **state)
{
    (void)state;
    struct png_form form = {PNG_COLOR_TYPE_RGB_ALPHA, 16, 4, "rgba"};
    write_png(form, 0, 0);
    assert_refuses(data_read_channel, TYPE_F32, "z",
                   "no channel named \"z\"; it has \"r\", \"g\", \"b\", \"a\"");
    assert_refuses(data_read_channel, TYPE_U8, "red",
                   "is 40503 at pixel (1, 0), which u8 cannot hold");
    fixture_truncate(100);
    assert_refuses(data_read_channel, TYPE_F32, "r", "damaged PNG");
    write_png(form, 0, 900000);
    assert_refuses(data_read_channel, TYPE_F32, "r", "900000 x 900000, over the limit");
    fixture_write("GIF89a", -1);
    assert_refuses(data_read_channel, TYPE_F32, "r", "neither PNG nor OpenEXR");
}

/* The data window starts away from the origin. Stores what the C++ library reads back. */
static void write_half_exr(int compression, bool tiled, int height, ImfRgba *pixels)
{
    enum {
        LEFT = -3,
        TOP = -5
    };
    for (unsigned i = 0; i < PIXELS; i++)
        pixels[i] =
            (ImfRgba){(ImfHalf)(0x3800 + i), (ImfHalf)(0xb000 + i / 3), (ImfHalf)(i % 7), 0x3c00};
    ImfRgba *origin = pixels - (ptrdiff_t)(TOP * WIDTH + LEFT);
    data_files_forget(fixture_files);
    ImfHeader *header = ImfNewHeader();
    ImfHeaderSetDataWindow(header, LEFT, TOP, LEFT + WIDTH - 1, TOP + height - 1);
    ImfHeaderSetCompression(header, compression);
    ImfHeaderSetLineOrder(header, compression % 2 ? IMF_DECREASING_Y : IMF_INCREASING_Y);
    if (tiled) {
        ImfTiledOutputFile *file = ImfOpenTiledOutputFile(fixture_path, header, IMF_WRITE_RGBA, 16,
                                                          32, IMF_ONE_LEVEL, IMF_ROUND_DOWN);
        ImfTiledOutputSetFrameBuffer(file, origin, 1, WIDTH);
        assert_true(ImfTiledOutputWriteTiles(file, 0, 2, 0, 1, 0, 0));
        ImfCloseTiledOutputFile(file);
    } else {
        ImfOutputFile *file = ImfOpenOutputFile(fixture_path, header, IMF_WRITE_RGBA);
        ImfOutputSetFrameBuffer(file, origin, 1, WIDTH);
        assert_true(ImfOutputWritePixels(file, height));
        ImfCloseOutputFile(file);
    }
    ImfDeleteHeader(header);
    ImfInputFile *file = ImfOpenInputFile(fixture_path);
    ImfInputSetFrameBuffer(file, origin, 1, WIDTH);
    assert_true(ImfInputReadPixels(file, TOP, TOP + height - 1));
    ImfCloseInputFile(file);
}

static void assert_gives_its_halves(int compression, bool tiled, int height)
{
    ImfRgba pixels[PIXELS];
    write_half_exr(compression, tiled, height, pixels);
    struct axis red = fixture_read(data_read_channel, TYPE_F16, "r");
    struct axis green = fixture_read(data_read_channel, TYPE_F32, "Green");
    assert_true(red.count == (uint64_t)height * WIDTH && red.image_width == WIDTH);
    for (unsigned i = 0; i < red.count; i++) {
        if (red.values[i] != pixels[i].r ||
            green.values[i] != bits_of_float(ImfHalfToFloat(pixels[i].g)))
            fail_msg("compression %d, tiled %d: pixel %u differs", compression, tiled, i);
    }
    axis_clear(&red);
    axis_clear(&green);
}

static void every_exr_compression_gives_its_halves(void **state)
{
    (void)state;
    for (int form = 0; form < 2 * (IMF_B44A_COMPRESSION + 1); form++) {
        /* The last chunk is then one row, which B44 cannot shrink. */
        assert_gives_its_halves(form / 2, form % 2, 33);
        assert_gives_its_halves(form / 2, form % 2, HEIGHT);
    }
    assert_refuses(data_read_channel, TYPE_F32, "z", "it has \"A\", \"B\", \"G\", \"R\"");
    fixture_truncate(500);
    assert_refuses(data_read_channel, TYPE_F32, "r", "OpenEXR cannot read");
}

static void add_attribute(GByteArray *file, const char *name, const char *type, const void *value,
                          uint32_t size)
{
    g_byte_array_append(file, (const guint8 *)name, (guint)strlen(name) + 1);
    g_byte_array_append(file, (const guint8 *)type, (guint)strlen(type) + 1);
    g_byte_array_append(file, (const guint8 *)&size, sizeof size);
    g_byte_array_append(file, value, size);
}

/* Two pixels of a float Z and a uint id, laid out as the format's specification says. */
static void write_plain_exr(int32_t claimed_width)
{
    static const char channels[] = "Z\0\2\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0"
                                   "id\0\0\0\0\0\0\0\0\0\1\0\0\0\1\0\0\0";
    const int32_t window[] = {0, 0, claimed_width - 1, 0};
    g_autoptr(GByteArray) file = g_byte_array_new();
    g_byte_array_append(file, (const guint8 *)"\x76\x2f\x31\x01\2\0\0\0", 8);
    add_attribute(file, "channels", "chlist", channels, sizeof channels);
    add_attribute(file, "compression", "compression", "", 1);
    add_attribute(file, "dataWindow", "box2i", window, sizeof window);
    add_attribute(file, "displayWindow", "box2i", window, sizeof window);
    add_attribute(file, "lineOrder", "lineOrder", "", 1);
    add_attribute(file, "pixelAspectRatio", "float", &(float){1}, 4);
    add_attribute(file, "screenWindowCenter", "v2f", (float[]){0, 0}, 8);
    add_attribute(file, "screenWindowWidth", "float", &(float){1}, 4);
    g_byte_array_append(file, (const guint8 *)"", 1);
    const uint32_t rest[] = {file->len + 8,       0, 0,         16, bits_of_float(-0.1F),
                             bits_of_float(1e9F), 7, 4294967295};
    g_byte_array_append(file, (const guint8 *)rest, sizeof rest);
    fixture_write(file->data, file->len);
}

static void exr_floats_and_uints_keep_their_values(void **state)
{
    (void)state;
    write_plain_exr(2);
    assert_reads(data_read_channel, TYPE_F32, "z", "-0.1 1000000000");
    assert_reads(data_read_channel, TYPE_U32, "ID", "7 4294967295");
    assert_reads(data_read_channel, TYPE_F64, "id", "7 4294967295");
    assert_refuses(data_read_channel, TYPE_F16, "z", "which f16 cannot hold; read it as f32");
    assert_refuses(data_read_channel, TYPE_I32, "z", "-0.1 at pixel (0, 0)");
    write_plain_exr(3);
    assert_refuses(data_read_channel, TYPE_U32, "id", "OpenEXR cannot read");
    write_plain_exr(1 << 29);
    assert_refuses(data_read_channel, TYPE_F32, "z", "over the limit");
}

static uint32_t layer_sample(int channel, unsigned pixel)
{
    return 0x3000 + (unsigned)channel * 700 + pixel / 3;
}

/* The channels are "a", "b" and so on. Of the two types, the even ones have the first. */
static void write_layers(int count, const exr_pixel_type_t types[2], exr_compression_t compression)
{
    exr_context_t file = NULL;
    int part = 0;
    assert_false(exr_start_write(&file, fixture_path, EXR_WRITE_FILE_DIRECTLY, NULL) ||
                 exr_add_part(file, NULL, EXR_STORAGE_SCANLINE, &part) ||
                 exr_initialize_required_attr_simple(file, part, WIDTH, HEIGHT, compression));
    g_autofree uint32_t *samples = g_new(uint32_t, (size_t)count * PIXELS);
    for (int c = 0; c < count; c++) {
        assert_false(
            exr_add_channel(file, part, (char[]){(char)('a' + c), 0}, types[c & 1], 0, 1, 1));
        for (unsigned i = 0; i < PIXELS; i++)
            samples[(size_t)c * PIXELS + i] = layer_sample(c, i);
    }
    int32_t rows = 1;
    assert_false(exr_write_header(file) || exr_get_scanlines_per_chunk(file, part, &rows));
    for (int y = 0; y < HEIGHT; y += rows) {
        exr_chunk_info_t chunk;
        exr_encode_pipeline_t encoder = {0};
        assert_false(exr_write_scanline_chunk_info(file, part, y, &chunk) ||
                     exr_encoding_initialize(file, part, &chunk, &encoder));
        for (int c = 0; c < count; c++) {
            exr_coding_channel_info_t *channel = &encoder.channels[c];
            channel->encode_from_ptr = (uint8_t *)(samples + (size_t)(c * PIXELS + y * WIDTH));
            channel->user_pixel_stride = sizeof *samples;
            channel->user_line_stride = WIDTH * sizeof *samples;
        }
        assert_false(exr_encoding_choose_default_routines(file, part, &encoder) ||
                     exr_encoding_run(file, part, &encoder));
        exr_encoding_destroy(file, &encoder);
    }
    assert_false(exr_finish(&file));
}

static void check_layer(struct data_files *files, int channel, exr_pixel_type_t stored)
{
    enum type type = stored == EXR_PIXEL_HALF ? TYPE_F16 : TYPE_F32;
    struct axis axis = {0};
    struct error err;
    if (data_read_channel(files, &axis, type, fixture_path, (char[]){(char)('a' + channel), 0},
                          &err) != STATUS_OK)
        fail_msg("%s", err.message);
    assert_int_equal(axis.count, PIXELS);
    for (unsigned i = 0; i < PIXELS; i++)
        assert_int_equal(axis.values[i], layer_sample(channel, i));
    axis_clear(&axis);
}

/* The library has other code for each small number of channels of one type. */
static void an_exr_is_read_once_or_within_a_budget(void **state)
{
    (void)state;
    static const size_t budgets[] = {0, 5 * sizeof(uint32_t) * PIXELS, DATA_FILES_BUDGET_BYTES};
    for (int form = 0; form < 7 * 3 * 3 * 2; form++) {
        int count = 1 + form % 7;
        const exr_pixel_type_t pair[] = {form / 7 % 3 < 2 ? EXR_PIXEL_HALF : EXR_PIXEL_FLOAT,
                                         form / 7 % 3 < 1 ? EXR_PIXEL_HALF : EXR_PIXEL_FLOAT};
        size_t budget = budgets[form / 21 % 3];
        write_layers(count, pair, form / 63 ? EXR_COMPRESSION_ZIP : EXR_COMPRESSION_NONE);
        struct data_files *files = data_files_create(budget);
        for (int step = 0; step < 2 * count; step++) {
            int channel = (count - 1 + step * 11) % count;
            check_layer(files, channel, pair[channel & 1]);
            assert_true(files->held_bytes <= budget || files->entries.length == 1);
            if (budget == DATA_FILES_BUDGET_BYTES)
                assert_true(g_file_set_contents_full(fixture_path, "", 0, 0, 0600, NULL));
        }
        data_files_destroy(files);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_png_form_gives_its_codes),
        cmocka_unit_test(bad_pngs_are_refused),
        cmocka_unit_test(every_exr_compression_gives_its_halves),
        cmocka_unit_test(exr_floats_and_uints_keep_their_values),
        cmocka_unit_test(an_exr_is_read_once_or_within_a_budget),
    };
    return cmocka_run_group_tests(tests, fixture_create, fixture_remove);
}
