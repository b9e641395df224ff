/* Runs a generated library on the host, so that `dspgen bench` times no Python between hops. */
#include "dspgen.h"

/* The rest is hidden, so that it is optimised as in a static link. */
__attribute__((visibility("default")))
void host_loop(const int16_t *air, const int16_t *bone, int16_t *out, long samples)
{
    dspgen_state state;

    dspgen_init(&state);
    for (long first = 0; first + DSPGEN_HOP <= samples; first += DSPGEN_HOP) {
        dspgen_process(&state, air + first, bone + first, out + first);
    }
}
