/* Frames on the line: a zero, COBS(message, CRC-32 of the message), a zero. */
#ifndef DSPGEN_FIRMWARE_FRAME_H
#define DSPGEN_FIRMWARE_FRAME_H

#include <stddef.h>
#include <stdint.h>

#define FRAME_CRC_SIZE 4u

/* The most bytes that a message of `size` bytes takes on the line. */
#define FRAME_LINE_SIZE(size) ((size) + FRAME_CRC_SIZE + ((size) + FRAME_CRC_SIZE) / 254u + 3u)

typedef enum { FRAME_PENDING, FRAME_COMPLETE, FRAME_DAMAGED } frame_status;

/* Set `message` and `capacity`, which must include FRAME_CRC_SIZE, and zero the rest. */
typedef struct {
    uint8_t *message;
    size_t capacity;
    size_t size;        /* of the last complete message; its CRC follows it */
    size_t filled;
    uint8_t code;       /* of the current COBS block, or 0 between frames */
    uint8_t block_left;
    uint8_t overflowed;
} frame_reader;

/* Take one byte from the line. A complete message stays valid until the next call. */
frame_status frame_read(frame_reader *reader, uint8_t byte);

/* Frame a message that has room for FRAME_CRC_SIZE more bytes. Returns the bytes put in `line`. */
size_t frame_write(uint8_t *line, uint8_t *message, size_t size);

/* Little-endian fields. The writers return the address after the field. */
static inline uint16_t frame_get16(const uint8_t *at)
{
    return (uint16_t)(at[0] | at[1] << 8);
}

static inline uint32_t frame_get32(const uint8_t *at)
{
    return frame_get16(at) | (uint32_t)frame_get16(at + 2) << 16;
}

static inline uint8_t *frame_put16(uint8_t *at, uint16_t value)
{
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
    return at + 2;
}

static inline uint8_t *frame_put32(uint8_t *at, uint32_t value)
{
    return frame_put16(frame_put16(at, (uint16_t)value), (uint16_t)(value >> 16));
}

#endif
