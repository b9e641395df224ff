/* Start-up for a 32-bit RISC-V core. */
#include "board.h"

__attribute__((naked, section(".vectors"))) void reset(void)
{
    __asm__("la sp, link_stack_top\n tail cpu_boot");
}

__attribute__((naked)) uintptr_t cpu_stack_pointer(void)
{
    __asm__("mv a0, sp\n ret");
}
