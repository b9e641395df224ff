/* Start-up for any Cortex-M: the vector table and faults. */
#include "board.h"

/* Loads the stack pointer afresh, since after a fault it may point anywhere. */
#define ENTER(function) __asm__("ldr r0, =link_stack_top\n mov sp, r0\n bl " #function "\n .ltorg")

#define CPACR BOARD_REGISTER(0xe000ed88u)
#define CPACR_FULL_ACCESS_CP10_CP11 (0xfu << 20)

extern uint32_t link_stack_top[];

void cpu_start(void)
{
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    CPACR |= CPACR_FULL_ACCESS_CP10_CP11; /* Helium and floating point are off at reset */
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    cpu_boot();
}

__attribute__((naked)) void reset(void)
{
    ENTER(cpu_start);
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
