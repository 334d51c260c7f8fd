"""`python -m headwater.run_model` runs one Python model, asked for as a connector's `read` is."""

import importlib.util
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from headwater.wire import Channel, Error, Json, describe_error, serve

_MODULE = "headwater_model"


def _load(path: str, text: str) -> Any:
    module = types.ModuleType(_MODULE)
    module.__file__ = path
    sys.modules[_MODULE] = module
    sys.path.append(str(Path(path).parent))
    exec(compile(text, path, "exec"), module.__dict__)
    if not callable(getattr(module, "model", None)):
        raise Error("the file has no function `model`", help="add `def model(inputs):`, and return a table from it")
    return module.model


def _answer(_method: str, params: Json, channel: Channel) -> Json:
    if importlib.util.find_spec("pyarrow") is None:
        raise Error("Python models need pyarrow", help="run `headwater install`, which adds it")
    from headwater.model import Inputs, to_arrow
    from headwater.sdk.staging import write_staged

    inputs = Inputs(params["inputs"], params["window"], params["timezone"], params["vars"])
    result = _load(params["path"], params["text"])(inputs)
    return write_staged(to_arrow(result), Path(params["staging"]), channel.progress)


def _explain(error: BaseException) -> Json:
    """Adds the line of the model's file that the error passed through last."""
    described = describe_error(error)
    path = getattr(sys.modules.get(_MODULE), "__file__", None)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        lines.append(error.lineno)
    if isinstance(error, ModuleNotFoundError):
        described["help"] = "add its package under `packages:` in headwater.yml, and run `headwater install --update`"
    return {**described, "line": lines[-1] if lines else None}


if __name__ == "__main__":
    serve(_answer, _explain)
