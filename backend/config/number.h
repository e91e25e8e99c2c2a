/* Numbers as people write them: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 and 1'234.5. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum decimal_mark {
    MARK_UNKNOWN,
    MARK_POINT,
    MARK_COMMA
};

bool is_number(const char *text);

/* The mark that this spelling proves: none for "12" or "1,234". */
enum decimal_mark number_mark(const char *text);

/*
 * "1,234" has two readings. The one that is within the bounds wins, else `mark` decides; without
 * one it is an error.
 */
int number_parse(const char *text, enum decimal_mark mark, double min, double max,
                 double *ret_number, GError **error);
