/* The cycle counter of a Cortex-M3 or later. */
#ifndef DSPGEN_FIRMWARE_DWT_H
#define DSPGEN_FIRMWARE_DWT_H

#include "board.h"

#define DEMCR BOARD_REGISTER(0xe000edfcu)
#define DWT_CTRL BOARD_REGISTER(0xe0001000u)
#define DWT_CYCCNT BOARD_REGISTER(0xe0001004u)
#define DEMCR_TRCENA (1u << 24)
#define DWT_CTRL_CYCCNTENA 1u

/* A debugger turns the counter off when it detaches, so call this before each window. */
static inline void dwt_enable(void)
{
    DEMCR |= DEMCR_TRCENA;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;
}

#endif
