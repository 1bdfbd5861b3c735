#include "telescope/polarisations.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { N_PRODUCTS = 4, MOST_SAMPLES = 256, MOST_VALUES = 1 << 16, FEWEST_SAMPLES = 8 };
/* The sky and a receiver's imbalance give Q less than this share of I, and BB more of AA. */
static const double GREATEST_Q_SHARE = 0.3;

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncasecmp(text, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

Polarisations polarisations_named(const char *type, size_t n_products)
{
    static const char *const stokes[] = {"IQ", "I,Q", "I Q", "IV", "STOK", "FULL_STOK"};
    static const char *const pairs[] = {"AABB", "AA,BB", "AA BB", "XXYY", "LLRR",
                                        "RRLL", "HHVV",  "VVHH",  "PPQQ", "COHE"};
    type += strspn(type, " ");
    if (starts_with_any(type, stokes, COUNT_OF(stokes)))
        return POLARISATIONS_STOKES;
    return n_products == 2 || starts_with_any(type, pairs, COUNT_OF(pairs))
               ? POLARISATIONS_PAIR
               : POLARISATIONS_FROM_FILE;
}

typedef struct {
    double mean, sigma;
} Level;

/* Values in the upper half of `range` count as negative, unless it is 0. */
static Level measure(const float *values, size_t count, size_t stride, double range)
{
    double sum = 0, squares = 0;
    for (size_t t = 0; t < count; t++) {
        const double value = values[t * stride] - (values[t * stride] >= range / 2 ? range : 0);
        sum += value;
        squares += value * value;
    }
    const double mean = sum / (double)count;
    return (Level){mean, sqrt(fmax(squares / (double)count - mean * mean, 0))};
}

/* All but a power may be signed without notice. */
static Level level_of(const float *values, size_t count, size_t stride, double range)
{
    const Level plain = measure(values, count, stride, 0);
    const Level wrapped = measure(values, count, stride, range);
    return wrapped.sigma < plain.sigma / 2 ? wrapped : plain;
}

/* The last two products hold no power of either kind, so they show where zero lies. Each channel
 * whose first product stands clear of that has a vote. */
static Polarisations judge(const float *products, size_t count, size_t n_channels, double range)
{
    size_t n_stokes = 0, n_pairs = 0;
    for (size_t c = 0; c < n_channels; c++) {
        Level levels[N_PRODUCTS];
        for (size_t p = 0; p < N_PRODUCTS; p++)
            levels[p] = level_of(products + p * count * n_channels + c, count, n_channels, range);
        const double zero = (levels[2].mean + levels[3].mean) / 2, power = levels[0].mean - zero;
        if (power > levels[0].sigma && levels[0].sigma > 0)
            ++*(levels[1].mean - zero < GREATEST_Q_SHARE * power ? &n_stokes : &n_pairs);
    }
    if (count < FEWEST_SAMPLES || 4 * MAX(n_stokes, n_pairs) <= n_channels)
        return POLARISATIONS_FROM_FILE;
    return n_stokes > n_pairs ? POLARISATIONS_STOKES : POLARISATIONS_PAIR;
}

static Status read_products(float *products, DataFile *file, size_t count, void *scratch,
                            Error *err)
{
    const size_t length = data_file_chunk_samples(file), n_channels = file->facts.n_channels;
    file->products.n_added = 1;
    for (size_t p = 0; p < N_PRODUCTS; p++) {
        file->products.first_added = p;
        for (size_t done = 0; done < count; done += length) {
            Chunk chunk = {(file->facts.n_samples - count) / 2 + done, MIN(length, count - done),
                           products + (p * count + done) * n_channels, .scratch = scratch};
            TRY(file->ops->read(file, &chunk, err));
        }
    }
    return STATUS_OK;
}

static Status guess(Polarisations *kind, DataFile *file, Error *err)
{
    const size_t n_channels = file->facts.n_channels;
    const size_t wanted = MAX(MIN(MOST_SAMPLES, MOST_VALUES / n_channels), 4 * FEWEST_SAMPLES);
    const size_t count = (size_t)MIN(wanted, file->facts.n_samples);
    float *products = allocate(N_PRODUCTS * count * n_channels, sizeof(float), err);
    void *scratch = allocate_large(file->scratch_bytes, 1, err);
    const Status status =
        products && scratch ? read_products(products, file, count, scratch, err) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        *kind = judge(products, count, n_channels, file->products.unsigned_range);
    free(products);
    free_large(scratch);
    return status;
}

static Status decide(DataFile *file, Error *err)
{
    Polarisations *kind = &file->products.guessed;
    if (file->products.count == N_PRODUCTS && !file->lacks_data)
        TRY(guess(kind, file, err));
    const bool is_stokes = *kind == POLARISATIONS_STOKES;
    log_line(file->caller, LOG_WARN,
             "%s: the header does not say what its %zu polarisation products are; %s. If not, give "
             "--polarisations %s",
             file->path, file->products.count,
             is_stokes ? "their levels are those of I, Q, U and V, so the first is used"
             : *kind == POLARISATIONS_PAIR
                 ? "the first two have the levels of powers, and are added"
                 : "the first two are assumed to be powers, and added",
             is_stokes ? "pair" : "stokes");
    *kind = is_stokes ? POLARISATIONS_STOKES : POLARISATIONS_PAIR;
    return STATUS_OK;
}

Status polarisations_settle(DataFile *file, const ReaderOptions *options, Error *err)
{
    Products *products = &file->products;
    if (products->count < 2)
        return STATUS_OK;
    Polarisations kind = options->polarisations;
    kind = kind ? kind : products->stated ? products->stated : options->polarisations_if_unstated;
    if (!kind) {
        TRY(decide(file, err));
        kind = products->guessed;
    }
    products->first_added = 0;
    products->n_added = kind == POLARISATIONS_STOKES ? 1 : 2;
    detail_text(&file->details, "total_intensity", "Total intensity is",
                kind == POLARISATIONS_STOKES ? "the first product" : "the sum of the first two");
    return STATUS_OK;
}
