"""Record what torch modules do to example tensors as an ONNX graph.

torch's own exporters take many seconds, keep global state, and break attention and norms into dozens of nodes. A
small model's step costs by the node, so here each torch call becomes one node, and tracing takes milliseconds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from torch import Tensor
from torch.overrides import TorchFunctionMode

# The examples' token count. It marks the dimension that varies, so it is a prime that no other size is.
TOKENS = 17
CONTRIB = "com.microsoft"
_OPSET, _IR_VERSION = 23, 11
TO_THE_END = 2**62
_MOST_WEIGHT = 63  # not 127: without VNNI, x86 sums pairs of 8-bit products in 16 bits, which would overflow
_PLAIN = {"add": "Add", "mul": "Mul", "matmul": "MatMul", "remainder": "Mod", "mod": "Mod", "eq": "Equal"}
_PLAIN |= {"cos": "Cos", "sin": "Sin"}


class Untraceable(NotImplementedError):
    """The module does something that has no translation here."""


class Trace(TorchFunctionMode):
    """Inside `with trace:`, whatever is computed from `trace.input(...)` is recorded; all else is a constant."""

    def __init__(self, quantised: bool) -> None:
        super().__init__()
        self.quantised = quantised
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._traced: dict[int, tuple[str, Tensor]] = {}  # holding each tensor keeps its id its own

    def input(self, name: str, example: Tensor, varying: int | None = None) -> Tensor:
        """An input shaped like `example`, but for its `varying` dimension."""
        shape = [None if axis == varying else size for axis, size in enumerate(example.shape)]
        self._inputs.append(helper.make_tensor_value_info(name, _onnx_type(example), shape))
        return self.standing_for(name, example)

    def output(self, name: str, source: str) -> None:
        """Give a node's float output a name outside the graph."""
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [name if each == source else each for each in names]
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def standing_for(self, name: str, example: Tensor) -> Tensor:
        self._traced[id(example)] = name, example
        return example

    def node(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> list[str]:
        """Inputs are tensors, names of earlier outputs, or constants."""
        names = [f"{operator}_{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(operator, [self.name(each) for each in inputs], names, **attributes))
        return names

    def fused(self, operator: str, like: Tensor, *inputs: Any, **attributes: Any) -> Tensor:
        """An operator that torch does not have, whose output is shaped like `like`."""
        return self.standing_for(self.node(operator, *inputs, **attributes)[0], torch.zeros(like.shape))

    def name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if id(value) in self._traced:
            return self._traced[id(value)][0]
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def serialised(self) -> bytes:
        graph = helper.make_graph(self._nodes, "step", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        results = list(_tensors(result))
        is_traced = any(id(each) in self._traced for each in _tensors([*args, *kwargs.values()]))
        if is_traced and results and id(results[0]) not in self._traced:
            names = self._translate(func.__name__.strip("_"), result, args, kwargs)
            for name, tensor in zip(names, results, strict=True):
                self.standing_for(name, tensor)
        return result

    def _translate(self, call: str, result: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[str]:
        first = args[0]
        axis = kwargs.get("dim", args[1] if len(args) > 1 else 0)
        if call in _PLAIN:
            operands = (each if isinstance(each, Tensor) else torch.tensor(each, dtype=first.dtype) for each in args)
            dtype = first.dtype if call == "eq" else result.dtype
            return self.node(_PLAIN[call], *(self._cast(each, dtype) for each in operands))
        match call:
            case "linear":
                return self._linear(*args)
            case "embedding":
                return self.node("Gather", args[1], first)
            case "embedding_bag" if kwargs["mode"] == "sum":
                return self.node("ReduceSum", *self.node("Gather", args[1], first), [1], keepdims=0)
            case "rms_norm":
                return self.node("RMSNormalization", first, kwargs["weight"], epsilon=kwargs["eps"])
            case "silu":
                return self.node("QuickGelu", first, alpha=1.0, domain=CONTRIB)
            case "cat":
                return self.node("Concat", *first, axis=axis)
            case "stack":
                return self.node("Concat", *(self.node("Unsqueeze", each, [axis])[0] for each in first), axis=axis)
            case "split" | "chunk":
                sizes = [part.shape[kwargs["dim"]] for part in result]
                return self.node("Split", first, sizes, outputs=len(sizes), axis=kwargs["dim"])
            case "flatten" | "unflatten":
                return self._reshaped(first, result)
            case "getitem":
                return self._indexed(first, args[1], result)
            case "gather":
                return self.node("GatherElements", first, args[2], axis=axis)
            case "scatter_add":
                return self.node("ScatterElements", first, *args[2:], axis=axis, reduction="add")
            case "sum":
                return self.node("ReduceSum", first, [axis], keepdims=0)
            case "float" | "to":
                return [self._cast(first, result.dtype)]
        raise Untraceable(call)

    def _linear(self, states: Tensor, weight: Tensor, bias: Tensor | None = None) -> list[str]:
        """Weights have a scale for each output; activations are scaled as they come."""
        matrix = weight.detach().T
        if self.quantised:
            scales = matrix.abs().amax(0).clamp_min(1e-12) / _MOST_WEIGHT
            whole = (matrix / scales).round().to(torch.int8)
            product = self.node("DynamicQuantizeMatMul", states, whole, scales, domain=CONTRIB)
        else:
            product = self.node("MatMul", states, matrix)
        return product if bias is None else self.node("Add", *product, bias)

    def _cast(self, tensor: Tensor, dtype: torch.dtype) -> str:
        if tensor.dtype == dtype:
            return self.name(tensor)
        return self.node("Cast", tensor, to=_onnx_type(torch.zeros((), dtype=dtype)))[0]

    def _reshaped(self, source: Tensor | str, result: Tensor) -> list[str]:
        shape = list(result.shape)
        if TOKENS in shape:
            shape[shape.index(TOKENS)] = -1
        return self.node("Reshape", source, shape)

    def _indexed(self, tensor: Tensor, index: Any, result: Tensor) -> list[str]:
        if isinstance(index, Tensor):
            return self.node("Gather", tensor, index)
        parts = [part for part in (index if isinstance(index, tuple) else (index,)) if part is not None]
        if ... in parts:
            at = parts.index(...)
            parts[at : at + 1] = [slice(None)] * (tensor.ndim - len(parts) + 1)
        name, rank = self.name(tensor), tensor.ndim
        for axis, part in reversed(list(enumerate(parts))):
            if isinstance(part, int):
                (name,), rank = self.node("Gather", name, part, axis=axis), rank - 1
            elif part != slice(None):
                (name,) = self.node("Slice", name, [part.start or 0], [part.stop or TO_THE_END], [axis])
        return [name] if rank == result.ndim else self._reshaped(name, result)


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _tensors(each)


def _onnx_type(tensor: Tensor) -> int:
    return helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)
