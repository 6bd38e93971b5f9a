"""`SummaryWriter`: PyTorch's interface, on a `Run`."""

import json
import os
import posixpath
import socket
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import figure as figures
from scoped_summary.kinds import pr_curve, tensor
from scoped_summary.kinds.audio import AudioKind
from scoped_summary.kinds.embedding import EmbeddingKind
from scoped_summary.kinds.histogram import Histogram, HistogramKind
from scoped_summary.kinds.image import ImageKind
from scoped_summary.kinds.mesh import MeshKind
from scoped_summary.kinds.pr_curve import DEFAULT_THRESHOLDS, PrCurve, PrCurveKind
from scoped_summary.kinds.scalar import ScalarKind, pack_float32
from scoped_summary.kinds.tensor import TensorKind
from scoped_summary.kinds.text import TextKind
from scoped_summary.kinds.video import VideoKind
from scoped_summary.torch import embeddings, histograms, pictures, sessions
from scoped_summary.torch.file_writer import FileWriter, open_run
from scoped_summary.values import arguments
from scoped_summary.values.arguments import MAX_STEP, MIN_STEP
from scoped_summary.values.arrays import to_array, to_real_array
from scoped_summary.writer.filewriter import to_step
from scoped_summary.writer.run import Run


class SummaryWriter:
    """`torch.utils.tensorboard.SummaryWriter`, with the same arguments, tags and folders.

    Without a `global_step` the step is 0, and without a `walltime` it is now. Logging after
    `close` reopens it. docs/migrating.md lists where it differs on purpose.

    Args:
        log_dir: A folder or a URL. By default, `runs/` with the time, the host and `comment`.
        comment: The end of that default.
        purge_step: The first step that will be logged again, as for `Run.resume`.
        max_queue: Not used: the queue is bounded by its bytes.
        flush_secs: The longest that data waits, if that is sooner than `Writer`'s default.
        filename_suffix: The end of the event files' names.

    Attributes:
        run: The `Run` that it logs to, unless a subclass has a `run` of its own.

    Examples:
        >>> with SummaryWriter("runs/dnn") as writer:
        ...     writer.add_scalar("Loss/train", 0.5, 1)
    """

    run: Run
    file_writer: FileWriter
    all_writers: dict[str, FileWriter]

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        if "/" in filename_suffix or os.sep in filename_suffix:
            raise ValueError(f"filename_suffix is {filename_suffix!r}. Leave its slash out.")
        default = f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.log_dir = log_dir or os.path.join("runs", default)
        self.purge_step, self.max_queue = purge_step, max_queue
        self.flush_secs, self.filename_suffix = flush_secs, filename_suffix
        self.default_bins = histograms.DEFAULT_EDGES.tolist()
        _attach(self, run := open_run(self.log_dir, flush_secs, filename_suffix))
        if purge_step is not None:
            run.resume(to_step(purge_step))

    def __enter__(self) -> "SummaryWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))  # A copy, since a subclass may delete from it.

    def get_logdir(self) -> Any:
        """Returns `log_dir`."""
        return self.log_dir

    def flush(self) -> None:
        """Writes what was logged, so that it survives this process being killed."""
        for writer in list((self.all_writers or {}).values()):
            writer.flush()

    def close(self) -> None:
        """Flushes, and syncs to disk."""
        for writer in list((self.all_writers or {}).values()):
            writer.close()

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: Any = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Logs one number, as float32 unless both `new_style` and `double_precision` are set.

        Args:
            tag: The chart's name.
            scalar_value: The number.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
            new_style: Whether PyTorch would store a tensor. It is needed for `double_precision`.
            double_precision: Whether to store it as float64.
        """
        if walltime is None and not double_precision:
            try:
                writer = self.file_writer
                prefix = writer.known_scalars[tag]
                if type(scalar_value) is not float:
                    scalar_value = arguments.to_float(scalar_value, tag)
                data = prefix + pack_float32(scalar_value)
            except Exception:  # The tag is new, or the long way has a better answer.
                pass
            else:
                if type(global_step) is not int or not MIN_STEP <= global_step <= MAX_STEP:
                    global_step = to_step(global_step)
                writer.put_scalars(global_step, data)
                return
        writer = self.__writer
        subject = writer.subject("scalar", tag)
        number = arguments.to_float(scalar_value, subject.label)
        if new_style and double_precision:
            subject.notify("is float64, which TensorBoard shows only with --load_fast=false")
            proto = tensor.to_proto(number, subject.label)
            value = Summary.Value(tag=tag, metadata=ScalarKind.metadata(), tensor=proto)
            writer.add_values([value], global_step, walltime)
        else:
            writer.add_number(tag, number, global_step, walltime)

    def add_scalars(
        self, main_tag: str, tag_scalar_dict: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Logs each number as `main_tag`, in a sub-folder of its own, so that they overlay.

        Args:
            main_tag: The chart's name.
            tag_scalar_dict: The values by curve. Each curve gets a sub-folder.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
        """
        for key, number in tag_scalar_dict.items():
            writer = self.__beneath(f"{main_tag.replace('/', '_')}_{_spelled(key)}")
            writer.add_encoded(ScalarKind(), main_tag, {"value": number}, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: Any,
        metric_dict: Any,
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: Any = None,
    ) -> None:
        """Logs hyperparameters and their results in a sub-folder, by default named for the time.

        Args:
            hparam_dict: The hyperparameters.
            metric_dict: The results.
            hparam_domain_discrete: The values that each hyperparameter can take.
            run_name: The sub-folder's name.
            global_step: The step.
        """
        if not (isinstance(hparam_dict, Mapping) and isinstance(metric_dict, Mapping)):
            raise TypeError("add_hparams takes two dicts: the hyperparameters and the metrics.")
        run_name = _spelled(run_name or time.time())
        subject = self.__writer.subject("hparams", run_name)
        records = sessions.records(hparam_dict, metric_dict, hparam_domain_discrete or {}, subject)
        # All is checked first, because a refused call's folder would hide the next call's.
        global_step = to_step(global_step)
        numbers = {
            tag: arguments.to_float(number, self.__writer.subject("scalar", tag).label)
            for tag, number in metric_dict.items()
        }
        writer = self.__beneath(run_name)
        for record in records:
            writer.add_values([record], global_step, None)
        for tag, number in numbers.items():
            writer.add_encoded(ScalarKind(), tag, {"value": number}, global_step, None)
        writer.flush()

    def add_tensor(
        self, tag: str, tensor: Any, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Logs a tensor as it is.

        Args:
            tag: The chart's name.
            tensor: The tensor.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
        """
        metadata = TensorKind.metadata()
        metadata.plugin_data.plugin_name = "tensor"
        kind = TensorKind(metadata.SerializeToString().hex())
        self.__writer.add_encoded(kind, tag, {"value": tensor}, global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = "tensorflow",
        walltime: Any = None,
        max_bins: int | None = None,
    ) -> None:
        """Logs a distribution, in TensorFlow's buckets or in any `bins` of `numpy.histogram`.

        Args:
            tag: The chart's name.
            values: Numbers in any shape.
            global_step: The step.
            bins: `"tensorflow"`, or what `numpy.histogram` takes.
            walltime: The time in seconds since 1970, if not now.
            max_bins: At most how many buckets to keep.
        """
        bins = self.default_bins if isinstance(bins, str) and bins == "tensorflow" else bins
        subject = self.__writer.subject("histogram", tag)
        inputs = {"value": histograms.summarize(values, bins, max_bins, subject)}
        self.__writer.add_encoded(HistogramKind(), tag, inputs, global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs a histogram that is counted already, with each bucket's upper limit.

        Args:
            tag: The chart's name.
            min: The least value.
            max: The greatest.
            num: How many there are.
            sum: Their sum.
            sum_squares: The sum of their squares.
            bucket_limits: Each bucket's upper edge.
            bucket_counts: Each bucket's count.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
        """
        label = self.__writer.subject("histogram", tag).label
        limits, counts = (
            to_real_array(arguments.unviewed(each), label)
            for each in (bucket_limits, bucket_counts)
        )
        if limits.shape != counts.shape:
            raise ValueError(
                f"{label} has {limits.size} bucket_limits for {counts.size} counts. Pass one each."
            )
        totals: Any = [
            arguments.to_float(each, label) for each in (num, min, max, sum, sum_squares)
        ]
        inputs = {"value": Histogram(np.r_[totals[1], limits], counts, *totals)}
        self.__writer.add_encoded(HistogramKind(), tag, inputs, global_step, walltime)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        dataformats: str = "CHW",
    ) -> None:
        """Logs a picture of uint8, or of anything else within [0, 1].

        Args:
            tag: The chart's name.
            img_tensor: The pixels: uint8, or floats from 0 to 1.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
            dataformats: The order of the axes, in the letters N, C, H and W.
        """
        batch = pictures.to_batch(img_tensor, dataformats, self.__writer.subject("image", tag))
        inputs = {"value": pictures.to_grid(batch)}
        self.__writer.add_encoded(ImageKind(), tag, inputs, global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Logs a batch as one picture, eight to a row.

        Args:
            tag: The chart's name.
            img_tensor: The pixels: uint8, or floats from 0 to 1.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
            dataformats: The order of the axes, in the letters N, C, H and W.
        """
        SummaryWriter.add_image(self, tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: Any = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        """Logs a picture with (left, top, right, bottom) boxes drawn on it.

        Args:
            tag: The chart's name.
            img_tensor: The pixels: uint8, or floats from 0 to 1.
            box_tensor: A row of left, top, right and bottom for each box.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
            rescale: A factor for the image's size.
            dataformats: The order of the axes, in the letters N, C, H and W.
            labels: A caption for each box.
        """
        subject = self.__writer.subject("image", tag)
        picture = pictures.to_grid(pictures.to_batch(img_tensor, dataformats, subject))
        inputs = {"value": pictures.with_boxes(picture, box_tensor, labels, rescale, subject)}
        self.__writer.add_encoded(ImageKind(), tag, inputs, global_step, walltime)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: Any = None,
        close: bool = True,
        walltime: Any = None,
    ) -> None:
        """Logs a matplotlib figure, or a list of them as one picture.

        Args:
            tag: The chart's name.
            figure: A matplotlib figure, or a list of them.
            global_step: The step.
            close: Whether to close it afterwards.
            walltime: The time in seconds since 1970, if not now.
        """
        listed = figure if isinstance(figure, list) else [figure]
        # Subclasses' `add_image` expect what PyTorch would pass.
        batch = pictures.from_figures(listed).transpose(0, 3, 1, 2)
        picture, axes = (batch, "NCHW") if listed is figure else (batch[0], "CHW")
        self.add_image(tag, picture, global_step, walltime, dataformats=axes)
        for each in listed if close else ():
            figures.close_figure(each)

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: Any = None,
        fps: float = 4,
        walltime: Any = None,
    ) -> None:
        """Logs (clips, time, channels, height, width) as one GIF.

        Args:
            tag: The chart's name.
            vid_tensor: Clips shaped (batch, time, channels, height, width).
            global_step: The step.
            fps: Frames per second.
            walltime: The time in seconds since 1970, if not now.
        """
        inputs = {"value": pictures.to_frames(vid_tensor, self.__writer.subject("video", tag))}
        self.__writer.add_encoded(VideoKind(fps), tag, inputs, global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: float = 44100,
        walltime: Any = None,
    ) -> None:
        """Logs one channel of samples within [-1, 1].

        Args:
            tag: The chart's name.
            snd_tensor: Mono samples within [-1, 1].
            global_step: The step.
            sample_rate: Samples per second.
            walltime: The time in seconds since 1970, if not now.
        """
        label = self.__writer.subject("audio", tag).label
        samples = np.atleast_1d(to_real_array(snd_tensor, label).squeeze()).astype(float)
        if samples.ndim != 1:
            raise ValueError(f"{label} has shape {samples.shape}. Pass (1, frames).")
        inputs = {"value": samples, "sample_rate": sample_rate}
        self.__writer.add_encoded(AudioKind(), tag, inputs, global_step, walltime)

    def add_text(
        self, tag: str, text_string: str, global_step: Any = None, walltime: Any = None
    ) -> None:
        """Logs Markdown as `tag/text_summary`.

        Args:
            tag: The chart's name.
            text_string: The text, as Markdown.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
        """
        inputs, tag = {"value": [text_string]}, f"{_spelled(tag)}/text_summary"
        self.__writer.add_encoded(TextKind(), tag, inputs, global_step, walltime)

    def add_onnx_graph(self, prototxt: Any) -> None:
        """Logs the graph of an ONNX file. It needs PyTorch and `onnx`.

        Args:
            prototxt: The ONNX model's file.
        """
        from torch.utils.tensorboard._onnx_graph import load_onnx_graph

        self.__writer.add_onnx_graph(load_onnx_graph(prototxt))

    def add_graph(
        self,
        model: Any,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Logs a module's graph, as PyTorch traces it.

        Args:
            model: The module to trace.
            input_to_model: What to call it with.
            verbose: Whether to print the graph.
            use_strict_trace: The `strict` of `torch.jit.trace`.
        """
        from torch.utils.tensorboard._pytorch_graph import graph

        self.__writer.add_graph(graph(model, input_to_model, verbose, use_strict_trace))

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Any = None,
        tag: str = "default",
        metadata_header: Any = None,
    ) -> None:
        """Saves vectors for the projector, with labels, or rows of them under a header.

        The step may be any text here, such as `"final"`. Readers then list `tag:final`.

        Args:
            mat: The points, shaped (count, dimensions).
            metadata: A label, or a row of labels, for each.
            label_img: A thumbnail for each, channels first.
            global_step: The step.
            tag: The chart's name.
            metadata_header: The headings of the labels' columns.
        """
        subject = self.__writer.subject("embedding", tag)
        inputs = embeddings.inputs_of(mat, metadata, metadata_header, label_img, subject)
        moment = embeddings.moment_of(global_step)
        if moment:  # Step 0 of the plain tag would look like a restart.
            tag, global_step = f"{_spelled(tag)}:{moment}", 0
        self.__writer.add_encoded(EmbeddingKind(moment), tag, inputs, global_step, None)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs precision against recall, at up to 127 thresholds.

        Args:
            tag: The chart's name.
            labels: The true classes, as bools or as 0 and 1.
            predictions: The predicted probabilities, from 0 to 1, in the same shape.
            global_step: The step.
            num_thresholds: The number of thresholds.
            weights: How much each example counts.
            walltime: The time in seconds since 1970, if not now.
        """
        subject = self.__writer.subject("pr_curve", tag)
        scores, truth = (to_real_array(each, subject.label) for each in (predictions, labels))
        if ((scores < 0) | (scores > 1)).any():
            subject.notify("has predictions outside [0, 1], which are clipped. Pass probabilities")
        if ((truth != 0) & (truth != 1)).any():
            subject.notify("has labels other than 0 and 1, which count as true from 0.5 up")
        inputs = pr_curve.inputs_of(truth >= 0.5, scores.clip(0, 1), weights)
        kind = PrCurveKind(min(num_thresholds, DEFAULT_THRESHOLDS))
        self.__writer.add_encoded(kind, tag, inputs, global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs a PR curve that is counted already, so `weights` is not used.

        Args:
            tag: The chart's name.
            true_positive_counts: The true positives at each threshold.
            false_positive_counts: The false positives at each threshold.
            true_negative_counts: The true negatives at each threshold.
            false_negative_counts: The false negatives at each threshold.
            precision: The precision at each.
            recall: The recall at each.
            global_step: The step.
            num_thresholds: The number of thresholds.
            weights: Unused.
            walltime: The time in seconds since 1970, if not now.
        """
        positives = true_positive_counts, false_positive_counts
        rows = *positives, true_negative_counts, false_negative_counts, precision, recall
        inputs = {"value": PrCurve(*(to_array(row, f"pr_curve {tag!r}") for row in rows))}
        kind = PrCurveKind(min(num_thresholds, DEFAULT_THRESHOLDS))
        self.__writer.add_encoded(kind, tag, inputs, global_step, walltime)

    def add_custom_scalars_multilinechart(
        self, tags: Any, category: str = "default", title: str = "untitled"
    ) -> None:
        """Sets a layout of one chart, with a line for each tag that fits one of some patterns.

        Args:
            tags: The scalars to draw.
            category: The chart's section.
            title: The chart's title.
        """
        self.add_custom_scalars({category: {title: ["Multiline", list(tags)]}})

    def add_custom_scalars_marginchart(
        self, tags: Any, category: str = "default", title: str = "untitled"
    ) -> None:
        """Sets a layout of one band, from the tags of its value, lower bound and upper bound.

        Args:
            tags: The value, the lower end and the upper end.
            category: The chart's section.
            title: The chart's title.
        """
        self.add_custom_scalars({category: {title: ["Margin", list(tags)]}})

    def add_custom_scalars(self, layout: Any) -> None:
        """See `Run.layout`.

        Args:
            layout: The charts by category and title.
        """
        self.__writer.reopen()
        self.__writer.run.layout(layout)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Any = None,
        global_step: Any = None,
        walltime: Any = None,
    ) -> None:
        """Logs (batch, count, 3) vertices, with colours up to 255 and faces.

        Args:
            tag: The chart's name.
            vertices: Points shaped (batch, count, 3).
            colors: Red, green and blue for each.
            faces: Triples of their indices.
            config_dict: The viewer's camera, lights and material.
            global_step: The step.
            walltime: The time in seconds since 1970, if not now.
        """
        kind = MeshKind(json.dumps(config_dict or {}, sort_keys=True), color_range=(0, 255))
        if colors is not None:  # The dashboard has no use for alpha.
            colors = np.atleast_1d(to_array(colors, f"colors of mesh {tag!r}"))[..., :3]
        inputs = {"value": vertices, "faces": faces, "colors": colors}
        values = kind.encode(inputs, self.__writer.subject("mesh", tag))
        kind.put_tags(values, tag)
        self.__writer.add_values(values, global_step, walltime)

    def _get_file_writer(self) -> FileWriter:
        return self.__writer

    # These two have mangled names, since users' subclasses know nothing of them.
    @property
    def __writer(self) -> FileWriter:
        """The file writer. As in PyTorch, it is recreated if unset, or if `log_dir` changed."""
        writer: FileWriter | None = self.file_writer
        if not (writer and self.all_writers) or (
            writer.is_closed and str(self.log_dir) not in self.all_writers
        ):
            _attach(self, open_run(self.log_dir, self.flush_secs, self.filename_suffix))
        return self.file_writer

    def __beneath(self, name: str) -> FileWriter:
        own = self.__writer
        if posixpath.normpath(name.strip("/")) == ".":
            return own
        name = posixpath.normpath(name)
        key = f"{self.log_dir}/{name}"
        if key not in self.all_writers:
            if not os.path.isabs(name):
                writer = FileWriter(own.run.split(name))
            elif os.path.realpath(name) == os.path.realpath(own.get_logdir()):
                writer = own  # A common way to keep `add_hparams` in the run's own folder.
            else:
                writer = FileWriter(open_run(name, self.flush_secs, self.filename_suffix))
            self.all_writers[key] = writer
        return self.all_writers[key]


def on_run(run: Run) -> SummaryWriter:
    """Returns a writer for a run that exists already."""
    writer = SummaryWriter.__new__(SummaryWriter)
    writer.log_dir, writer.purge_step, writer.max_queue = run.get_logdir(), None, 10
    writer.flush_secs, writer.filename_suffix = 120, ""
    writer.default_bins = histograms.DEFAULT_EDGES.tolist()
    _attach(writer, run)
    return writer


def _attach(writer: SummaryWriter, run: Run) -> None:
    writer.file_writer = FileWriter(run)
    writer.all_writers = {str(writer.log_dir): writer.file_writer}
    # A subclass may have a `run` of its own.
    if not hasattr(type(writer), "run") and isinstance(getattr(writer, "run", run), Run):
        writer.run = run


def _spelled(name: object) -> str:
    """Converts a name to `str`, using a string enum's value and not its class name."""
    return str.__str__(name) if isinstance(name, str) else str(name)
