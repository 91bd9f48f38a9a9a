/* The vulkan backend: GLSL, through SPIR-V, to a compute pipeline for each kernel. */
#include "backends/batch.h"
#include "backends/glsl/glsl.h"
#include "backends/registry.h"
#include "backends/vulkan/controls.h"
#include "backends/vulkan/queue.h"

struct vulkan {
    struct adapter adapter;
    VkDevice device;
    struct queue *queue;
    struct float_controls controls;
    struct emit_options emit;
    GThread *warm_up;
};

static enum status vulkan_open(const struct device_info *info, const struct target_options *options,
                               const struct slots *slots, void **device, struct device_setup *setup,
                               struct error *err)
{
    struct vulkan *vulkan = *device = g_new0(struct vulkan, 1);
    struct adapter *adapter = &vulkan->adapter;
    enum status status = adapter_find(info, adapter, err);
    if (status == STATUS_OK)
        status = controls_choose(&adapter->float_controls, adapter->info.types, options,
                                 &vulkan->controls, setup, err);
    if (status != STATUS_OK)
        return status;

    vulkan->warm_up = spirv_warm_up();
    vulkan->emit = glsl_emit_options(
        options, adapter->info.types,
        "#extension GL_EXT_shader_explicit_arithmetic_types : require\n", setup->flags);
    vulkan->emit.has_exact_decimals = true;
    status = adapter_create_device(adapter, &vulkan->device, err);
    if (status != STATUS_OK)
        return status;
    return queue_create(adapter, vulkan->device, slots, &vulkan->queue, err);
}

static void vulkan_close(void *device)
{
    struct vulkan *vulkan = device;
    if (!vulkan)
        return;
    queue_destroy(vulkan->queue);
    if (vulkan->device)
        vkDestroyDevice(vulkan->device, NULL);
    if (vulkan->warm_up)
        g_thread_join(vulkan->warm_up);
    g_free((char *)vulkan->emit.preamble);
    g_free(vulkan);
}

static enum status create_pipeline(const struct vulkan *vulkan, const GArray *words,
                                   VkPipeline *pipeline, struct error *err)
{
    const VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = words->len * sizeof(uint32_t),
        .pCode = (const uint32_t *)words->data,
    };
    VkShaderModule module;
    VULKAN_TRY(vkCreateShaderModule, vulkan->device, &code, NULL, &module);
    const VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main"},
        .layout = queue_pipeline_layout(vulkan->queue),
    };
    VkResult result =
        vkCreateComputePipelines(vulkan->device, VK_NULL_HANDLE, 1, &info, NULL, pipeline);
    vkDestroyShaderModule(vulkan->device, module, NULL);
    return vulkan_check(result, "vkCreateComputePipelines", err);
}

static char *build(void *device, const char *source, void **codes, size_t count G_GNUC_UNUSED)
{
    const struct vulkan *vulkan = device;
    char *log = NULL;
    g_autoptr(GArray) words = spirv_compile(source, vulkan->controls, &log);
    if (!words)
        return log;
    VkPipeline pipeline = VK_NULL_HANDLE;
    struct error err;
    if (create_pipeline(vulkan, words, &pipeline, &err) != STATUS_OK)
        return g_strdup(err.message);
    codes[0] = pipeline;
    return NULL;
}

static void vulkan_compile(void *device, struct kernel *kernels, size_t count)
{
    const struct vulkan *vulkan = device;
    batch_compile(&vulkan->emit, 1, build, device, kernels, count);
}

static void vulkan_release(void *device, void *code)
{
    const struct vulkan *vulkan = device;
    vkDestroyPipeline(vulkan->device, code, NULL);
}

static enum status vulkan_submit(void *device, unsigned slot, const struct kernel *kernel,
                                 const struct launch *launch, struct error *err)
{
    const struct vulkan *vulkan = device;
    return queue_submit(vulkan->queue, slot, kernel->code, kernel->tape, launch, err);
}

static enum status vulkan_wait(void *device, unsigned slot, struct error *err)
{
    const struct vulkan *vulkan = device;
    return queue_wait(vulkan->queue, slot, err);
}

const struct backend vulkan_backend = {
    .name = "vulkan",
    .source_extension = "comp",
    .switches = SWITCH_NOFMA | SWITCH_FTZ,
    .is_default = true,
    .compiles_concurrently = true,
    .list = adapter_list,
    .open = vulkan_open,
    .close = vulkan_close,
    .compile = vulkan_compile,
    .release = vulkan_release,
    .submit = vulkan_submit,
    .wait = vulkan_wait,
};
