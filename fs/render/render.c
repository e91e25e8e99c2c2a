#include "fs/render/render.h"

enum {
    SPILL_BYTES = 512 * 1024
};

int render_flush(struct render *render)
{
    if (!render->spill || render->out->len < SPILL_BYTES)
        return 0;
    const int r = render->spill(render->spill_data, render->out->str, render->out->len);
    g_string_truncate(render->out, 0);
    return r;
}
