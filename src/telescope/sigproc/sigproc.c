/* SIGPROC filterbanks and time series. */
#include "base/memory.h"
#include "telescope/equipment.h"
#include "telescope/samples.h"
#include "telescope/sigproc/header.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IFS = 4 };

typedef struct {
    size_t header_bytes;
    SampleCoding coding;
} Sigproc;

static void name_site(Observation *facts, const SigprocHeader *header)
{
    observation_text_set(facts->telescope, sigproc_telescope_name(header->telescope_id), SIZE_MAX);
    observation_text_set(facts->instrument, sigproc_machine_name(header->machine_id), SIZE_MAX);
    if (!facts->telescope[0] && header->telescope_id > 0 && header->telescope_id <= INT32_MAX)
        facts->unnamed_telescope_id = (uint32_t)header->telescope_id;
}

/* The variance of some samples if they are signed, over that if they are not. The wrong reading
 * splits the noise between the two ends of the range. */
static Status compare_readings(double *ratio, const DataFile *file, Error *err)
{
    enum { N_BYTES = 1 << 14, RUN = 256 };
    const Sigproc *sigproc = file->state;
    SampleCoding coding = sigproc->coding;
    uint8_t bytes[N_BYTES];
    const uint64_t data_bytes = file->input.size - sigproc->header_bytes;
    const size_t n_bytes = (size_t)MIN(data_bytes, N_BYTES), count = n_bytes * 8 / coding.bits;
    TRY(input_file_read(&file->input, sigproc->header_bytes + (data_bytes - n_bytes) / 4 * 2, bytes,
                        n_bytes, err));
    double spread[2];
    for (int reading = 0; reading < 2; reading++) {
        coding.is_signed = reading;
        double sum = 0, squares = 0;
        for (size_t first = 0; first < count; first += RUN) {
            float values[RUN];
            const size_t n_now = MIN(RUN, count - first);
            samples_unpack(values, bytes, first, n_now, coding);
            for (size_t i = 0; i < n_now; i++) {
                sum += values[i];
                squares += (double)values[i] * values[i];
            }
        }
        spread[reading] = squares * (double)count - sum * sum;
    }
    *ratio = spread[0] > 0 ? spread[1] / spread[0] : 1;
    return STATUS_OK;
}

/* Programs disagree on what signed = 1 means, so the samples decide. With 2 or 4 bits the two
 * readings differ little, and with 1 bit not at all. */
static Status choose_sign(DataFile *file, double stated, Error *err)
{
    const double plainly_signed = 0.05, likely_signed = 0.7;
    SampleCoding *coding = &((Sigproc *)file->state)->coding;
    double ratio;
    TRY(compare_readings(&ratio, file, err));
    coding->is_signed = stated > 0 ? ratio <= (coding->bits < 8 ? likely_signed : 1)
                                   : stated < 0 && coding->bits > 1;
    if (stated == 0 && ratio < plainly_signed && file->products.count == 1)
        log_line(file->caller, LOG_WARN,
                 "%s: the samples are read as unsigned, but look signed; see --sample-sign",
                 file->input.path);
    return STATUS_OK;
}

static Status set_coding(DataFile *file, const SigprocHeader *header, SampleSign sign, Error *err)
{
    Sigproc *sigproc = file->state;
    if (!sample_bits_are_known(header->nbits))
        return refuse(file, err, "nbits is %g, not 1, 2, 4, 8, 16 or 32", header->nbits);
    if (header->nifs < 1 || header->nifs > MAX_IFS)
        return refuse(file, err, "nifs is %g, not 1 to %d", header->nifs, MAX_IFS);
    sigproc->header_bytes = header->n_bytes;
    file->products.count = (size_t)header->nifs;
    if (file->products.count == 2)
        file->products.stated = POLARISATIONS_PAIR;
    SampleCoding *coding = &sigproc->coding;
    coding->bits = (unsigned)header->nbits;
    coding->high_first = header->big_endian && coding->bits > 8;
    if (coding->bits == 32)
        return STATUS_OK;
    coding->is_signed = sign == SIGN_SIGNED;
    if (sign == SIGN_FROM_FILE)
        TRY(choose_sign(file, header->sign, err));
    file->products.unsigned_range = coding->is_signed ? 0 : exp2(coding->bits);
    return STATUS_OK;
}

static Status set_channels(DataFile *file, const SigprocHeader *header, Error *err)
{
    if (header->data_type == TYPE_SERIES || header->nchans == 1) {
        /* Some programs leave the filterbank's nchans and foff in a series. */
        file->facts.channel_width_mhz = fabs(header->foff);
        file->facts.bandwidth_mhz = fabs(header->foff) * fmax(header->nchans, 1);
        file->facts.dm = header->refdm;
        return data_file_set_channels(file, 1, header->fch1, 0, err);
    }
    TRY(data_file_set_channels(file, header->nchans, header->fch1, header->foff, err));
    file->facts.channel_dm = header->refdm;
    if (header->refdm != 0)
        detail_number(&file->details, "channel_dm", "DM within channels", header->refdm);
    if (!header->fchannel)
        return STATUS_OK;
    if (header->n_fchannels != file->facts.n_channels)
        return refuse(file, err, "nchans is %u, but the header lists %zu frequencies",
                      file->facts.n_channels, header->n_fchannels);
    memcpy(file->channel_mhz, header->fchannel, header->n_fchannels * sizeof(double));
    return STATUS_OK;
}

static Status adopt_header(DataFile *file, const SigprocHeader *header, SampleSign sign, Error *err)
{
    const double type = header->data_type;
    if (type != 0 && type != TYPE_FILTERBANK && type != TYPE_SERIES && type != TYPE_SUBBANDS)
        return refuse(file, err,
                      "data_type %g is no filterbank or time series; folded profiles and spectra "
                      "cannot be searched",
                      type);
    if (header->unknown_keywords[0])
        log_line(file->caller, LOG_WARN, "%s: passing over the unknown keywords %s",
                 file->input.path, header->unknown_keywords);
    TRY(set_coding(file, header, sign, err));
    TRY(set_channels(file, header, err));

    Observation *facts = &file->facts;
    observation_text_set(facts->source, header->source_name, SIZE_MAX);
    name_site(facts, header);
    facts->ra_deg = 15 * sexagesimal_unpack(header->src_raj);
    facts->dec_deg = sexagesimal_unpack(header->src_dej);
    facts->start = mjd_from_days(header->tstart);
    facts->barycentred = header->barycentric != 0;
    facts->sample_time_s = header->tsamp;
    if (header->nbeams > 1 && header->ibeam >= 0 && header->ibeam <= INT32_MAX)
        facts->beam = (int)header->ibeam;

    const Sigproc *sigproc = file->state;
    const size_t sample_bits = facts->n_channels * file->products.count * sigproc->coding.bits;
    data_file_count_samples(file, header->n_bytes, sample_bits);
    if (sigproc->coding.bits == 8 && !sigproc->coding.is_signed && file->products.count == 1)
        file->bytes_offset = header->n_bytes;
    file->scratch_bytes =
        facts->n_channels * sizeof(float) + data_file_chunk_samples(file) * sample_bits / 8 + 2;
    detail_number(&file->details, "bits", "Bits per value", header->nbits);
    if (header->nbits == 8 || sigproc->coding.is_signed)
        detail_flag(&file->details, "signed", "Signed", sigproc->coding.is_signed);
    detail_number(&file->details, "ifs", "IFs", header->nifs);
    if (header->telescope_id >= 0)
        detail_number(&file->details, "telescope_id", "Telescope number", header->telescope_id);
    detail_text(&file->details, "original_file", "Original file", header->rawdatafile);
    return STATUS_OK;
}

static Status open_sigproc(DataFile *file, const ReaderOptions *options, Error *err)
{
    file->state = allocate(1, sizeof(Sigproc), err);
    if (!file->state)
        return STATUS_NO_MEMORY;
    SigprocHeader header;
    Status status = sigproc_header_read(&header, &file->input, err);
    if (status == STATUS_OK)
        status = adopt_header(file, &header, options->sign, err);
    free(header.fchannel);
    return status;
}

static Status read_sigproc(DataFile *file, Chunk *chunk, Error *err)
{
    const Sigproc *sigproc = file->state;
    const SampleCoding coding = sigproc->coding;
    const size_t n_channels = file->facts.n_channels, stride = n_channels * file->products.count;
    float *second_if = chunk->scratch;
    uint8_t *bytes = (uint8_t *)(second_if + n_channels);

    /* With few channels and few bits, a sample can start within a byte. */
    const uint64_t first_bit = chunk->first * stride * coding.bits;
    const size_t skipped = first_bit % 8 / coding.bits;
    const size_t n_bytes = ((skipped + chunk->count * stride) * coding.bits + 7) / 8;
    TRY(data_file_read(file, chunk, sigproc->header_bytes + first_bit / 8, bytes, n_bytes, err));
    chunk->has_missing = coding.bits == 32;
    if (file->products.count == 1) {
        samples_unpack(chunk->spectra, bytes, skipped, chunk->count * n_channels, coding);
        return STATUS_OK;
    }
    for (size_t t = 0; t < chunk->count; t++) {
        float *spectrum = chunk->spectra + t * n_channels;
        const size_t first = skipped + t * stride + file->products.first_added * n_channels;
        samples_unpack(spectrum, bytes, first, n_channels, coding);
        if (file->products.n_added == 1)
            continue;
        samples_unpack(second_if, bytes, first + n_channels, n_channels, coding);
        for (size_t c = 0; c < n_channels; c++)
            spectrum[c] += second_if[c];
    }
    return STATUS_OK;
}

const FormatOps sigproc_format = {
    .format = FORMAT_SIGPROC,
    .reads_in_parallel = true,
    .recognise = sigproc_recognise,
    .open = open_sigproc,
    .read = read_sigproc,
};
