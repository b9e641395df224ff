/* Gives variables their initial values, on a core that starts from flash. */
#include "board.h"

extern uint32_t link_data_image[], link_data_start[], link_data_end[];
extern uint32_t link_bss_start[], link_bss_end[];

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
