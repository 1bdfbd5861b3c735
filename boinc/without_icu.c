/* Takes the place of ICU, 33 MB, beside the libxml2 that volunteers download. libxml2 asks ICU only
 * for encodings that neither it nor iconv knows, and we write UTF-8. These are all the functions it
 * imports, and they answer as ICU does for an unknown encoding. */
#include <unicode/ucnv.h>

UConverter *ucnv_open(const char *name, UErrorCode *error)
{
    *error = U_FILE_ACCESS_ERROR;
    return NULL;
}

/* The rest need a converter, so nothing reaches them. */

void ucnv_close(UConverter *converter)
{
}

void ucnv_convertEx(UConverter *to, UConverter *from, char **target, const char *target_end,
                    const char **source, const char *source_end, UChar *pivot, UChar **pivot_source,
                    UChar **pivot_target, const UChar *pivot_end, UBool reset, UBool flush,
                    UErrorCode *error)
{
    *error = U_ILLEGAL_ARGUMENT_ERROR;
}

void ucnv_setToUCallBack(UConverter *converter, UConverterToUCallback action, const void *context,
                         UConverterToUCallback *old_action, const void **old_context,
                         UErrorCode *error)
{
    *error = U_ILLEGAL_ARGUMENT_ERROR;
}

void ucnv_setFromUCallBack(UConverter *converter, UConverterFromUCallback action,
                           const void *context, UConverterFromUCallback *old_action,
                           const void **old_context, UErrorCode *error)
{
    *error = U_ILLEGAL_ARGUMENT_ERROR;
}

void UCNV_TO_U_CALLBACK_STOP(const void *context, UConverterToUnicodeArgs *arguments,
                             const char *units, int32_t length, UConverterCallbackReason reason,
                             UErrorCode *error)
{
}

void UCNV_FROM_U_CALLBACK_STOP(const void *context, UConverterFromUnicodeArgs *arguments,
                               const UChar *units, int32_t length, UChar32 code_point,
                               UConverterCallbackReason reason, UErrorCode *error)
{
}
