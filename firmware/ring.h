/* Received bytes, which DMA writes round and round a buffer. No interrupt disturbs a measurement. */
#ifndef DSPGEN_FIRMWARE_RING_H
#define DSPGEN_FIRMWARE_RING_H

#include <stddef.h>
#include <stdint.h>

#define RING_SIZE 4096u /* a power of two, so that a count of bytes may wrap */

typedef struct {
    volatile uint8_t bytes[RING_SIZE];
    uint32_t taken;
} receive_ring;

/* Copy out what has arrived. `written` counts the bytes that DMA has stored, modulo RING_SIZE. */
static inline size_t ring_take(receive_ring *ring, uint32_t written, uint8_t *bytes, size_t capacity)
{
    size_t size = 0;
    while (size < capacity && (written - ring->taken) % RING_SIZE != 0) {
        bytes[size++] = ring->bytes[ring->taken++ % RING_SIZE];
    }
    return size;
}

#endif
