/* An STM32F405 or F446 at 168 MHz, with the USART on port A that the board's wiring.h names.
 * Not run on silicon.
 *
 * The same image runs in QEMU's netduinoplus2, which has no PLL, DMA or cycle counter. Each is tried,
 * and done without if it does not respond. */
#include "board.h"
#include "dwt.h"
#include "ring.h"
#include "wiring.h"

#define RCC_CR BOARD_REGISTER(0x40023800u)
#define RCC_PLLCFGR BOARD_REGISTER(0x40023804u)
#define RCC_CFGR BOARD_REGISTER(0x40023808u)
#define RCC_AHB1ENR BOARD_REGISTER(0x40023830u)
#define FLASH_ACR BOARD_REGISTER(0x40023c00u)
#define GPIOA_MODER BOARD_REGISTER(0x40020000u)
#define GPIOA_PUPDR BOARD_REGISTER(0x4002000cu)
#define GPIOA_AFRL BOARD_REGISTER(0x40020020u)
#define TIM2_CNT BOARD_REGISTER(0x40000024u)
#define NVIC_ENABLE_32_TO_63 BOARD_REGISTER(0xe000e104u)
#define NVIC_CLEAR_PENDING_32_TO_63 BOARD_REGISTER(0xe000e284u)

#define USART_SR (&USART_FIRST_REGISTER)[0]
#define USART_DR (&USART_FIRST_REGISTER)[1]
#define USART_BRR (&USART_FIRST_REGISTER)[2]
#define USART_CR1 (&USART_FIRST_REGISTER)[3]
#define USART_CR3 (&USART_FIRST_REGISTER)[5]
#define STREAM_CR (&STREAM_FIRST_REGISTER)[0]
#define STREAM_NDTR (&STREAM_FIRST_REGISTER)[1]
#define STREAM_PAR (&STREAM_FIRST_REGISTER)[2]
#define STREAM_M0AR (&STREAM_FIRST_REGISTER)[3]

enum { CR_PLLON = 1 << 24, CR_PLLRDY = 1 << 25, AHB1ENR_GPIOAEN = 1 };
enum { CFGR_SW_PLL = 2, CFGR_SWS_PLL = 2 << 2, CFGR_PPRE1_BY_4 = 5 << 10, CFGR_PPRE2_BY_2 = 4 << 13 };
enum { ACR_5_WAIT_STATES = 5, ACR_PRFTEN = 1 << 8, ACR_ICEN = 1 << 9, ACR_DCEN = 1 << 10 };
enum { MODE_ALTERNATE = 2, PULL_UP = 1, FUNCTION_USART = 7 };
enum { SR_RXNE = 1 << 5, SR_TXE = 1 << 7, CR3_DMAR = 1 << 6 };
enum { CR1_RE = 1 << 2, CR1_TE = 1 << 3, CR1_RXNEIE = 1 << 5, CR1_UE = 1 << 13 };
enum { STREAM_EN = 1, STREAM_CIRC = 1 << 8, STREAM_MINC = 1 << 10, STREAM_CHSEL_SHIFT = 25 };

/* The internal oscillator needs no particular crystal: 16 MHz / 8 (M) * 168 (N) / 2 (P), and Q = 7. */
#define HSI_HZ 16000000u
#define PLL_HZ 168000000u
#define PLLCFGR_FIELDS 0x0f437fffu
#define PLLCFGR_168_MHZ (8u | 168u << 6 | 7u << 24)
#define APB1_DIVIDER 4u
#define APB2_DIVIDER 2u
#define READY_POLLS 20000u /* several milliseconds */

#define USART_INTERRUPT_BIT (1u << (USART_INTERRUPT - 32u))
#define QEMU_TICKS_PER_INSTRUCTION 128u /* its timers run at 1 GHz, under -icount shift=7 */

static receive_ring ring;
static int has_dma;
static const volatile uint32_t *counter;
static uint32_t ticks_per_count, ticks_at_start;

static int becomes_set(const volatile uint32_t *status, uint32_t bit)
{
    for (uint32_t poll = 0; poll < READY_POLLS && !(*status & bit); poll++) {
    }
    return (*status & bit) != 0;
}

/* Returns the frequency of the USART's bus. */
static uint32_t start_clocks(void)
{
    RCC_PLLCFGR = (RCC_PLLCFGR & ~PLLCFGR_FIELDS) | PLLCFGR_168_MHZ;
    RCC_CR |= CR_PLLON;
    if (!becomes_set(&RCC_CR, CR_PLLRDY)) {
        return HSI_HZ;
    }
    FLASH_ACR = ACR_5_WAIT_STATES | ACR_PRFTEN | ACR_ICEN | ACR_DCEN;
    (void)FLASH_ACR; /* the wait states must hold before the clock rises */
    RCC_CFGR = CFGR_PPRE1_BY_4 | CFGR_PPRE2_BY_2;
    RCC_CFGR |= CFGR_SW_PLL;
    return (becomes_set(&RCC_CFGR, CFGR_SWS_PLL) ? PLL_HZ : HSI_HZ) / USART_BUS_DIVIDER;
}

static void give_pin_to_usart(uint32_t pin)
{
    (&GPIOA_AFRL)[pin / 8u] |= (uint32_t)FUNCTION_USART << (4u * (pin % 8u));
    GPIOA_PUPDR |= (uint32_t)PULL_UP << (2u * pin);
    GPIOA_MODER |= (uint32_t)MODE_ALTERNATE << (2u * pin);
}

static void start_usart(uint32_t bus_hz)
{
    RCC_AHB1ENR |= AHB1ENR_GPIOAEN | DMA_BUS_ENABLE_BIT;
    USART_BUS_ENABLE |= USART_BUS_ENABLE_BIT;
    (void)USART_BUS_ENABLE; /* a peripheral wakes a few cycles after its clock */
    give_pin_to_usart(TX_PIN);
    give_pin_to_usart(RX_PIN);

    STREAM_PAR = (uintptr_t)&USART_DR;
    STREAM_M0AR = (uintptr_t)ring.bytes;
    STREAM_NDTR = RING_SIZE;
    STREAM_CR = STREAM_CHANNEL << STREAM_CHSEL_SHIFT | STREAM_MINC | STREAM_CIRC;
    STREAM_CR |= STREAM_EN;
    has_dma = becomes_set(&STREAM_CR, STREAM_EN);

    USART_BRR = (bus_hz + BOARD_BAUD / 2u) / BOARD_BAUD;
    if (has_dma) {
        USART_CR3 = CR3_DMAR;
        USART_CR1 = CR1_UE | CR1_TE | CR1_RE;
    } else {
        __asm__ volatile("cpsid i"); /* the interrupt only ends a WFI; it is never taken */
        NVIC_ENABLE_32_TO_63 = USART_INTERRUPT_BIT;
        USART_CR1 = CR1_UE | CR1_TE | CR1_RE | CR1_RXNEIE;
    }
}

/* Ticks of the counter over a few instructions. */
static uint32_t ticks_in_a_moment(void)
{
    const uint32_t before = *counter;
    __asm__ volatile("dsb\n isb");
    return *counter - before;
}

static board_counts start_counter(void)
{
    uint32_t ticks;
    dwt_enable();
    counter = &DWT_CYCCNT;
    ticks_per_count = 1;
    if (ticks_in_a_moment() > 0) {
        return BOARD_COUNTS_CYCLES;
    }
    counter = &TIM2_CNT;
    ticks_per_count = QEMU_TICKS_PER_INSTRUCTION;
    ticks = ticks_in_a_moment();
    return ticks > 0 && ticks % ticks_per_count == 0 ? BOARD_COUNTS_INSTRUCTIONS : BOARD_COUNTS_NOTHING;
}

board_facts board_setup(void)
{
    start_usart(start_clocks());
    return (board_facts){start_counter(), has_dma ? RING_SIZE - 1u : 0u};
}

size_t board_receive(uint8_t *bytes, size_t capacity)
{
    if (has_dma) {
        return ring_take(&ring, RING_SIZE - STREAM_NDTR, bytes, capacity);
    }
    while (!(USART_SR & SR_RXNE)) {
        __asm__ volatile("wfi");
        NVIC_CLEAR_PENDING_32_TO_63 = USART_INTERRUPT_BIT;
    }
    bytes[0] = (uint8_t)USART_DR;
    return 1;
}

void board_send(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        while (!(USART_SR & SR_TXE)) {
        }
        USART_DR = bytes[i];
    }
}

void board_count_start(void)
{
    dwt_enable();
    ticks_at_start = *counter;
}

uint32_t board_count_stop(void)
{
    return (*counter - ticks_at_start) / ticks_per_count;
}
