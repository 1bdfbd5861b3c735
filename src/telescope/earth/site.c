#include "telescope/earth/site.h"

#include "base/parse.h"

#include <ctype.h>
#include <erfa.h>
#include <erfam.h>
#include <math.h>
#include <string.h>

/* A name this long also stands for all that begin with it, such as "ARECIBO 305m". */
enum { SHORTEST_PREFIX = 5 };
static const double LEAST_RADIUS_M = 6.3e6, GREATEST_RADIUS_M = 6.4e6;

/* The positions are those that PINT and TEMPO2 use, to the metre. The first match counts. */
static const struct {
    Site site;
    const char *other_names[4];
} SITES[] = {
    {{"algonquin", {918092, -4346130, 4562013}, 46}, {"aro"}},
    {{"arecibo", {2390487, -5564731, 1994721}, 220}, {"ao"}},
    {{"ata", {-2524263, -4123530, 4147966}, 6.1}, {"hcro", "allen"}},
    {{"chime", {-2059166, -3621303, 4814304}, 80}, {0}},
    {{"de601", {4034102, 487012, 4900230}, 56}, {0}},
    {{"de602", {4152568, 828789, 4754362}, 56}, {0}},
    {{"de603", {3940296, 816723, 4932394}, 56}, {0}},
    {{"de604", {3796380, 877614, 5032712}, 56}, {0}},
    {{"de605", {4005681, 450968, 4926458}, 56}, {0}},
    {{"de609", {3727218, 655109, 5117003}, 56}, {0}},
    {{"drao", {-2058898, -3621371, 4814354}, 26}, {0}},
    {{"dss_43", {-4460893, 2682359, -3674756}, 70}, {"tid43", "tidbinbilla"}},
    {{"effelsberg", {4033947, 486991, 4900431}, 100}, {"eff"}},
    {{"fast", {-1668557, 5506838, 2744934}, 300}, {0}},
    {{"fr606", {4324017, 165545, 4670271}, 56}, {0}},
    {{"gb140", {882873, -4924553, 3944155}, 43}, {"gb43m", "nrao140"}},
    {{"gb_20m_xyz", {883773, -4924386, 3944042}, 20}, {"gb20m", "nrao20"}},
    {{"gbt", {882589, -4924872, 3943729}, 100}, {"gb", "greenbank", "nraogbt"}},
    {{"gmrt", {1657059, 5797913, 2073027}, 45}, {"ugmrt"}},
    {{"goldstone", {-2353621, -4641342, 3677052}, 70}, {"dss14"}},
    {{"hartebeesthoek", {5085443, 2668263, -2768697}, 26}, {"hart", "hartrao"}},
    {{"hobart", {-3950078, 2522377, -4311668}, 26}, {0}},
    {{"iar1", {2765357, -4449629, -3625726}, 30}, {0}},
    {{"iar2", {2765322, -4449570, -3625825}, 30}, {0}},
    {{"jodrell", {3822626, -154105, 5086486}, 76}, {"jb", "jbo", "lovell"}},
    {{"kat-7", {5109943, 2003651, -3239908}, 12}, {"k7"}},
    {{"lofar", {3826577, 461023, 5064893}, 31}, {0}},
    {{"lwa1", {-1602197, -5042313, 3553972}, 100}, {"lwa"}},
    {{"lwa_sv", {-1531156, -5045324, 3579584}, 100}, {0}},
    {{"meerkat", {5109360, 2006853, -3238948}, 13.5}, {"mk"}},
    {{"most", {-4483312, 2648816, -3671909}, 0}, {"mo", "molonglo", "utmost"}},
    {{"mwa", {-2559454, 5095372, -2849057}, 0}, {0}},
    {{"nancay", {4324166, 165927, 4670133}, 40}, {"ncy", "nrt"}},
    {{"nanshan", {228311, 4631923, 4367064}, 26}, {"urumqi"}},
    {{"narrabri", {-4752330, 2790506, -3200484}, 22}, {"atca"}},
    {{"nenufar", {4323980, 165609, 4670303}, 0}, {0}},
    {{"northern_cross", {4461243, 919560, 4449633}, 0}, {0}},
    {{"ort", {1442713, 6087045, 1251052}, 0}, {"ooty"}},
    {{"parkes", {-4554232, 2816759, -3454036}, 64}, {"pks", "murriyang"}},
    {{"pico_veleta", {5088964, -301690, 3825017}, 30}, {0}},
    {{"se607", {3370272, 712126, 5349991}, 56}, {0}},
    {{"shao", {-2826712, 4679232, 3274666}, 65}, {"tianma", "tmrt"}},
    {{"srt", {4865183, 791923, 4035137}, 64}, {"sardinia"}},
    {{"uk608", {4008462, -100377, 4943717}, 56}, {0}},
    {{"utr-2", {3307865, 2487351, 4836940}, 0}, {0}},
    {{"vla", {-1601192, -5041981, 3554871}, 25}, {"jvla", "evla"}},
    {{"warkworth_30m", {-5115426, 477880, -3767043}, 30}, {"wark30m"}},
    {{"wsrt", {3828446, 445224, 5064922}, 25}, {"westerbork"}},
};

static const char *skip_marks(const char *text)
{
    while (*text && !isalnum((unsigned char)*text))
        text++;
    return text;
}

/* Only letters and digits count, in either case. */
static bool is_called(const char *telescope, const char *name)
{
    size_t length = 0;
    for (; name && *(name = skip_marks(name)); name++, telescope++, length++)
        if (tolower((unsigned char)*(telescope = skip_marks(telescope))) != *name)
            return false;
    return length >= SHORTEST_PREFIX || (length > 0 && !*skip_marks(telescope));
}

static bool take_coordinates(Site *site, const double values[3])
{
    *site = (Site){.itrf_m = {values[0], values[1], values[2]}};
    if (fabs(values[0]) <= 90 && fabs(values[1]) <= 360 && fabs(values[2]) < 1e4)
        eraGd2gc(ERFA_WGS84, values[1] * ERFA_DD2R, values[0] * ERFA_DD2R, values[2], site->itrf_m);
    const double radius_m = eraPm(site->itrf_m);
    return radius_m > LEAST_RADIUS_M && radius_m < GREATEST_RADIUS_M;
}

bool site_find(Site *site, const char *telescope)
{
    double values[3];
    const char *end = parse_colon_list(values, COUNT_OF(values), telescope);
    if (end)
        return !*end && take_coordinates(site, values);
    for (size_t i = 0; i < COUNT_OF(SITES); i++) {
        bool matches = is_called(telescope, SITES[i].site.name);
        for (size_t k = 0; k < COUNT_OF(SITES[i].other_names); k++)
            matches |= is_called(telescope, SITES[i].other_names[k]);
        if (matches) {
            *site = SITES[i].site;
            return true;
        }
    }
    return false;
}
