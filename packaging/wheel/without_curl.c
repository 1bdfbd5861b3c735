/* Takes the place of libcurl, and of the thirty libraries that it brings, beside the wheel's
 * CFITSIO. That uses it only for URLs, and we open only files on disk. These are all the functions
 * it imports. */
#include <stddef.h>

// NOLINTBEGIN(misc-unused-parameters)
enum { CURLE_OK = 0, CURLE_UNSUPPORTED_PROTOCOL = 1 };

int curl_global_init(long flags)
{
    return CURLE_OK;
}

void curl_global_cleanup(void)
{
}

void *curl_easy_init(void)
{
    return NULL;
}

int curl_easy_setopt(void *transfer, int option, ...)
{
    return CURLE_UNSUPPORTED_PROTOCOL;
}

int curl_easy_perform(void *transfer)
{
    return CURLE_UNSUPPORTED_PROTOCOL;
}

void curl_easy_cleanup(void *transfer)
{
}
// NOLINTEND(misc-unused-parameters)
