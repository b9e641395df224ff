/* Start-up for any Cortex-M: the vector table, memory set-up and faults. */
#include "board.h"

/* Loads the stack pointer afresh, since after a fault it may point anywhere. */
#define ENTER(function) __asm__("ldr r0, =link_stack_top\n mov sp, r0\n bl " #function "\n .ltorg")

extern uint32_t link_data_image[], link_data_start[], link_data_end[];
extern uint32_t link_bss_start[], link_bss_end[], link_stack_top[];

void cpu_boot(void)
{
    const uint32_t *image = link_data_image;
    for (uint32_t *word = link_data_start; word != link_data_end; word++) {
        *word = *image++;
    }
    for (uint32_t *word = link_bss_start; word != link_bss_end; word++) {
        *word = 0;
    }
    agent_run();
}

__attribute__((naked)) void reset(void)
{
    ENTER(cpu_boot);
}

static __attribute__((naked)) void fault(void)
{
    ENTER(agent_report_fault);
}

__attribute__((naked)) uintptr_t cpu_stack_pointer(void)
{
    __asm__("mov r0, sp\n bx lr");
}

/* The other faults are disabled at reset, so they escalate to HardFault. */
static const struct {
    uint32_t *stack_top;
    void (*reset)(void);
    void (*nmi)(void);
    void (*hard_fault)(void);
} vectors __attribute__((used, section(".vectors"))) = {link_stack_top, reset, fault, fault};
