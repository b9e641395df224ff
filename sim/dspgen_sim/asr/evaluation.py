"""Word error rates of every scheme, clean and in noise."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from dspgen_sim.arrays import Floats
from dspgen_sim.asr.acoustic_training import reestimate
from dspgen_sim.asr.choices import Scheme, Source
from dspgen_sim.asr.conditions import Enhance, Talker, Utterance, observe_scene
from dspgen_sim.asr.front_end import observe
from dspgen_sim.asr.model import RecognitionModel
from dspgen_sim.asr.recogniser import Recogniser, vocabulary_loop, word_errors
from dspgen_sim.asr.training import Progress, Trained
from dspgen_sim.reference.compensation import certain

SNRS_DB = (20, 15, 10, 5, 0)
DIGITS = ("ZERO", "OH", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")


class System(NamedTuple):
    source: Source
    scheme: Scheme
    retrained: bool = False  # on the noise that it is tested in


PLAIN = System(Source.AIR, Scheme.NONE)
RETRAINED = PLAIN._replace(retrained=True)
# Chosen on held-out training speakers.
BEST_AIR = System(Source.AIR, Scheme.MODEL_JUD)
BEST_FUSED = System(Source.ENHANCED_BONE, Scheme.MODEL_JUD)
SYSTEMS = (
    *(System(Source.AIR, scheme) for scheme in Scheme),
    System(Source.AIR_BONE, Scheme.JUD),
    System(Source.AIR_BONE, Scheme.MODEL_JUD),
    System(Source.ENHANCED, Scheme.NONE),
    System(Source.ENHANCED, Scheme.JUD),
    System(Source.ENHANCED, Scheme.MODEL_JUD),
    BEST_FUSED,
)


@dataclass(frozen=True)
class Bench:
    """A model, and the speech that it is tested on."""

    model: RecognitionModel
    utterances: Sequence[Utterance]
    enhance: Enhance
    seed: int = 0

    def error_rates(
        self,
        noises: Sequence[Floats],
        snrs_db: Sequence[float],
        draws: int = 1,
        retrained: Sequence[Recogniser] = (),
        progress: Progress = lambda _: None,
    ) -> dict[System, dict[float, float]]:
        """Each system's word error rate at each SNR, where every utterance is heard in `draws` noises.

        `retrained` has a recogniser for each noise, or none.
        """
        recogniser = Recogniser(self.model)
        sources = {system.source for system in SYSTEMS}
        errors: Counter[tuple[System, float]] = Counter()
        rng = np.random.default_rng(self.seed)
        talkers = [Talker.wearing_sensor(utterance, rng) for utterance in self.utterances]
        for step, snr_db in enumerate(snrs_db):
            progress("no noise" if snr_db == np.inf else f"{snr_db} dB")
            for index, noise in _rotation(len(talkers), len(noises), step, draws):
                heard = observe_scene(talkers[index].scene(noises[noise], snr_db, rng), sources, self.enhance)
                for system in (*SYSTEMS, RETRAINED) if retrained else SYSTEMS:
                    features = self.model.front_end(system.source).compensate(
                        heard[system.source], system.scheme
                    )
                    decoder = retrained[noise] if system.retrained else recogniser
                    words = decoder.decode(features, system.scheme, system.source)
                    errors[system, snr_db] += word_errors(self.utterances[index].words, words)
        total = draws * sum(len(utterance.words) for utterance in self.utterances)
        return {
            system: {snr_db: errors[system, snr_db] / total for snr_db in snrs_db} for system, _ in errors
        }

    def digit_errors(self) -> tuple[int, int]:
        """Errors and words in the clean utterances of digits alone, decoded with a loop of digits."""
        digits = [digit for digit in DIGITS if digit in self.model.word_counts]
        strings = [each for each in self.utterances if each.words and set(each.words) <= set(digits)]
        recogniser = Recogniser(self.model, vocabulary_loop(self.model, digits))
        heard = [recogniser.decode(certain(observe(each.air).features)) for each in strings]
        spoken = [each.words for each in strings]
        return sum(map(word_errors, spoken, heard)), sum(map(len, spoken))


def retrain_in_noise(
    trained: Trained, utterances: Sequence[Utterance], noise: Floats, seed: int = 0
) -> Recogniser:
    """Fit the acoustic model again to its training speech in one noise, at the tested SNRs in turn."""
    rng = np.random.default_rng(seed)
    noisy = []
    for index, utterance in enumerate(utterances):
        # Only the air channel is used, so no sensor is simulated.
        talker = Talker.wearing_sensor(replace(utterance, bone=utterance.air), rng)
        scene = talker.scene(noise, SNRS_DB[index % len(SNRS_DB)], rng)
        noisy.append(observe(scene.air[-len(utterance.air) :]).features)
    acoustic = reestimate(trained.model.acoustic.units, noisy, trained.states)
    return Recogniser(replace(trained.model, acoustic=acoustic))


def errors_removed(clean: float, noisy: dict[float, float], compensated: dict[float, float]) -> float | None:
    """The share that compensation removes of the errors that noise adds, if it adds any."""
    added = fmean(noisy.values()) - clean
    return (fmean(noisy.values()) - fmean(compensated.values())) / added if added > 0 else None


def _rotation(utterances: int, noises: int, step: int, draws: int) -> Iterator[tuple[int, int]]:
    """Pairs of utterance and noise, such that the noises take turns."""
    for index in range(utterances):
        for draw in range(draws):
            yield index, (index + step * draws + draw) % noises
