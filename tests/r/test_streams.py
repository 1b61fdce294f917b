"""Replicates in threads and in processes."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ppmsdr.r import rnorm, sample, set_seed


def draw(_):
    return rnorm(1)[0]


def replicate(seed, pause=lambda: None):
    set_seed(seed)
    pause()
    return [*rnorm(2), *sample(9, 2)]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_draw_their_own_numbers_unless_a_replicate_sets_its_seed():
    with multiprocessing.get_context("fork").Pool(4, maxtasksperchild=1) as pool:
        assert len(set(pool.map(draw, range(8), 1))) == 8
        seeded = pool.map(replicate, range(4))
    assert draw(0) == pytest.approx(-0.6264538)  # the parent's stream goes on from seed 1
    assert seeded == list(map(replicate, range(4)))


def test_a_thread_with_a_seed_has_a_stream_of_its_own():
    all_seeded = threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(replicate, range(3), [all_seeded.wait] * 3))
    assert draw(0) == pytest.approx(-0.6264538)
    assert found == list(map(replicate, range(3)))


def test_a_thread_without_a_seed_continues_the_main_stream():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(draw, 0).result() == pytest.approx(-0.6264538)
    assert draw(0) == pytest.approx(0.1836433)
