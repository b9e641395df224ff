/* The records that the library traced in the latest hop: signal (u8), size (u16), then that many bytes. */
#ifndef DSPGEN_FIRMWARE_TRACE_H
#define DSPGEN_FIRMWARE_TRACE_H

#include <stddef.h>
#include <stdint.h>

#define TRACE_RECORD_HEADER_SIZE 3u

typedef struct {
    size_t size;
    int overflowed;
    uint8_t bytes[32768u + 256u * TRACE_RECORD_HEADER_SIZE];
} trace_records;

extern trace_records agent_records;

#endif
