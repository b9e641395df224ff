/* Follows a board's script, which defines the regions FLASH and RAM, and STACK_SIZE. */
ENTRY(reset)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(4);
    } > FLASH

    /* Lowest in RAM, so that an overflow faults instead of corrupting the state. */
    .stack (NOLOAD) : ALIGN(8) {
        link_stack_limit = .;
        . += STACK_SIZE;
        link_stack_top = .;
    } > RAM

    .bss (NOLOAD) : ALIGN(4) {
        link_bss_start = .;
        *(.bss .bss.* .sbss .sbss.* COMMON)
        . = ALIGN(4);
        link_bss_end = .;
    } > RAM

    .data : ALIGN(4) {
        link_data_start = .;
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(4);
        link_data_end = .;
    } > RAM AT > FLASH
    link_data_image = LOADADDR(.data);

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
