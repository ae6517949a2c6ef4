"""Runs one binary convolution on Larq Compute Engine's kernels, as a model of one operator."""

from __future__ import annotations

import importlib
import importlib.metadata
import sys
from typing import Any

import numpy as np

# Importing the package itself would import TensorFlow, which these two modules do not need.
package = importlib.metadata.distribution("larq-compute-engine").locate_file("larq_compute_engine")
sys.path += [f"{package}/mlir/python", f"{package}/tflite/python"]
schema: Any = importlib.import_module("tflite_schema")
runtime: Any = importlib.import_module("interpreter_wrapper_lite")
flatbuffers: Any = importlib.import_module("flatbuffers")
flexbuffers: Any = importlib.import_module("flatbuffers.flexbuffers")

# The interpreter's `use_reference_bconv` and `use_indirect_bgemm`.
KERNELS = {"reference": (True, False), "bgemm": (False, False), "indirect": (False, True)}
NO_TENSOR = -1


def table(kind: str, **fields: Any) -> Any:
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


def tensor(array: np.ndarray, buffer: int) -> Any:
    code = getattr(schema.TensorType, array.dtype.name.upper())
    unit = table("QuantizationParameters", scale=[1.0], zeroPoint=[0])
    scale = unit if array.dtype == np.int8 else None
    return table("Tensor", shape=array.shape, type=code, buffer=buffer, quantization=scale)


def model(x: np.ndarray, constants: list[np.ndarray], dtype: str, options: object) -> bytes:
    """`constants` are the weights, and then the thresholds or the multipliers and biases."""
    output = len(constants) + 1
    # The operator gives its output a shape.
    tensors = [tensor(x, 0), *map(tensor, constants, range(1, output))]
    tensors.append(tensor(np.empty((1, 1, 1, 1), dtype), 0))
    operator = table(
        "Operator",
        inputs=[0, 1, NO_TENSOR, NO_TENSOR, 2] if dtype == "int32" else [0, 1, 2, 3, NO_TENSOR],
        outputs=[output],
        customOptions=np.frombuffer(flexbuffers.Dumps(options), np.uint8),
    )
    graph = table("SubGraph", tensors=tensors, inputs=[0], outputs=[output], operators=[operator])
    custom = schema.BuiltinOperator.CUSTOM
    code = table(
        "OperatorCode", builtinCode=custom, deprecatedBuiltinCode=custom, customCode="LceBconv2d"
    )
    buffers = [table("Buffer", data=array.ravel().view(np.uint8)) for array in constants]
    whole = table(
        "Model",
        version=3,
        operatorCodes=[code],
        subgraphs=[graph],
        buffers=[table("Buffer"), *buffers],
    )
    builder = flatbuffers.Builder()
    builder.Finish(whole.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def answer(request: dict[str, Any] | None, data: memoryview) -> tuple[object, bytes]:
    """Gives each kernel's shape, and their results one after another."""
    if request is None:  # Only to see that the script loads.
        return None, b""
    operands = []
    for dtype, shape in request["operands"]:
        operands.append(np.frombuffer(data, dtype, int(np.prod(shape))).reshape(shape))
        data = data[operands[-1].nbytes :]
    x, *constants = operands
    flatbuffer = model(x, constants, request["output"], request["options"])
    results = []
    for kernel in request["kernels"]:
        interpreter = runtime.LiteInterpreter(flatbuffer, 1, *KERNELS[kernel], False)
        results.append(interpreter.predict([x])[0].copy())
    return [result.shape for result in results], b"".join(result.tobytes() for result in results)
