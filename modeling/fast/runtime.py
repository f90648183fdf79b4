"""Run a traced step. A network is shared by all threads; each stream of tokens has a cache of its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from modeling.engines import Chunk
from modeling.fast.attention import CacheShape
from modeling.fast.tracing import Trace
from tokenizer.sessions import InferenceSession, one_core_session

_PIECE_TOKENS = 64  # a long prompt is fed in pieces, or attention would score all that its mask hides


@dataclass(frozen=True)
class Network:
    session: InferenceSession
    shape: CacheShape
    vocab_size: int

    @classmethod
    def of(cls, trace: Trace, shape: CacheShape, vocab_size: int) -> Network:
        return cls(one_core_session(trace.serialised()), shape, vocab_size)


class Stream:
    """One row of tokens. The session reads and writes these arrays in place, so a step copies almost nothing."""

    def __init__(self, network: Network, capacity: int) -> None:
        self.length = 0
        self._network, self._binding = network, network.session.io_binding()
        self._arrays: dict[str, np.ndarray] = {}  # the binding holds only their addresses
        self._last = self.share("last", np.zeros(1, np.int32))
        self._length = self.share("length", np.zeros((), np.int32))
        self._first_scored = self.share("first_scored", np.full(1, -1))
        self._logits = self.receive("logits", np.empty((1, 1, network.vocab_size), np.float32))
        self._allocate(capacity)

    def share(self, name: str, array: np.ndarray) -> np.ndarray:
        """Make a contiguous array the input of this name. Later changes to it are seen."""
        self._arrays[name] = array
        self._binding.bind_input(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        return array

    def receive(self, name: str, array: np.ndarray) -> np.ndarray:
        self._arrays[name] = array
        self._binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        return array

    def feed(self, chunk: Chunk, scored: int = 1) -> np.ndarray:
        """The logits that follow each of the chunk's last `scored` tokens: (scored, vocabulary)."""
        tokens, cues = chunk
        early = (len(tokens) - scored) // _PIECE_TOKENS * _PIECE_TOKENS
        for start in range(0, early, _PIECE_TOKENS):
            self._run(tokens[start : start + _PIECE_TOKENS], cues[start : start + _PIECE_TOKENS], 1)
        return self._run(tokens[early:], cues[early:], scored)

    def _run(self, tokens: list[int], cues: list[list[int]], scored: int) -> np.ndarray:
        start, stop = self.length, self.length + len(tokens)
        if stop > self.cache.shape[4]:
            held = self.cache
            self._allocate(2 * stop)
            self.cache[..., :start, :] = held[..., :start, :]
        if scored != self._logits.shape[1]:
            self._logits = self.receive("logits", np.empty((1, scored, self._network.vocab_size), np.float32))
            self._first_scored[0] = -scored
        rows = [[token, position, *row] for position, (token, row) in enumerate(zip(tokens, cues, strict=True), start)]
        if (held_rows := self._arrays.get("rows")) is not None and held_rows.shape[1] == len(rows):
            held_rows[0] = rows
        else:
            self.share("rows", np.array([rows], np.int64))
        self._last[0], self._length[()] = stop - 1, stop
        self._network.session.run_with_iobinding(self._binding)
        self.length = stop
        return self._logits[0].copy()

    def _allocate(self, capacity: int) -> None:
        shape = self._network.shape
        self.cache = np.empty((2, shape.layers, 1, shape.heads, capacity, shape.head_width), np.float32)
        for part, layers in zip(("keys", "values"), self.cache, strict=True):
            for number, layer in enumerate(layers):
                self.receive(f"grown_{part}_{number}", self.share(f"{part}_{number}", layer))
