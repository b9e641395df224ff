/* A board on the host, for running the agent under sanitizers. The line is standard input and output. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"

#define STACK_WORDS 16

volatile uint32_t link_stack_limit[STACK_WORDS]; /* painted and read, though nothing runs on it */

uintptr_t cpu_stack_pointer(void)
{
    return (uintptr_t)(link_stack_limit + STACK_WORDS);
}

board_facts board_setup(void)
{
    return (board_facts){BOARD_COUNTS_NOTHING, 0};
}

size_t board_receive(uint8_t *bytes, size_t capacity)
{
    const size_t size = fread(bytes, 1, capacity, stdin);
    if (size == 0) {
        exit(EXIT_SUCCESS);
    }
    return size;
}

void board_send(const uint8_t *bytes, size_t size)
{
    fwrite(bytes, 1, size, stdout);
}

void board_count_start(void)
{
}

uint32_t board_count_stop(void)
{
    return 0;
}

int main(void)
{
    agent_run();
}
