/* Start-up for Hexagon under Linux, whose loader has set up the variables. The stack is the image's own,
 * so that it can be measured. */
#include "board.h"

__attribute__((naked)) void reset(void)
{
    __asm__("r29 = ##link_stack_top\n jump agent_run");
}

__attribute__((naked)) uintptr_t cpu_stack_pointer(void)
{
    __asm__("r0 = r29\n jumpr r31");
}
