"""The table of kinds. Each has one module, which holds all that is particular to it."""

from scoped_summary.events.protos import Summary
from scoped_summary.kinds.audio import AudioKind
from scoped_summary.kinds.embedding import EmbeddingKind
from scoped_summary.kinds.figure import FigureKind
from scoped_summary.kinds.histogram import HistogramKind
from scoped_summary.kinds.hparams import HParamsKind
from scoped_summary.kinds.image import ImageKind
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.layout import LayoutKind
from scoped_summary.kinds.mesh import MeshKind
from scoped_summary.kinds.pr_curve import PrCurveKind
from scoped_summary.kinds.raw import RawKind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.kinds.status import StatusKind
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.kinds.video import VideoKind

KINDS: dict[str, type[Kind]] = {
    kind.name: kind
    for kind in (
        ScalarKind,
        HistogramKind,
        ImageKind,
        VideoKind,
        FigureKind,
        AudioKind,
        TextKind,
        TensorKind,
        PrCurveKind,
        MeshKind,
        EmbeddingKind,
        LayoutKind,
        RawKind,
        HParamsKind,
        StatusKind,
    )
}

_STORED = [kind for kind in KINDS.values() if kind.stored_as() is kind]
_BY_PLUGIN = {kind.plugin: kind for kind in _STORED}
_BY_FIELD = {kind.v1_field: kind for kind in _STORED if kind.v1_field}


def named(name: str) -> type[Kind]:
    """Returns the kind of a name, which must be in the table."""
    if name not in KINDS:
        raise ValueError(f"There is no kind {name!r}. Pass one of {', '.join(KINDS)}.")
    return KINDS[name]


def kind_of(value: Summary.Value, earlier: type[Kind] | None = None) -> type[Kind]:
    """Tells a value's kind, in TensorFlow 1's encodings or TensorFlow 2's.

    A tensor for somebody else's dashboard is still a tensor, and is read as one.

    Args:
        value: One value of a summary.
        earlier: The kind of the tag's earlier values. Writers may leave the metadata off all
            but the first.
    """
    if kind := _BY_FIELD.get(value.WhichOneof("value")):
        return kind
    if plugin := value.metadata.plugin_data.plugin_name:
        return _BY_PLUGIN.get(plugin, TensorKind)
    return earlier or TensorKind
