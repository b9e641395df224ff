/* Arm MPS3 with the AN547 image, as QEMU models it. The line is semihosting's console, which moves
 * whole buffers where the UART would move single bytes. */
#include "board.h"

#define SYSTEM_COUNTER_ENABLE BOARD_REGISTER(0x58100000u)
#define SYSTEM_COUNTER BOARD_REGISTER(0x58100008u) /* 32 MHz */

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6 };
enum { OPEN_TO_READ = 0, OPEN_TO_WRITE = 4 };

static uintptr_t input, output;
static uint32_t ticks_at_start;

static uintptr_t semihost(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[3] = {first, second, third};
    register uintptr_t r0 __asm__("r0") = operation;
    register const uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

board_facts board_setup(void)
{
    static const char console[] = ":tt";
    input = semihost(SYS_OPEN, (uintptr_t)console, OPEN_TO_READ, sizeof console - 1);
    output = semihost(SYS_OPEN, (uintptr_t)console, OPEN_TO_WRITE, sizeof console - 1);
    SYSTEM_COUNTER_ENABLE = 1;
    return (board_facts){BOARD_COUNTS_INSTRUCTIONS, BOARD_EMULATOR_BACKLOG};
}

/* Reads and writes return how many bytes they did not move. */
size_t board_receive(uint8_t *bytes, size_t capacity)
{
    return capacity - semihost(SYS_READ, input, (uintptr_t)bytes, capacity);
}

void board_send(const uint8_t *bytes, size_t size)
{
    for (size_t left = size; left > 0;) {
        left = semihost(SYS_WRITE, output, (uintptr_t)(bytes + size - left), left);
    }
}

void board_count_start(void)
{
    ticks_at_start = SYSTEM_COUNTER;
}

/* Under -icount shift=7 an instruction lasts 128 ns, or 512/125 ticks, so rounding gives the exact count. */
uint32_t board_count_stop(void)
{
    const uint64_t ticks = SYSTEM_COUNTER - ticks_at_start;
    return (uint32_t)((ticks * 125u + 256u) / 512u);
}
