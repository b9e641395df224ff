/* Serves the host's requests: start afresh, process a hop, report the stack. See docs/firmware.md. */
#include "board.h"
#include "frame.h"
#include "measure.h"

#define PROTOCOL_VERSION 1u

enum { START = 0x01, HOP = 0x02, STACK = 0x03, REPLY = 0x80, REFUSAL = 0xff };
enum { DAMAGED = 1, NOT_STARTED, OUT_OF_ORDER, MALFORMED, STACK_OVERFLOW, FAULT };

#define HEADER_SIZE 5u /* kind, sequence number */
#define HOP_SIZE (2u * (size_t)LIBRARY_HOP)
#define REQUEST_SIZE (HEADER_SIZE + 2u * HOP_SIZE)
#define REPLY_SIZE (HEADER_SIZE + 4u + HOP_SIZE) /* of a hop, the longest */
#define REFUSAL_SIZE (HEADER_SIZE + 1u)

LIBRARY_STATE agent_enhancer; /* the host reads this symbol's size from the image */

static hop_audio audio;
static board_counts counts;
static int started;
static uint32_t sequence_in_hand;

/* The last request carried out, and its reply as it went on the line. */
static struct {
    uint32_t sequence;
    uint32_t crc;
    size_t reply_size;
    uint8_t reply[FRAME_LINE_SIZE(REPLY_SIZE)];
} last;

static uint8_t *put_header(uint8_t *message, uint8_t kind)
{
    message[0] = kind;
    return frame_put32(message + 1, sequence_in_hand);
}

static void refuse(uint8_t reason)
{
    uint8_t message[REFUSAL_SIZE + FRAME_CRC_SIZE];
    uint8_t line[FRAME_LINE_SIZE(REFUSAL_SIZE)];
    *put_header(message, REFUSAL) = reason;
    board_send(line, frame_write(line, message, REFUSAL_SIZE));
}

static uint8_t *put_identity(uint8_t *at)
{
    const uint64_t hash = LIBRARY_DESIGN_HASH;
    *at++ = PROTOCOL_VERSION;
    *at++ = (uint8_t)counts;
    at = frame_put16(at, LIBRARY_HOP);
    at = frame_put32(at, (uint32_t)sizeof agent_enhancer);
    at = frame_put32(at, (uint32_t)hash);
    return frame_put32(at, (uint32_t)(hash >> 32));
}

static void get_samples(int16_t *samples, const uint8_t *at)
{
    for (size_t i = 0; i < LIBRARY_HOP; i++) {
        samples[i] = (int16_t)frame_get16(at + 2 * i);
    }
}

static uint8_t *put_samples(uint8_t *at, const int16_t *samples)
{
    for (size_t i = 0; i < LIBRARY_HOP; i++) {
        at = frame_put16(at, (uint16_t)samples[i]);
    }
    return at;
}

/* Carry out a request and write the reply's payload at `at`. Returns its end, or NULL if malformed. */
static uint8_t *carry_out(uint8_t kind, const uint8_t *payload, size_t size, uint8_t *at)
{
    if (kind == START) {
        /* A caller's memory need not be zero, so neither is this. */
        for (size_t i = 0; i < sizeof agent_enhancer; i++) {
            ((uint8_t *)&agent_enhancer)[i] = 0xa5;
        }
        LIBRARY_INIT(&agent_enhancer);
        measure_begin(&agent_enhancer, &audio);
        started = 1;
        return put_identity(at);
    }
    if (kind == HOP && size == 2u * HOP_SIZE) {
        get_samples(audio.air, payload);
        get_samples(audio.bone, payload + HOP_SIZE);
        at = frame_put32(at, measure_hop(&agent_enhancer, &audio));
        return put_samples(at, audio.out);
    }
    if (kind == STACK && size == 0) {
        return frame_put32(at, measure_stack_bytes());
    }
    return NULL;
}

static void serve(const uint8_t *request, size_t size)
{
    static uint8_t reply[REPLY_SIZE + FRAME_CRC_SIZE];
    const uint8_t kind = request[0];
    const uint32_t crc = frame_get32(request + size);
    sequence_in_hand = frame_get32(request + 1);

    if (started && sequence_in_hand == last.sequence && crc == last.crc) {
        board_send(last.reply, last.reply_size);
    } else if (kind != START && !started) {
        refuse(NOT_STARTED);
    } else if (kind != START && sequence_in_hand != last.sequence + 1u) {
        refuse(OUT_OF_ORDER);
    } else {
        uint8_t *const payload = put_header(reply, (uint8_t)(REPLY | kind));
        const uint8_t *const end = carry_out(kind, request + HEADER_SIZE, size - HEADER_SIZE, payload);
        if (end == NULL) {
            refuse(MALFORMED);
        } else if (measure_stack_overflowed()) {
            started = 0;
            refuse(STACK_OVERFLOW);
        } else {
            last.sequence = sequence_in_hand;
            last.crc = crc;
            last.reply_size = frame_write(last.reply, reply, (size_t)(end - reply));
            board_send(last.reply, last.reply_size);
        }
    }
}

void agent_run(void)
{
    static uint8_t received[FRAME_LINE_SIZE(REQUEST_SIZE)];
    static uint8_t request[REQUEST_SIZE + FRAME_CRC_SIZE];
    frame_reader reader = {.message = request, .capacity = sizeof request};
    counts = board_setup();
    for (;;) {
        const size_t size = board_receive(received, sizeof received);
        for (size_t i = 0; i < size; i++) {
            const frame_status status = frame_read(&reader, received[i]);
            if (status == FRAME_COMPLETE && reader.size >= HEADER_SIZE) {
                serve(request, reader.size);
            } else if (status != FRAME_PENDING) {
                refuse(DAMAGED);
            }
        }
    }
}

void agent_report_fault(void)
{
    refuse(FAULT);
    for (;;) {
    }
}
