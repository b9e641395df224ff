/* The block operations that compilers call even in freestanding code. Every compiler links these same
 * ones, so that no C library is needed and counts can be compared. */
#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) word;

static int word_aligned(uintptr_t bits)
{
    return bits % sizeof(word) == 0;
}

void *memmove(void *to, const void *from, size_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from;
    if ((uintptr_t)to - (uintptr_t)from < size) { /* overlapping upward: copy from the end */
        while (size-- > 0) {
            target[size] = source[size];
        }
        return to;
    }
    if (word_aligned((uintptr_t)to | (uintptr_t)from)) {
        for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word), source += sizeof(word)) {
            *(word *)target = *(const word *)source;
        }
    }
    while (size-- > 0) {
        *target++ = *source++;
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
    return memmove(to, from, size);
}

void *memset(void *to, int value, size_t size)
{
    uint8_t *target = to;
    if (word_aligned((uintptr_t)to)) {
        for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word)) {
            *(word *)target = (uint8_t)value * 0x01010101u;
        }
    }
    while (size-- > 0) {
        *target++ = (uint8_t)value;
    }
    return to;
}
