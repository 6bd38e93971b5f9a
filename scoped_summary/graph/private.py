"""Every name of TensorFlow's or Keras's that we use though it is not public, with its purpose.

They will move. Each is looked up when it is needed, and a missing one costs only its feature, with
a warning. The tests hold them against the oldest and the newest release, and remove each in turn.
"""

import importlib
import operator
import sys
from typing import Any, NamedTuple

from scoped_summary import errors

_PYTHON = "tensorflow.python"
_TRACING = f"{_PYTHON}.eager.polymorphic_function.tracing_compilation"
_LEAVE_V1_FLOW = "pass summaries out of v1 branches and loops"


class Name(NamedTuple):
    """A private name.

    Attributes:
        module: The module that has it, or `None` for an attribute of a graph.
        path: Its dotted path from there.
        purpose: What cannot be done without it.
    """

    module: str | None
    path: str
    purpose: str


NAMES = {
    "is_control_flow": Name(
        None, "is_control_flow_graph", "tell a branch or loop from a function, except by its name"
    ),
    "orders_ops": Name(
        None,
        "_add_control_dependencies",
        "pass summaries out of branches, loops and inner functions",
    ),
    "capture_by_reference": Name(
        None,
        "function_captures._capture_by_ref",
        "give a traced function its caller's conditions and variables at each call",
    ),
    "v1_context": Name(None, "_get_control_flow_context", "notice v1 branches and loops"),
    "set_v1_context": Name(None, "_set_control_flow_context", _LEAVE_V1_FLOW),
    "add_loop_counter": Name(
        f"{_PYTHON}.ops.control_flow_ops", "WhileContext.AddForwardLoopCounter", _LEAVE_V1_FLOW
    ),
    "add_control_input": Name("tensorflow", "Operation._add_control_input", _LEAVE_V1_FLOW),
    "names_in_use": Name(None, "_names_in_use", "find hidden name scopes in captured names"),
    "create_handle_data": Name(
        f"{_PYTHON}.ops.handle_data_util", "create_handle_data", "take gradients past summaries"
    ),
    "set_handle_data": Name(
        f"{_PYTHON}.ops.handle_data_util", "set_handle_data", "take gradients past summaries"
    ),
    "xla_context": Name(
        "tensorflow", "__internal__.get_enclosing_xla_context", "keep strings out of XLA"
    ),
    "in_save_context": Name(
        f"{_PYTHON}.saved_model.save_context",
        "in_save_context",
        "keep summaries out of a SavedModel",
    ),
    "summary_state": Name(
        f"{_PYTHON}.ops.summary_ops_v2",
        "_summary_state",
        "honour tf.summary's record_if and writers under capture()",
    ),
    "v1_summary_module": Name(f"{_PYTHON}.summary", "summary", "capture the v1 helpers' summaries"),
    "v2_summary_module": Name(f"{_PYTHON}.ops", "summary_ops_v2", "capture the helpers' summaries"),
    "replica_thread": Name(
        f"{_PYTHON}.distribute.mirrored_run",
        "_MirroredReplicaThread",
        "carry a capture() into a strategy's replicas",
    ),
    "trace_keys": Name(
        f"{_PYTHON}.eager.polymorphic_function",
        "function_context",
        "trace a function again under capture()",
    ),
    # These are looked for on the stack. `graph/internals.py` says why.
    "tracing_function": Name(
        _TRACING, "_create_concrete_function", "notice XLA under get_concrete_function"
    ),
    "recompute_function": Name(
        f"{_PYTHON}.ops.custom_gradient", "recompute_grad", "skip tf.recompute_grad's second pass"
    ),
}
# The attribute that `jit_compile=True` gives a function.
MUST_COMPILE = "_XlaMustCompile"
# The attribute that lists the variables which a branch, a loop or a call only reads.
READ_ONLY_INPUTS = "_read_only_resource_inputs"
# The function within `recompute_grad` that makes the second pass.
SECOND_PASS = "inner_recompute_grad"
# The variables of Keras's `rnn` that exist once it begins, and once it has made, its trial call.
BEFORE_TRIAL_CALL, AFTER_TRIAL_CALL = "input_time_zero", "output_time_zero"
# A variable of this name is made anew each time that its op runs, and freed with its handle.
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

_warned: set[str] = set()


def find(key: str, graph: object = None) -> Any:
    """Returns what a name stands for, or warns and returns `None`."""
    module, path, _ = NAMES[key]
    try:
        owner = (
            graph if module is None else sys.modules.get(module) or importlib.import_module(module)
        )
        return operator.attrgetter(path)(owner)
    except (AttributeError, ImportError):
        warn_of_missing(key)
        return None


def warn_of_missing(key: str) -> None:
    """Warns once that a private name is missing, and which feature is lost."""
    if key not in _warned:
        _warned.add(key)
        module, path, purpose = NAMES[key]
        errors.warn(
            f"This TensorFlow has no {module or 'Graph'}.{path} as we know it, so scoped-summary "
            f"cannot {purpose}. Update scoped-summary, or use an earlier TensorFlow."
        )
