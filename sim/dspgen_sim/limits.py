"""Constants of the structure, which are compiled into the simulator and which no design changes."""

GROUP = 4  # bins to a cell, above the sensor's band
VOICE_BINS = (4, 32)  # 125 to 1000 Hz, where every body sensor hears the voice
EXCESS_CAP = 8  # the most octaves that one bin adds to a mean excess
RATIO_CAP = 8  # likewise to a likelihood
LEAST_COHERENCE = -16
LEAK_LEVEL_GAP = 10  # G's sums weigh each hop by its air level, unless the sensor's is this far above
EM_STEPS = 3
MOST_HOPS = 32767
