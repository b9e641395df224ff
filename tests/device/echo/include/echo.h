/* A small library with the generated one's interface, for testing the harness. Each output sample
 * depends on all earlier hops, so a hop that is lost or processed twice shows. */
#ifndef ECHO_H
#define ECHO_H

#include <stdint.h>

#define ECHO_HOP 160
#define ECHO_DELAY 0
#define ECHO_SAMPLE_RATE 16000
#define ECHO_DESIGN_HASH 0xfedcba9876543210ull

typedef struct {
    int16_t previous[ECHO_HOP];
    uint32_t hops;
} echo_state;

void echo_init(echo_state *state);
void echo_process(echo_state *state, const int16_t *air, const int16_t *bone, int16_t *out);

#ifdef ECHO_TRACE
void echo_trace(int signal, const void *data, int bytes);
#endif

#endif
