"""Both formats as miditok tokenizers: BPE training, saving and loading, and whole songs to tokens and back."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Self

from miditok import MusicTokenizer, TokenizerConfig, TokSequence
from symusic.core import ScoreTick
from tokenizers import Tokenizer, models

from tokenizer import tokens as t
from tokenizer.analysis import analyze
from tokenizer.bandcondinet import whole as bandcondinet
from tokenizer.frame import Frame
from tokenizer.grid import Grid
from tokenizer.midi import read_midi, to_score
from tokenizer.placing import song_of
from tokenizer.quantise import quantise
from tokenizer.song import Song
from tokenizer.sympac import whole as sympac
from tokenizer.tokens import Kind, Vocabulary, merges_of


class CellTokenizer(MusicTokenizer):
    """Merges hold whole notes of one onset and nothing else."""

    kinds: ClassVar[tuple[Kind, ...]]

    def __init__(self, tokenizer_config: TokenizerConfig | None = None, params: str | Path | None = None) -> None:
        config = tokenizer_config or TokenizerConfig(special_tokens=["PAD", "BOS", "EOS"], encode_ids_split="no")
        super().__init__(config, params)

    @classmethod
    def _from_pretrained(cls, *, subfolder: str | None = None, **options: Any) -> Self:  # type: ignore[override]
        """miditok's own takes no subfolder."""
        return super()._from_pretrained(filename="/".join(filter(None, (subfolder, "tokenizer.json"))), **options)  # type: ignore[return-value]

    @classmethod
    def with_merges(cls, merges: Iterable[Sequence[int]]) -> Self:
        """The tokenizer whose merges a model's config lists."""
        tokenizer, vocabulary = cls(), Vocabulary(cls.kinds, merges)
        spelled = [tokenizer._ids_to_bytes(list(word), as_one_str=True) for word in vocabulary.words]
        pairs = [(spelled[left], spelled[right]) for left, right in vocabulary.merges]
        tokenizer._model = Tokenizer(models.BPE({word: token for token, word in enumerate(spelled)}, pairs))
        return tokenizer

    @classmethod
    def trained_on(cls, sequences: Iterable[Sequence[int]], merges: int) -> Self:
        """Learn up to `merges` merges from sequences of base tokens."""
        tokenizer = cls()
        runs = [run for ids in sequences for is_notes, run in _runs(ids) if is_notes and len(run) > 1]
        words = [tokenizer._ids_to_bytes(run, as_one_str=True) for run in runs]
        tokenizer.train(len(tokenizer.vocab) + merges, "BPE", iterator=words)
        return tokenizer

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.kinds, merges_of(self._model.to_str() if self.is_trained else None))

    def train(self, *args: Any, **kwargs: Any) -> None:
        super().train(*args, **kwargs)
        self.__dict__.pop("vocabulary", None)

    def encode(self, score: Song | ScoreTick | Path | str, encode_ids: bool = True, **_: Any) -> Any:
        """Tokenize a song, analysing it first if it has no plan."""
        song = score if isinstance(score, Song) else read_midi(score)
        song = song if song.has_plan else analyze(song)
        vocabulary = self.vocabulary if encode_ids else Vocabulary(self.kinds)
        return self._encode_grid(quantise(song, Frame.of(song))[0], vocabulary)

    def decode(self, tokens: Any, *args: Any, **kwargs: Any) -> ScoreTick:
        """A symusic Score, as miditok's tokenizers give; `decode_song` keeps the plan as well."""
        return to_score(self.decode_song(tokens, *args, **kwargs))

    @abstractmethod
    def decode_song(self, tokens: Any, *args: Any, **kwargs: Any) -> Song: ...

    def encode_token_ids(self, seq: TokSequence | list[TokSequence]) -> None:
        for one in seq if isinstance(seq, list) else [seq]:
            self.complete_sequence(one)
            one.ids = [token for _, run in _runs(one.ids) for token in self.vocabulary.merge(tuple(run))]
            one.are_ids_encoded = True

    def decode_token_ids(self, seq: TokSequence | list[TokSequence]) -> None:
        for one in seq if isinstance(seq, list) else [seq]:
            one.ids = [base for token in one.ids for base in self.vocabulary.words[token]]
            one.tokens, one.are_ids_encoded = self._ids_to_tokens(one.ids), False

    @abstractmethod
    def _encode_grid(self, grid: Grid, vocabulary: Vocabulary) -> Any: ...

    def _sequence(self, ids: list[int], vocabulary: Vocabulary) -> TokSequence:
        names = [vocabulary.name(base) for token in ids for base in vocabulary.words[token]]
        return TokSequence(tokens=names, ids=ids, are_ids_encoded=bool(vocabulary.merges))

    def _create_base_vocabulary(self) -> list[str]:
        base = Vocabulary(self.kinds)
        return [base.name(token) for token in range(t.EOS.stop, len(base))]

    def _create_token_types_graph(self) -> dict[str, set[str]]:
        """Left open: what may follow depends on more than the last token, so the grammars decide it."""
        return {kind.name: {other.name for other in self.kinds} for kind in self.kinds}

    def _add_time_events(self, events: list[Any], time_division: int) -> list[Any]:
        return events

    def _tokens_to_score(self, tokens: Any, programs: Any = None) -> ScoreTick:
        return self.decode(tokens)


class SymPACTokenizer(CellTokenizer):
    """One sequence: all prompt bars, end of prompt, all song bars."""

    kinds = t.SYMPAC_KINDS

    def _encode_grid(self, grid: Grid, vocabulary: Vocabulary) -> TokSequence:
        return self._sequence(sympac.encode(grid, vocabulary), vocabulary)

    def decode_song(self, tokens: TokSequence | Iterable[int]) -> Song:
        return song_of(sympac.decode(_ids(tokens), self.vocabulary))


class BandCondiNetTokenizer(CellTokenizer):
    """A sequence for each track."""

    kinds = t.BANDCONDINET_KINDS

    def _encode_grid(self, grid: Grid, vocabulary: Vocabulary) -> list[TokSequence]:
        return [self._sequence(ids, vocabulary) for ids in bandcondinet.encode(grid, vocabulary)]

    def decode_song(self, tokens: Iterable[TokSequence | Iterable[int]], reference: Song) -> Song:
        """These tokens hold only notes, so the plan and the instruments come from `reference`."""
        reference = reference if reference.has_plan else analyze(reference)
        grid, voicings = quantise(reference, Frame.of(reference))
        return song_of(
            bandcondinet.decode([_ids(track) for track in tokens], grid, self.vocabulary), reference, voicings
        )


TOKENIZERS: dict[str, type[CellTokenizer]] = {"sympac": SymPACTokenizer, "bandcondinet": BandCondiNetTokenizer}


def _ids(tokens: TokSequence | Iterable[int]) -> list[int]:
    return [int(token) for token in (tokens.ids if isinstance(tokens, TokSequence) else tokens)]


def _runs(ids: Iterable[int]) -> Iterable[tuple[bool, list[int]]]:
    """Runs of note tokens, and the runs of other tokens between them."""
    return ((is_notes, list(run)) for is_notes, run in groupby(ids, lambda token: t.PITCH.start <= token < t.DRUM.stop))
