#include "telescope/equipment.h"

#include "telescope/earth/site.h"

#include <string.h>
#include <strings.h>

typedef struct {
    uint32_t id;
    const char *name;
} Numbered;

static const Numbered telescopes[] = {
    {1, "Arecibo"}, {2, "Ooty"},       {3, "Nancay"}, {4, "Parkes"},   {5, "Jodrell"}, {6, "GBT"},
    {7, "GMRT"},    {8, "Effelsberg"}, {9, "ATA"},    {10, "SRT"},     {11, "LOFAR"},  {12, "VLA"},
    {20, "CHIME"},  {21, "FAST"},      {30, "MWA"},   {64, "MeerKAT"}, {65, "KAT-7"},
};

static const Numbered machines[] = {
    {1, "PSPM"},     {2, "WAPP"},      {3, "AOFTM"},     {4, "BPP"},   {5, "OOTY"},
    {6, "SCAMP"},    {7, "SPIGOT"},    {11, "BG/P"},     {12, "PDEV"}, {20, "CHIME+PSR"},
    {30, "MWA-VCS"}, {31, "MWAX-VCS"}, {32, "MWAX-RTB"}, {64, "KAT"},  {65, "KAT-DC2"},
};

/* Those that PRESTO spells otherwise, or that have no number. */
static const char *const presto_spellings[] = {"K7", "WSRT", "LWA", "GB43m"};

static const char *name_of(const Numbered *list, size_t count, double id)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].id == id)
            return list[i].name;
    return "";
}

const char *sigproc_telescope_name(double id)
{
    return id == 0 ? "Fake" : name_of(telescopes, COUNT_OF(telescopes), id);
}

const char *sigproc_machine_name(double id)
{
    return name_of(machines, COUNT_OF(machines), id);
}

static bool is_same_telescope(const char *one, const char *other)
{
    Site a, b;
    return site_find(&a, one) && site_find(&b, other) && a.name == b.name;
}

static const Numbered *find_telescope(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(telescopes); i++)
        if (is_same_telescope(name, telescopes[i].name))
            return &telescopes[i];
    return NULL;
}

uint32_t sigproc_telescope_id(const Observation *observation)
{
    const Numbered *known = find_telescope(observation->telescope);
    return known ? known->id : observation->unnamed_telescope_id;
}

uint32_t sigproc_machine_id(const Observation *observation)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (strcasecmp(observation->instrument, machines[i].name) == 0)
            return machines[i].id;
    return 0;
}

const char *presto_telescope_name(const Observation *observation)
{
    for (size_t i = 0; i < COUNT_OF(presto_spellings); i++)
        if (is_same_telescope(observation->telescope, presto_spellings[i]))
            return presto_spellings[i];
    const Numbered *known = find_telescope(observation->telescope);
    if (known)
        return known->name;
    /* Under this name PRESTO expects an .inf of fewer lines. */
    return strcmp(observation->telescope, PRESTO_ARTIFICIAL) == 0 ? "Fake" : observation->telescope;
}
