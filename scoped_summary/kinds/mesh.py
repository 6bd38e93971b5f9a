"""Point clouds and triangle meshes. Vertices, faces and colours each have a tag."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from tensorboard.plugins.mesh.plugin_data_pb2 import MeshPluginData

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import pixels, tensor
from scoped_summary.kinds.kind import Inputs, Subject
from scoped_summary.values.arrays import Array, to_real_array


@dataclasses.dataclass(frozen=True)
class MeshKind(tensor.PluginKind):
    """A mesh: vertices, with optional faces and colours, as for `Run.mesh`.

    Attributes:
        scene: JSON for the viewer's camera, lights and material.
        color_range: The values for none and all of a colour. By default, the dtype decides.
    """

    name = "mesh"
    plugin = "mesh"
    suffix = "_VERTEX"

    scene: str = "{}"
    color_range: pixels.Range | None = None

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        vertices = _to_batch(inputs["value"], subject.label).astype(np.float32)
        parts = {MeshPluginData.VERTEX: vertices}
        if inputs.get("faces") is not None:
            parts[MeshPluginData.FACE] = _to_faces(inputs["faces"], vertices, subject.label)
        if inputs.get("colors") is not None:
            parts[MeshPluginData.COLOR] = self._to_colors(inputs["colors"], vertices, subject)
        shared = {"components": sum(1 << part for part in parts), "json_config": self.scene}
        values = []
        for part, array in parts.items():
            data = MeshPluginData(content_type=part, shape=array.shape, **shared)
            metadata = self.metadata(data.SerializeToString())
            values += [
                Summary.Value(metadata=metadata, tensor=tensor.to_proto(array, subject.label))
            ]
        return values

    def put_tags(self, values: Sequence[Summary.Value], tag: str) -> None:
        for value in values:
            data = MeshPluginData.FromString(value.metadata.plugin_data.content)
            data.name = tag  # The viewer joins the parts by this.
            value.metadata.plugin_data.content = data.SerializeToString()
            value.tag = f"{tag}_{MeshPluginData.ContentType.Name(data.content_type)}"

    def _to_colors(self, given: Any, vertices: Array, subject: Subject) -> Array:
        colors = _to_batch(given, f"colors of {subject.label}")
        if colors.shape[1] != vertices.shape[1] or len(colors) not in (1, len(vertices)):
            raise ValueError(
                f"{subject.label} has vertices of shape {vertices.shape} and colors of shape "
                f"{colors.shape}. Pass red, green and blue for each vertex."
            )
        is_share = colors.dtype.kind not in "iu" and not (colors > 1).any()
        low, high = self.color_range or (0, 1 if is_share else 255)
        if not ((colors >= low) & (colors <= high)).all():
            subject.notify(f"has colors outside [{low}, {high}], which are clipped")
        return np.broadcast_to(pixels.to_uint8(colors, (low, high)), vertices.shape)


def _to_batch(given: Any, label: str) -> Array:
    array = to_real_array(given, label)
    if array.ndim not in (2, 3) or array.shape[-1] != 3:
        raise ValueError(f"{label} has shape {array.shape}. Pass (count, 3), or a batch of that.")
    return array[None] if array.ndim == 2 else array


def _to_faces(given: Any, vertices: Array, label: str) -> Array:
    faces, (meshes, count, _) = _to_batch(given, f"faces of {label}"), vertices.shape
    if len(faces) not in (1, meshes):
        raise ValueError(
            f"{label} has {meshes} meshes, but faces for {len(faces)}. Pass faces for each."
        )
    if not ((faces >= 0) & (faces < count) & (faces % 1 == 0)).all():
        raise ValueError(f"faces of {label} must be indices of its vertices, 0 to {count - 1}.")
    return np.broadcast_to(faces.astype(np.int32), (meshes, *faces.shape[1:]))
