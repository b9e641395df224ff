/* The generated library under fixed names. The build defines LIBRARY_HEADER as the path of its header,
 * and LIBRARY_STATE, _INIT, _PROCESS, _HOP, _OUTPUTS and _DESIGN_HASH as the names that its prefix gives;
 * for a trace build, LIBRARY_TRACE too. */
#ifndef DSPGEN_FIRMWARE_LIBRARY_H
#define DSPGEN_FIRMWARE_LIBRARY_H

#include <stdint.h>

#include LIBRARY_HEADER

#if !LIBRARY_OUTPUTS /* the header does not define that name */
#undef LIBRARY_OUTPUTS
#define LIBRARY_OUTPUTS LIBRARY_HOP
#endif

typedef struct {
    int16_t air[LIBRARY_HOP];
    int16_t bone[LIBRARY_HOP];
    int16_t out[LIBRARY_OUTPUTS];
} hop_audio;

#endif
