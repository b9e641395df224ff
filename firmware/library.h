/* The generated library under fixed names. The build defines LIBRARY_HEADER as the path of its header,
 * and LIBRARY_STATE, _INIT, _PROCESS, _HOP and _DESIGN_HASH as the names that its prefix gives. */
#ifndef DSPGEN_FIRMWARE_LIBRARY_H
#define DSPGEN_FIRMWARE_LIBRARY_H

#include <stdint.h>

#include LIBRARY_HEADER

typedef struct {
    int16_t air[LIBRARY_HOP];
    int16_t bone[LIBRARY_HOP];
    int16_t out[LIBRARY_HOP];
} hop_audio;

#endif
