#include "echo.h"

static const int16_t gains[4] = {3, -5, 7, 11};

void echo_init(echo_state *state)
{
    *state = (echo_state){.hops = 0};
}

static __attribute__((noinline)) int16_t mix(int32_t air, int32_t bone, int32_t previous, uint32_t phase)
{
    const int32_t louder = air > bone ? air * gains[phase % 4u] : bone;
    return (int16_t)(uint16_t)(louder + previous);
}

void echo_process(echo_state *state, const int16_t *air, const int16_t *bone, int16_t *out)
{
    echo_state next;
    next.hops = state->hops + 1u;
    for (uint32_t i = 0; i < ECHO_HOP; i++) {
        out[i] = next.previous[i] = mix(air[i], bone[i], state->previous[i], state->hops + i);
    }
    *state = next;
#ifdef ECHO_TRACE
    echo_trace(3, air, 2 * ECHO_HOP);
    echo_trace(0, out, 0);
    echo_trace(3, bone, 2 * ECHO_HOP);
    echo_trace(31, out, 2 * ECHO_HOP);
#endif
}
