/* The cost of the library's process function, with the agent's own cost left out. */
#ifndef DSPGEN_FIRMWARE_MEASURE_H
#define DSPGEN_FIRMWARE_MEASURE_H

#include "library.h"

/* Calibrate the counter and paint the stack. Neither argument is changed. */
void measure_begin(LIBRARY_STATE *state, hop_audio *audio);

/* Process one hop. Returns the count from the function's first instruction through its return. */
uint32_t measure_hop(LIBRARY_STATE *state, hop_audio *audio);

/* The deepest that any hop since measure_begin wrote to the stack. */
uint32_t measure_stack_bytes(void);

int measure_stack_overflowed(void);

#endif
