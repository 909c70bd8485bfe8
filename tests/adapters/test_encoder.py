from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest

from adapters.downloads import Models
from adapters.models.encoder import Encoder
from gateway.settings import Settings
from memory.errors import SetupNeeded
from memory.search.groups import Group
from memory.search.passages import Passage
from memory.search.ranking import Index

MEMORIES = ["我对青霉素过敏", "I grow tomatoes in the garden", "我养了一只猫"]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(Models(Settings().models_dir, print).encoder())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What am I allergic to?", MEMORIES[:1]),
        ("我种了什么蔬菜", MEMORIES[1:2]),
        ("Do I have any pets?", MEMORIES[2:]),
        ("Who won the football?", []),
    ],
)
def test_a_query_finds_a_memory_in_the_other_language(encoder, query, expected):
    today = date(2024, 6, 12)
    group = Group([Passage("memory", text, today) for text in MEMORIES])
    index = Index([group])
    likeness = encoder.encode(group.meanings) @ encoder.encode([query])[0]
    found = index.search(query, 3, today=today, likeness=likeness)
    assert [passage.text for passage in found] == expected


def test_any_text_gets_a_row_of_length_one(encoder):
    vectors = encoder.encode(["", "🙂", "on and on " * 10_000, "half \ud83d an emoji"])
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1] * 4, abs=1e-5)
    assert encoder.encode([]).shape == (0, vectors.shape[1])


def test_a_vector_depends_on_neither_its_batch_nor_other_threads(encoder):
    with ThreadPoolExecutor(3) as threads:
        alone = list(threads.map(encoder.encode, ([text] for text in MEMORIES)))
    np.testing.assert_allclose(np.concatenate(alone), encoder.encode(MEMORIES), atol=1e-5)


def test_a_failed_download_leaves_nothing_and_clears_only_its_own_remains(tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("no network")

    monkeypatch.setattr("adapters.downloads._download", offline)
    (tmp_path / f".partial-{Encoder.name}" / "half").mkdir(parents=True)
    (tmp_path / ".partial-whisper-base").mkdir()
    models = Models(tmp_path, print)
    with pytest.raises(SetupNeeded, match="no network"):
        models.encoder()
    assert not models.has_encoder()
    assert [each.name for each in tmp_path.glob(".partial-*")] == [".partial-whisper-base"]
