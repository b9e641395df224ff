#include "frame.h"

#define FULL_BLOCK 0xffu /* the COBS code for 254 bytes with no zero after them */

/* The CRC of zlib and Ethernet (reflected polynomial 0xedb88320), four bits at a time. */
static uint32_t crc32(const uint8_t *bytes, size_t size)
{
    static const uint32_t remainders[16] = {
        0x00000000u, 0x1db71064u, 0x3b6e20c8u, 0x26d930acu,
        0x76dc4190u, 0x6b6b51f4u, 0x4db26158u, 0x5005713cu,
        0xedb88320u, 0xf00f9344u, 0xd6d6a3e8u, 0xcb61b38cu,
        0x9b64c2b0u, 0x86d3d2d4u, 0xa00ae278u, 0xbdbdf21cu,
    };
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ remainders[crc & 15u];
        crc = crc >> 4 ^ remainders[crc & 15u];
    }
    return ~crc;
}

static void append(frame_reader *reader, uint8_t byte)
{
    if (reader->filled < reader->capacity) {
        reader->message[reader->filled++] = byte;
    } else {
        reader->overflowed = 1;
    }
}

static frame_status finish(frame_reader *reader)
{
    const int whole = !reader->overflowed && reader->block_left == 0 && reader->filled >= FRAME_CRC_SIZE;
    reader->size = whole ? reader->filled - FRAME_CRC_SIZE : 0;
    reader->filled = 0;
    reader->code = reader->block_left = reader->overflowed = 0;
    if (whole && crc32(reader->message, reader->size) == frame_get32(reader->message + reader->size)) {
        return FRAME_COMPLETE;
    }
    return FRAME_DAMAGED;
}

frame_status frame_read(frame_reader *reader, uint8_t byte)
{
    if (byte == 0) {
        return reader->code == 0 ? FRAME_PENDING : finish(reader);
    }
    if (reader->block_left > 0) {
        append(reader, byte);
        reader->block_left--;
    } else {
        if (reader->code != 0 && reader->code != FULL_BLOCK) {
            append(reader, 0);
        }
        reader->code = byte;
        reader->block_left = (uint8_t)(byte - 1u);
    }
    return FRAME_PENDING;
}

size_t frame_write(uint8_t *line, uint8_t *message, size_t size)
{
    size_t code_at = 1;
    size_t end = 2;
    frame_put32(message + size, crc32(message, size));
    line[0] = 0;
    for (size_t i = 0; i < size + FRAME_CRC_SIZE; i++) {
        if (message[i] != 0) {
            line[end++] = message[i];
        }
        if (message[i] == 0 || end - code_at == FULL_BLOCK) {
            line[code_at] = (uint8_t)(end - code_at);
            code_at = end++;
        }
    }
    line[code_at] = (uint8_t)(end - code_at);
    line[end++] = 0;
    return end;
}
