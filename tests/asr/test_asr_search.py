import itertools

import numpy as np
import pytest

from dspgen_sim.asr.acoustic import SILENCE, AcousticModel
from dspgen_sim.asr.evaluation import errors_removed
from dspgen_sim.asr.grammar import sentence_list, word_loop
from dspgen_sim.asr.recogniser import word_errors
from dspgen_sim.asr.viterbi import Network

DICTIONARY = {"A": [["a"]], "B": [["b"], ["a", "b"]]}
UNITS = [SILENCE, "a", "b", "# a b"]
STATES = {"": [[0, 1, 2]], "A": [[3, 4, 5]], "B": [[6, 7, 8], [9, 10, 11, 6, 7, 8]]}
STAY = np.linspace(0.3, 0.8, 12)
MODEL = AcousticModel(UNITS, STAY, np.arange(13), np.ones(12), np.zeros((12, 1)), np.ones((12, 1)))


def every_path(hops):
    for length in range(1, hops // 3 + 1):
        for tokens in itertools.product(STATES, repeat=length):
            for chains in itertools.product(*(STATES[token] for token in tokens)):
                chain = np.concatenate(chains)
                for cuts in itertools.combinations(range(1, hops), len(chain) - 1):
                    yield [token for token in tokens if token], chain, np.diff([0, *cuts, hops])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sentences", [None, [["A", "B"], ["A"], ["B", "B", "A"]]])
def test_viterbi_finds_the_best_of_all_paths(seed, sentences):
    scores = np.random.default_rng(seed).normal(0, 4, (10, 12)).astype(np.float32)

    def total(path):
        words, chain, durations = path
        grammar = 0 if sentences else sum(np.log({"A": 0.25, "B": 0.75}[word]) for word in words)
        transitions = (durations - 1) @ np.log(STAY[chain]) + np.log(1 - STAY[chain]).sum()
        heard = scores[np.arange(10), np.repeat(chain, durations)].sum()
        return heard + transitions + 2 * grammar - 0.5 * len(words)

    allowed = (path for path in every_path(10) if sentences is None or path[0] in sentences)
    words, chain, durations = max(allowed, key=total)
    grammar = sentence_list(sentences) if sentences else word_loop({"A": 1, "B": 3})
    network = Network(grammar, DICTIONARY, MODEL, grammar_weight=2)
    path = network.best_path(scores[:, network.states], word_penalty=0.5)
    assert path.words == words
    assert path.states.tolist() == np.repeat(chain, durations).tolist()


def test_too_few_hops_for_any_sentence_give_no_path():
    network = Network(sentence_list([["A", "A"]]), DICTIONARY, MODEL)
    path = network.best_path(np.zeros((5, len(network.states)), np.float32))
    assert path.words == []
    assert len(path.states) == 0


@pytest.mark.parametrize(
    ("spoken", "heard", "errors"),
    [("A B C", "A B C", 0), ("A B C", "B X D", 3), ("A B", "", 2), ("", "A", 1)],
)
def test_word_errors(spoken, heard, errors):
    assert word_errors(spoken.split(), heard.split()) == errors


def test_errors_removed_are_a_share_of_those_that_noise_adds():
    assert errors_removed(0.1, {10: 0.3, 0: 0.7}, {10: 0.1, 0: 0.3}) == pytest.approx(0.75)
    assert errors_removed(0.1, {10: 0.1}, {10: 0.1}) is None
