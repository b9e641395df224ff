"""Constants of the structure, which are compiled into the simulator and which no design changes."""

GROUP = 4  # bins to a cell, above the sensor's band
VOICE_BINS = (4, 32)  # 125 to 1000 Hz, where every body sensor hears the voice
EXCESS_CAP = 8  # the most octaves that one bin adds to a mean excess
RATIO_CAP = 8  # likewise to a likelihood
LEAST_COHERENCE = -16
LEAK_LEVEL_GAP = 10  # G's sums weigh each hop by its air level, unless the sensor's is this far above
LEVEL_FALL = 4  # in Q10 octaves a hop: how fast the loudest recent level is forgotten
RESIDUAL_HEADROOM = 3  # the bits that B gives up in a hop where Z would saturate
EM_STEPS = 3
MOST_HOPS = 32767

# The network of `learned`: dense, GRU, dense. Its inputs and outputs are tied to the default bands.
NETWORK_BANDS = 24
SENSED_BANDS = 20
FEATURES = 2 * NETWORK_BANDS + 2 * SENSED_BANDS + 8
UNITS = 40
# Its outputs: a bias for each band, then three slopes for each three bands, then a rebuild gain for each two.
SLOPES = NETWORK_BANDS // 3
REBUILD_OUTPUTS = NETWORK_BANDS + 3 * SLOPES
OUTPUTS = REBUILD_OUTPUTS + NETWORK_BANDS // 2
REBUILT_BINS = 96
REBUILD_KNEE = 3  # the sensor fills in more as the gain's logit falls, down to minus this
