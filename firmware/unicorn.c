/* The peripheral that dspgen/device/unicorn_emulator.py models. It moves whole buffers, as DMA would,
 * because each register access is a call into Python. */
#include "board.h"

#define BUFFER BOARD_REGISTER(0x40000000u)   /* write: where the next transfer is */
#define TRANSFER BOARD_REGISTER(0x40000004u) /* write: send this many bytes; read: receive, giving how many */
#define CAPACITY BOARD_REGISTER(0x40000008u) /* write: the most bytes to receive */
#define COUNTER BOARD_REGISTER(0x4000000cu)  /* write: start counting; read: stop, giving the count */

/* Keeps the compiler from moving buffer accesses across a transfer. */
#define BARRIER() __asm__ volatile("" ::: "memory")

board_facts board_setup(void)
{
    return (board_facts){BOARD_COUNTS_INSTRUCTIONS, BOARD_EMULATOR_BACKLOG};
}

size_t board_receive(uint8_t *bytes, size_t capacity)
{
    size_t size;
    BUFFER = (uintptr_t)bytes;
    CAPACITY = capacity;
    size = TRANSFER;
    BARRIER();
    return size;
}

void board_send(const uint8_t *bytes, size_t size)
{
    BARRIER();
    BUFFER = (uintptr_t)bytes;
    TRANSFER = size;
}

void board_count_start(void)
{
    COUNTER = 0;
}

uint32_t board_count_stop(void)
{
    return COUNTER;
}
