"""`ArraySummary` at real sizes: binned on the device, sharded, and never waiting."""

import importlib
import itertools
import threading
import warnings

import numpy as np
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import testing
from tests import support

NORMAL = np.random.default_rng(0).normal(size=(50, 40)).astype(np.float32)
ARRAYS = {
    "normal": NORMAL,
    "not finite": np.where(NORMAL > 2, np.inf, np.where(NORMAL < -2, np.nan, NORMAL)),
    "none finite": np.full(500, np.nan, np.float32),
    "constant": np.full(500, 3, np.float32),
    "zeros": np.zeros(500, np.float32),
    "huge": NORMAL * 8e37,
    "tiny": NORMAL * 1e-30,
    "half": (NORMAL * 1e4).astype(np.float16),
    "bool": NORMAL > 0,
    "bytes": np.arange(-128, 128, dtype=np.int8),
    "close integers": np.arange(1000, dtype=np.int32) % 65 + 2_000_000_000,
    "wide integers": (NORMAL * 5e8).astype(np.int32),
}
CONVERTERS = {"jax": "numpy.asarray", "torch": "as_tensor", "tensorflow": "constant"}


def histogram_of(values):
    summary = ss.ArraySummary()
    summary.histogram("h", values)
    collected = summary.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = testing.parse(collected)["h"]
    return found, len(caught), sum(np.asarray(each).nbytes for each in collected.values())


class BinningTest(support.TestCase):
    @parameterized.parameters(itertools.product(CONVERTERS, ARRAYS))
    def test_it_agrees_with_the_host(self, framework, name):
        convert = support.require(framework)
        for part in CONVERTERS[framework].split("."):
            convert = getattr(convert, part)
        wanted, wanted_warnings, _ = histogram_of(ARRAYS[name])
        found, found_warnings, size = histogram_of(convert(ARRAYS[name]))
        self.assertLess(size, 600)
        self.assertEqual(
            (found.count, found.min, found.max, found_warnings),
            (wanted.count, wanted.min, wanted.max, wanted_warnings),
        )
        np.testing.assert_array_equal(found.edges, wanted.edges)
        np.testing.assert_allclose(found.counts.cumsum(), wanted.counts.cumsum(), atol=1)
        np.testing.assert_allclose(
            [found.sum, found.sum_squares], [wanted.sum, wanted.sum_squares], 1e-4
        )

    def test_a_scanned_ensemble(self):
        jax, summary = support.require("jax"), ss.ArraySummary()

        def step(weights, number):
            with summary.record_if(number % 100 == 0):
                summary.histogram("weights", weights)
            return weights + 1, summary.collect()

        def train(weights, steps):
            return jax.lax.scan(step, weights, jax.numpy.arange(steps))[1]

        large = jax.ShapeDtypeStruct((8, 100_000), np.float32)
        shapes = jax.eval_shape(jax.vmap(lambda weights: train(weights, 10_000)), large)
        self.assertLess(sum(each.size * each.dtype.itemsize for each in shapes.values()), 30e6)
        values = jax.vmap(lambda weights: train(weights, 201))(np.arange(600.0).reshape(2, 300))
        with ss.Writer(self.logdir) as writer:
            writer.write(values, range(201), members=["a", "b"])
        found = [
            (e.step, e.summary.value[0].histo.min) for e in support.events(self.logdir / "b")[1:]
        ]
        self.assertEqual(found, [(0, 300), (100, 400), (200, 500)])

    def test_torch_vmap_and_jax_grad(self):
        torch, jax, summary = support.require("torch"), support.require("jax"), ss.ArraySummary()

        def declare(values):
            summary.histogram("h", values)
            return values.sum(), summary.collect()

        mapped = torch.func.vmap(declare)(torch.as_tensor(NORMAL.reshape(2, -1)))[1]
        self.assertEqual(
            testing.parse({k: v[1] for k, v in mapped.items()})["h"].max, NORMAL[25:].max()
        )
        slope, values = jax.grad(declare, has_aux=True)(NORMAL)
        self.assertEqual((slope.sum(), testing.parse(values)["h"].count), (2000, 2000))

    @parameterized.parameters(itertools.product([False, True], ["jax", "torch"]))
    def test_a_repeat_under_a_condition_may_have_another_form(self, holds, framework):
        module, summary = support.require(framework), ss.ArraySummary()
        convert = module.as_tensor if framework == "torch" else module.numpy.asarray

        def declare(condition):
            summary.histogram("h", NORMAL)
            summary.scalar("s", 1.0)
            summary.tensor("t", convert(np.ones(2, np.int32)))
            with summary.record_if(condition):
                summary.histogram("h", convert(NORMAL[:9]))
                summary.scalar("s", convert(2.0))
                summary.tensor("t", convert(np.full(2, 0.5, np.float32)))
            return summary.collect()

        found = testing.parse(
            (module.jit(declare) if framework == "jax" else declare)(convert(holds))
        )
        wanted = (360, 2, np.float32) if holds else (2000, 1, np.int32)
        self.assertEqual((found["h"].count, found["s"], found["t"].dtype), wanted)

    def test_stats_of_more_elements_than_int32_counts(self):
        jax, summary = support.require("jax"), ss.ArraySummary()

        def declare(values):
            ss.stats.activation(summary, "a", values)
            ss.stats.metric(summary, "m", values)
            return summary.collect()

        shapes = jax.eval_shape(declare, jax.ShapeDtypeStruct((3, 2**30), "bfloat16"))
        self.assertLen(shapes, 9)

    def test_nnx_state_stays_on_the_device(self):
        support.require("flax")
        nnx, summary = importlib.import_module("flax.nnx"), ss.ArraySummary()
        rngs = nnx.Rngs(0)
        model = nnx.Sequential(nnx.Linear(100, 50, rngs=rngs), nnx.Dropout(0.5, rngs=rngs))

        def declare(model):
            ss.stats.model(summary, nnx.state(model))
            return summary.collect()

        for values in (declare(model), nnx.jit(declare)(model)):
            self.assertFalse(any(isinstance(each, np.ndarray) for each in values.values()))
            found = testing.parse(values)
            self.assertLen(found, 4)
            self.assertEqual(found["parameter/layers/0/kernel"].count, 5000)


class TorchTest(support.TestCase):
    def setUp(self):
        super().setUp()
        self.torch, self.summary = support.require("torch"), ss.ArraySummary()
        self.device = "cuda" if self.torch.cuda.is_available() else "meta"

    def test_declaring_neither_waits_nor_moves_float64(self):
        torch, summary = self.torch, self.summary
        values = torch.ones(1000, device=self.device)  # A meta tensor has no values to wait for.
        if self.device == "cuda":
            torch.cuda.set_sync_debug_mode("error")
            self.addCleanup(torch.cuda.set_sync_debug_mode, "default")
        summary.scalar("s", 0.1)
        summary.histogram("list", [values[0], 0.1])
        with summary.record_if(values[0] > 0):
            summary.scalar("s", 0.2)
        moved = summary.collect().values()
        self.assertEqual(
            {(each.device.type, each.dtype == torch.float64) for each in moved},
            {(self.device, False)},
        )
        ss.stats.activation(summary, "a", values)
        self.assertEqual({each.device.type for each in summary.collect().values()}, {self.device})

    def test_a_value_that_cannot_be_fetched_costs_only_its_tag(self):
        self.summary.scalar("empty", self.torch.ones((), device="meta"))
        self.summary.scalar("loss", 1)
        with ss.Writer(self.logdir) as writer, self.assertRaisesRegex(ValueError, "'empty'.*meta"):
            writer.write(self.summary.collect(), 0)
        self.assertEqual(support.points(self.logdir), [(0, 1)])

    def test_numpy_bfloat16_beside_torch(self):
        self.summary.scalar("a", self.torch.tensor(1.0))
        bfloat16 = support.require("ml_dtypes").bfloat16
        self.summary.scalar("b", np.array(2, bfloat16))
        self.summary.histogram("c", [self.torch.tensor(1.0), bfloat16(3)])
        found = testing.parse(self.summary.collect())
        self.assertEqual((found["a"], found["b"], found["c"].sum), (1, 2, 4))

    def test_a_hook_on_autograds_own_thread(self):
        torch, summary = self.torch, self.summary
        device, threads = "cuda" if self.device == "cuda" else "cpu", set()

        def declare():
            threads.add(threading.get_ident())
            summary.scalar("slope", 1)

        class Nested(torch.autograd.Function):
            """Past a depth of 60, autograd moves to a thread of its own on a CPU too."""

            @staticmethod
            def forward(context, x, depth):
                context.depth = depth
                return x.clone()

            @staticmethod
            def backward(context, slope):
                with torch.enable_grad():
                    backward(context.depth - 1) if context.depth else declare()
                return slope, None

        def backward(depth):
            Nested.apply(torch.ones((), requires_grad=True, device=device), depth).backward()

        for holds in (False, True):
            with summary.name_scope("net"), summary.record_if(holds):
                backward(0 if device == "cuda" else 70)
            self.assertEqual(testing.parse(summary.collect()), {"net/slope": 1} if holds else {})
        self.assertNotIn(threading.get_ident(), threads)

    def test_a_dtensor_in_two_processes(self):
        self.run_python(f"""
            import os, torch
            from torch.distributed.device_mesh import init_device_mesh
            from torch.distributed.tensor import Shard, distribute_tensor

            def main(rank):
                os.environ["GLOO_SOCKET_IFNAME"] = "lo"
                store = {(self.top / "store").as_uri()!r}
                torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
                mesh = init_device_mesh("cpu", (2,))
                weights = distribute_tensor(torch.arange(1000.0), mesh, [Shard(0)])
                summary = ss.ArraySummary()
                ss.stats.metric(summary, "w", weights, prefix=None)
                summary.scalar("loss", weights.sum())
                with ss.Writer({str(self.logdir)!r}, skip=rank > 0) as writer:
                    writer.write(summary.collect(), 0)
                torch.distributed.barrier()
                torch.distributed.destroy_process_group()

            torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
        """)
        self.assertEqual(support.points(self.logdir), [(0, 499500)])
        self.assertEqual(support.points(self.logdir, "w/avg"), [(0, 499.5)])


class ShardingTest(support.TestCase):
    def test_sharded_batches_and_pmap(self):
        support.require("jax")
        self.run_python(f"""
            import contextlib, os
            os.environ.update(JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="4")
            import jax, numpy as np
            from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
            from scoped_summary import testing
            summary = ss.ArraySummary()

            def declare(batch, holds):
                summary.image("i", batch)
                summary.audio("a", batch[..., 0, 0] / 1000, 8000)
                ss.stats.activation(summary, "s", batch, prefix=None)
                with summary.record_if(holds):
                    summary.histogram("h", batch)
                return summary.collect()

            host = np.arange(8 * 6 * 6 * 3, dtype="f4").reshape(8, 6, 6, 3)
            for kind in (AxisType.Explicit, AxisType.Auto):
                mesh = jax.make_mesh((4,), ("data",), (kind,))
                batch = jax.device_put(host, NamedSharding(mesh, P("data")))
                for context in (contextlib.nullcontext, lambda: jax.set_mesh(mesh)):
                    for function in (declare, jax.jit(declare)):
                        with context():
                            found = testing.parse(function(batch, jax.numpy.array(True)))
                        assert len(found) == 10, list(found)
                        assert found["h"].sum == found["s"].sum == host.sum()

            def local(batch):
                with summary.record_if(jax.lax.axis_index("data") > 0):
                    summary.histogram("h", batch)
                return jax.tree.map(lambda x: x[None], summary.collect())

            mapped = jax.shard_map(local, mesh=mesh, in_specs=P("data"), out_specs=P("data"))
            writer = ss.Writer({str(self.logdir)!r})
            writer.write(mapped(batch), 0, members=list("abcd"))

            def replica(x):
                summary.scalar("loss", jax.lax.pmean(x, "i"))
                return summary.collect()

            values = jax.pmap(replica, "i")(np.arange(4.0))
            try:
                writer.write(values, 0)
            except ValueError as error:
                assert "pmean" in str(error) and "x[0]" in str(error)
                writer.write(jax.tree.map(lambda x: x[0], values), 0)
        """)
        self.assertEqual(ss.read(self.logdir).runs, [".", "b", "c", "d"])
        self.assertEqual(support.points(self.logdir), [(0, 1.5)])

    def test_an_array_that_spans_two_hosts(self):
        support.require("jax")
        self.run_python(f"""
            import multiprocessing, os, socket
            os.environ["JAX_PLATFORMS"] = "cpu"
            with socket.create_server(("127.0.0.1", 0)) as free:
                address = f"127.0.0.1:{{free.getsockname()[1]}}"

            def main(rank):
                import jax, numpy as np
                from jax.sharding import NamedSharding, PartitionSpec as P
                jax.distributed.initialize(
                    address, 2, rank, None, "deactivate", coordinator_bind_address=address
                )
                sharding = NamedSharding(jax.make_mesh((2,), ("data",)), P("data"))
                spanning = jax.make_array_from_process_local_data(sharding, np.ones(2, "f4"))
                summary = ss.ArraySummary()
                summary.tensor("wide", spanning)
                summary.scalar("loss", 1)
                with ss.Writer({str(self.logdir)!r}, skip=rank > 0) as writer:
                    try:
                        writer.write(summary.collect(), 0)
                    except ValueError as error:
                        writer.run().text("error", str(error), 0)
                jax.distributed.shutdown()

            fork = multiprocessing.get_context("fork")
            ranks = [fork.Process(target=main, args=[r]) for r in (0, 1)]
            [each.start() for each in ranks], [each.join() for each in ranks]
            assert [each.exitcode for each in ranks] == [0, 0]
        """)
        self.assertEqual(support.points(self.logdir), [(0, 1)])
        self.assertRegex(str(support.events(self.logdir)), "wide.*across hosts.*process_allgather")


class DefaultDeviceTest(support.TestCase):
    def test_host_values_stay_on_the_host_under_another_default_device(self):
        torch = support.require("torch")
        summary, value = ss.ArraySummary(), torch.tensor(2.0)
        with torch.device("meta"):
            summary.scalar("tensor", value)
            summary.scalar("number", 3.0)
            collected = summary.collect()
        self.assertEqual(ss.testing.parse(collected), {"tensor": 2, "number": 3})


if __name__ == "__main__":
    absltest.main()
