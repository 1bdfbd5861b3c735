#include "telescope/sigproc/header.h"

#include "telescope/equipment.h"

#include <assert.h>
#include <string.h>

enum { LONGEST_STRING = 79 };

static void put_bytes(SigprocHeaderBytes *header, const void *data, size_t size)
{
    assert(header->size + size <= sizeof header->bytes);
    memcpy(header->bytes + header->size, data, size);
    header->size += size;
}

static void put_string(SigprocHeaderBytes *header, const char *text)
{
    const uint32_t length = (uint32_t)strnlen(text, LONGEST_STRING);
    put_bytes(header, &length, sizeof length);
    /* Readers in Python fail on bytes that are not text. */
    for (size_t i = 0; i < length; i++)
        put_bytes(header, text[i] >= ' ' && text[i] <= '~' ? &text[i] : "_", 1);
}

static void put_integer(SigprocHeaderBytes *header, const char *keyword, uint32_t value)
{
    put_string(header, keyword);
    put_bytes(header, &value, sizeof value);
}

static void put_real(SigprocHeaderBytes *header, const char *keyword, double value)
{
    put_string(header, keyword);
    put_bytes(header, &value, sizeof value);
}

static void put_opening(SigprocHeaderBytes *header, const Observation *observation,
                        uint32_t data_type, uint32_t bits)
{
    header->size = 0;
    put_string(header, "HEADER_START");
    put_string(header, "source_name");
    put_string(header, observation->source[0] ? observation->source : "unknown");
    put_integer(header, "telescope_id", sigproc_telescope_id(observation));
    put_integer(header, "machine_id", sigproc_machine_id(observation));
    put_integer(header, "data_type", data_type);
    put_integer(header, "barycentric", observation->barycentred);
    put_real(header, "src_raj", sexagesimal_pack(observation->ra_deg / 15));
    put_real(header, "src_dej", sexagesimal_pack(observation->dec_deg));
    put_real(header, "tstart", mjd_to_days(observation->start));
    put_real(header, "tsamp", observation->sample_time_s);
    put_integer(header, "nbits", bits);
    put_integer(header, "nifs", 1);
    put_real(header, "fch1", observation->channel_mhz[0]);
}

void sigproc_series_header(SigprocHeaderBytes *header, const Observation *origin, double dm)
{
    put_opening(header, origin, TYPE_SERIES, 32);
    put_real(header, "foff", -origin->bandwidth_mhz);
    put_integer(header, "nchans", 1);
    put_real(header, "refdm", dm);
    put_string(header, "HEADER_END");
}

void sigproc_filterbank_header(SigprocHeaderBytes *header, const Observation *observation,
                               unsigned bits)
{
    put_opening(header, observation, TYPE_FILTERBANK, bits);
    put_real(header, "foff", -observation->channel_width_mhz);
    put_integer(header, "nchans", observation->n_channels);
    put_string(header, "HEADER_END");
}
