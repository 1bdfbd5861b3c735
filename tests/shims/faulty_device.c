/* An OpenCL layer (OPENCL_LAYERS) that makes a sound device misbehave.
 *   FAULT_KIND       what happens; see strike() and spoil()
 *   FAULT_CALL       where: a function's name, or a kernel's for its launches
 *   FAULT_FIRST      at which of those calls, from 1
 *   FAULT_COUNT      at how many in a row; 0 means all that follow
 *   FAULT_CODE       the error that a failing call returns
 *   FAULT_BUFFER     the buffer to spoil, numbered in the order of creation
 * FAULT_BIT        the bit of that buffer which "flip" changes
 *   FAULT_HEALS      if 1, the buffer is put right again after the launch
 *   FAULT_DIES_AFTER so many launches after the first fault, the device is lost
 *   FAULT_ROOM       bytes of memory that are really free; more shows at the next launch
 *   FAULT_SEATS      a file; as many processes can have buffers at once as it has bytes
 *   FAULT_INFO_1023  the answer to clGetDeviceInfo for that hexadecimal name, and so on
 *   FAULT_DEVICE     part of a name; only threads with a context on such a device meet faults
 *   FAULT_TRACE      a file that gets a line for each call, fault and buffer */
#include "opencl_layer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_BUFFERS = 1024 };

/* Each thread calls one device. Only the counts are safe where several call the same. */
static _Thread_local bool is_on_faulty_device;
static int trace = -1;
static _Atomic long n_matches, n_launches_since_fault;
static bool is_lost, never_completes;
static struct {
    cl_mem memory; /* NULL once released. */
    size_t size;
} buffers[MAX_BUFFERS];
static _Atomic size_t n_buffers, held_bytes;

static long number(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static bool setting_is(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

static bool kind_is(const char *kind)
{
    return setting_is("FAULT_KIND", kind);
}

static bool is_spared(void)
{
    return getenv("FAULT_DEVICE") && !is_on_faulty_device;
}

static bool is_due(const char *call)
{
    if (is_spared())
        return false;
    dprintf(trace, "call %s\n", call);
    if (!setting_is("FAULT_CALL", call))
        return false;
    const long since = ++n_matches - number("FAULT_FIRST", 1), count = number("FAULT_COUNT", 1);
    if (since < 0 || (count > 0 && since >= count))
        return false;
    dprintf(trace, "fault %s\n", call);
    return true;
}

/* Returns the code with which the call fails, if it does. */
static cl_int strike(bool is_now)
{
    if (is_spared())
        return CL_SUCCESS;
    if (is_now) {
        while (kind_is("hang"))
            pause();
        if (kind_is("crash"))
            kill(getpid(), SIGKILL);
        if (kind_is("freeze"))
            kill(getpid(), SIGSTOP);
        is_lost |= kind_is("lose");
        never_completes |= kind_is("stall");
    }
    const bool fails = is_lost || (is_now && kind_is("error"));
    return fails ? (cl_int)number("FAULT_CODE", CL_OUT_OF_RESOURCES) : CL_SUCCESS;
}

#define FALLIBLE(name, parameters, arguments)                                                      \
    static cl_int own_##name parameters                                                            \
    {                                                                                              \
        const cl_int code = strike(is_due(#name));                                                 \
        return code ? code : next->name arguments;                                                 \
    }

#define FALLIBLE_MAKER(Type, name, parameters, arguments)                                          \
    static Type own_##name parameters                                                              \
    {                                                                                              \
        const cl_int code = strike(is_due(#name));                                                 \
        if (code && error)                                                                         \
            *error = code;                                                                         \
        return code ? NULL : next->name arguments;                                                 \
    }

#define WAITS cl_uint n, const cl_event *waits, cl_event *event
typedef void (*ContextCallback)(const char *, const void *, size_t, void *);
typedef void (*BuildCallback)(cl_program, void *);

// clang-format off
FALLIBLE(clGetPlatformIDs, (cl_uint room, cl_platform_id *out, cl_uint *n), (room, out, n))
FALLIBLE(clGetDeviceIDs,
         (cl_platform_id p, cl_device_type type, cl_uint room, cl_device_id *out, cl_uint *n),
         (p, type, room, out, n))
FALLIBLE(clGetContextInfo, (cl_context c, cl_uint name, ANSWER), (c, name, room, out, size))
FALLIBLE(clGetCommandQueueInfo, (cl_command_queue q, cl_uint name, ANSWER),
         (q, name, room, out, size))
FALLIBLE(clGetProgramInfo, (cl_program p, cl_uint name, ANSWER), (p, name, room, out, size))
FALLIBLE(clBuildProgram,
         (cl_program p, cl_uint n, const cl_device_id *ids, const char *options,
          BuildCallback call, void *data),
         (p, n, ids, options, call, data))
FALLIBLE(clSetKernelArg, (cl_kernel k, cl_uint index, size_t size, const void *value),
         (k, index, size, value))
FALLIBLE(clEnqueueReadBuffer,
         (cl_command_queue q, cl_mem m, cl_bool blocks, size_t at, size_t size, void *to, WAITS),
         (q, m, blocks, at, size, to, n, waits, event))
FALLIBLE(clEnqueueWriteBuffer,
         (cl_command_queue q, cl_mem m, cl_bool blocks, size_t at, size_t size, const void *from,
          WAITS),
         (q, m, blocks, at, size, from, n, waits, event))
FALLIBLE(clEnqueueUnmapMemObject, (cl_command_queue q, cl_mem m, void *mapped, WAITS),
         (q, m, mapped, n, waits, event))
FALLIBLE(clFlush, (cl_command_queue q), (q))
FALLIBLE(clFinish, (cl_command_queue q), (q))
FALLIBLE(clReleaseEvent, (cl_event e), (e))
FALLIBLE(clReleaseKernel, (cl_kernel k), (k))
FALLIBLE(clReleaseProgram, (cl_program p), (p))
FALLIBLE(clReleaseCommandQueue, (cl_command_queue q), (q))
FALLIBLE(clReleaseContext, (cl_context c), (c))
FALLIBLE_MAKER(cl_program, clCreateProgramWithSource,
               (cl_context c, cl_uint n, const char **texts, const size_t *sizes, cl_int *error),
               (c, n, texts, sizes, error))
FALLIBLE_MAKER(cl_program, clCreateProgramWithBinary,
               (cl_context c, cl_uint n, const cl_device_id *ids, const size_t *sizes,
                const unsigned char **binaries, cl_int *codes, cl_int *error),
               (c, n, ids, sizes, binaries, codes, error))
FALLIBLE_MAKER(cl_kernel, clCreateKernel, (cl_program p, const char *name, cl_int *error),
               (p, name, error))
FALLIBLE_MAKER(void *, clEnqueueMapBuffer,
               (cl_command_queue q, cl_mem m, cl_bool blocks, cl_map_flags flags, size_t at,
                size_t size, WAITS, cl_int *error),
               (q, m, blocks, flags, at, size, n, waits, event, error))
// clang-format on

static void note_device(cl_device_id id)
{
    const char *faulty = getenv("FAULT_DEVICE");
    char name[256] = "";
    next->clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    is_on_faulty_device = faulty && strstr(name, faulty);
}

/* A thread that shares another's context begins here. */
static cl_command_queue own_clCreateCommandQueue(cl_context context, cl_device_id id,
                                                 cl_command_queue_properties flags, cl_int *error)
{
    note_device(id);
    const cl_int code = strike(is_due("clCreateCommandQueue"));
    if (code && error)
        *error = code;
    return code ? NULL : next->clCreateCommandQueue(context, id, flags, error);
}

static cl_context own_clCreateContext(const cl_context_properties *properties, cl_uint n,
                                      const cl_device_id *ids, ContextCallback call, void *data,
                                      cl_int *error)
{
    note_device(ids[0]);
    const cl_int code = strike(is_due("clCreateContext"));
    if (code && error)
        *error = code;
    return code ? NULL : next->clCreateContext(properties, n, ids, call, data, error);
}

static cl_int own_clGetDeviceInfo(cl_device_id id, cl_device_info name, ANSWER)
{
    const cl_int code = strike(is_due("clGetDeviceInfo"));
    char variable[32], *end;
    snprintf(variable, sizeof variable, "FAULT_INFO_%X", name);
    const char *text = getenv(variable);
    if (code || !text)
        return code ? code : next->clGetDeviceInfo(id, name, room, out, size);
    const uint64_t value = strtoull(text, &end, 10);
    if (*end)
        return answer(text, strlen(text) + 1, room, out, size);
    size_t value_size = 0;
    next->clGetDeviceInfo(id, name, 0, NULL, &value_size);
    return answer(&value, value_size, room, out, size);
}

static cl_int own_clGetProgramBuildInfo(cl_program program, cl_device_id id, cl_uint name, ANSWER)
{
    static const char log[] = "1:1: warning: harmless\n2:1: error: the compiler gave up\nand more";
    if (name == CL_PROGRAM_BUILD_LOG && setting_is("FAULT_CALL", "clBuildProgram"))
        return answer(log, sizeof log, room, out, size);
    return next->clGetProgramBuildInfo(program, id, name, room, out, size);
}

static cl_int own_clGetEventInfo(cl_event event, cl_event_info name, ANSWER)
{
    const cl_int code = strike(is_due("clGetEventInfo"));
    if (!code && never_completes)
        return answer(&(cl_int){CL_RUNNING}, sizeof(cl_int), room, out, size);
    return code ? code : next->clGetEventInfo(event, name, room, out, size);
}

/* A seat is a lock on one byte, which the system frees when the process ends. */
static bool has_seat(void)
{
    static int seats = -1;
    static bool is_seated;
    const char *path = getenv("FAULT_SEATS");
    if (path && seats < 0)
        seats = open(path, O_RDWR);
    for (off_t seat = path ? lseek(seats, 0, SEEK_END) : 0; seat-- > 0 && !is_seated;) {
        struct flock lock = {.l_type = F_WRLCK, .l_start = seat, .l_len = 1};
        is_seated = fcntl(seats, F_SETLK, &lock) == 0;
    }
    return is_seated || !path;
}

static cl_mem own_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                 cl_int *error)
{
    if (is_spared())
        return next->clCreateBuffer(context, flags, size, host, error);
    cl_int code = strike(is_due("clCreateBuffer"));
    if (!code && (!has_seat() || n_buffers == MAX_BUFFERS))
        code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    cl_mem memory = code ? NULL : next->clCreateBuffer(context, flags, size, host, &code);
    if (error)
        *error = code;
    if (memory) {
        const size_t place = n_buffers++;
        buffers[place].memory = memory;
        buffers[place].size = size;
        held_bytes += size;
        dprintf(trace, "buffer %zu %zu %llu\n", size, held_bytes, (unsigned long long)flags);
    }
    return memory;
}

static cl_int own_clReleaseMemObject(cl_mem memory)
{
    const cl_int code = strike(is_due("clReleaseMemObject"));
    for (size_t b = 0; !is_spared() && b < n_buffers; b++) {
        if (buffers[b].memory == memory) {
            held_bytes -= buffers[b].size;
            buffers[b].memory = NULL;
        }
    }
    const cl_int released = next->clReleaseMemObject(memory);
    return code ? code : released;
}

/* "garble" only clears bits, so that no count grows and leads PoCL out of its buffers. "dim" and
 * "swell" change float32 or float16 values by a few per cent. "blind" empties the screen's ranges,
 * and leaves the last number, which its own checks need. */
static void spoil(uint16_t *words, size_t count)
{
    if (kind_is("flip")) {
        const size_t bit = (size_t)number("FAULT_BIT", 0);
        words[bit / 16 % count] ^= (uint16_t)(1U << bit % 16);
        return;
    }
    const bool zeroes = kind_is("zero") || kind_is("blind"), garbles = kind_is("garble");
    const int change = kind_is("dim") ? -16 : kind_is("swell") ? 16 : 0;
    count -= kind_is("blind") ? 2 : 0;
    uint32_t random = 1;
    for (uint16_t *word = words; word < words + count; word++) {
        random = random * 1664525 + 1013904223;
        if (zeroes || garbles)
            *word &= garbles ? (uint16_t)(random >> 16) : 0;
        else if ((*word & 0x7FFF) >= 16 && (*word & 0x7FFF) < 0x7800)
            *word = (uint16_t)(*word + change);
    }
}

/* Returns what the buffer held before, to be freed. */
static void *spoil_buffer(cl_command_queue queue, cl_mem memory, size_t size)
{
    void *before = malloc(size), *after = malloc(size);
    if (!before || !after ||
        next->clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, before, 0, NULL, NULL))
        abort();
    spoil(memcpy(after, before, size), size / sizeof(uint16_t));
    next->clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, size, after, 0, NULL, NULL);
    free(after);
    return before;
}

static cl_int own_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                         const size_t *offsets, const size_t *global,
                                         const size_t *local, WAITS)
{
    char name[64] = "";
    next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    const bool is_any_due = is_due("clEnqueueNDRangeKernel"), is_now = is_due(name) || is_any_due;
    n_launches_since_fault += is_now || n_launches_since_fault > 0;
    is_lost |= n_launches_since_fault > number("FAULT_DIES_AFTER", INT64_MAX);
    cl_int code = strike(is_now);
    if (!code && held_bytes > (size_t)number("FAULT_ROOM", INT64_MAX))
        code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (code || (is_now && kind_is("skip")))
        return code;
    const size_t victim = (size_t)number("FAULT_BUFFER", MAX_BUFFERS);
    cl_mem memory = is_now && victim < n_buffers ? buffers[victim].memory : NULL;
    void *before = memory ? spoil_buffer(queue, memory, buffers[victim].size) : NULL;
    code =
        next->clEnqueueNDRangeKernel(queue, kernel, rank, offsets, global, local, n, waits, event);
    if (before && number("FAULT_HEALS", 0))
        next->clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, buffers[victim].size, before, 0, NULL,
                                   NULL);
    free(before);
    return code;
}

static cl_icd_dispatch start_layer(void)
{
    const char *trace_path = getenv("FAULT_TRACE");
    trace = open(trace_path ? trace_path : "/dev/null", O_WRONLY | O_CREAT | O_APPEND, 0666);
#define OWN(name) .name = own_##name
    // clang-format off
    return (cl_icd_dispatch){
        OWN(clGetPlatformIDs), OWN(clGetDeviceIDs), OWN(clGetDeviceInfo), OWN(clCreateContext),
        OWN(clGetContextInfo), OWN(clReleaseContext), OWN(clCreateCommandQueue),
        OWN(clGetCommandQueueInfo), OWN(clReleaseCommandQueue), OWN(clCreateBuffer),
        OWN(clReleaseMemObject), OWN(clCreateProgramWithSource), OWN(clCreateProgramWithBinary),
        OWN(clBuildProgram), OWN(clGetProgramInfo), OWN(clGetProgramBuildInfo),
        OWN(clReleaseProgram), OWN(clCreateKernel), OWN(clSetKernelArg), OWN(clReleaseKernel),
        OWN(clEnqueueNDRangeKernel), OWN(clEnqueueReadBuffer), OWN(clEnqueueWriteBuffer),
        OWN(clEnqueueMapBuffer), OWN(clEnqueueUnmapMemObject), OWN(clGetEventInfo),
        OWN(clReleaseEvent), OWN(clFlush), OWN(clFinish),
    };
    // clang-format on
}
