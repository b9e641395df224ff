/* Linked only into a trace build. */
#include "trace.h"

#include "frame.h"
#include "library.h"

trace_records agent_records;

void LIBRARY_TRACE(int signal, const void *data, int bytes)
{
    uint8_t *at = agent_records.bytes + agent_records.size;
    const size_t room = sizeof agent_records.bytes - agent_records.size;
    const size_t size = (size_t)bytes;
    if (signal < 0 || signal > UINT8_MAX || bytes < 0 || size + TRACE_RECORD_HEADER_SIZE > room) {
        agent_records.overflowed = 1;
        return;
    }
    *at++ = (uint8_t)signal;
    at = frame_put16(at, (uint16_t)size);
    for (size_t i = 0; i < size; i++) {
        at[i] = ((const uint8_t *)data)[i];
    }
    agent_records.size += TRACE_RECORD_HEADER_SIZE + size;
}
