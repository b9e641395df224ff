/* What the agent needs from a board and its start-up code. */
#ifndef DSPGEN_FIRMWARE_BOARD_H
#define DSPGEN_FIRMWARE_BOARD_H

#include <stddef.h>
#include <stdint.h>

#define BOARD_REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))

typedef enum { BOARD_COUNTS_NOTHING, BOARD_COUNTS_INSTRUCTIONS, BOARD_COUNTS_CYCLES } board_counts;

/* Set up clocks, the serial line and the counter. Returns what the counter counts. */
board_counts board_setup(void);

/* Store up to `capacity` received bytes and return how many. May wait, and may return 0. */
size_t board_receive(uint8_t *bytes, size_t capacity);

/* Send all `size` bytes. */
void board_send(const uint8_t *bytes, size_t size);

/* Open and close a timed window. Their own cost must be constant: the agent subtracts it. */
void board_count_start(void);
uint32_t board_count_stop(void);

/* The start-up code supplies this: the caller's stack pointer. */
uintptr_t cpu_stack_pointer(void);

/* The start-up code calls these, after reset and after a processor fault. Neither returns. */
void agent_run(void);
void agent_report_fault(void);

#endif
