"""One small model in each framework, mapped or in a Python loop."""

import functools
import weakref

import numpy as np
import tensorflow as tf
from absl.testing import absltest, parameterized

import scoped_summary as ss
from scoped_summary import stats, testing
from tests import support, tf_support

WEIGHTS = np.float32([[1, 2], [3, -4], [0, 8]])
INPUTS = np.float32([1, 2])
MEMBERS = ["a", "b", "c"]


def model(summary, library, weights, x):
    total = getattr(library, "reduce_sum", None) or library.sum
    scoped = summary if isinstance(summary, ss.ArraySummary) else tf
    summary.scalar("loss", total(weights * x))
    summary.scalar("constant", 7)
    with scoped.name_scope("hidden"):
        stats.activation(summary, "w", weights)
        summary.image("picture", library.reshape(weights, (1, 1, 2, 1)))
    with summary.record_if(weights[0] > 0):
        summary.scalar("first", weights[0])
    if isinstance(summary, ss.ArraySummary):
        summary.text("note", "hello")
    return summary.collect()


class TransformsTest(tf_support.TestCase, testing.SummaryAssertions):
    def contents(self, write):
        with ss.Writer(logdir := self.top / str(len(list(self.top.iterdir())))) as writer:
            write(writer)
        logs = ss.read(logdir)
        return {
            (run, tag): [
                (
                    p.step,
                    round(p.value, 5)
                    if kind == "scalar"
                    else getattr(p.value, "data", str(p.value)),
                )
                for p in logs.points(run, tag, kind)
            ]
            for run in logs.runs
            for tag, kind in logs.tags(run).items()
            if tag != "note"
        }

    def looped(self, cls, library, convert):
        def write(writer):
            for member, weights in zip(MEMBERS, WEIGHTS, strict=True):
                for step, x in enumerate(INPUTS):
                    writer.write(model(cls(member), library, convert(weights), float(x)), step)

        return self.contents(write)

    @functools.cached_property
    def expected(self):
        found = self.looped(ss.ArraySummary, np, np.asarray)
        self.assertEqual(found["b", "loss"], [(0, -1), (1, -2)])
        self.assertEqual(found["b", "hidden/activation/w/norm"][0], (0, 5))
        self.assertNotIn(("c", "first"), found)
        return found

    def check_mapped(self, values):
        self.assertEqual(
            self.contents(lambda w: w.write(values, range(2), members=MEMBERS)), self.expected
        )

    @parameterized.parameters(ss.ArraySummary, ss.ScopedSummary)
    def test_tensorflow(self, cls):
        self.assertEqual(self.looped(cls, tf, tf.constant), self.expected)
        summary = cls()

        def member(weights):
            return tf.vectorized_map(lambda x: model(summary, tf, weights, x), INPUTS)

        self.check_mapped(tf.vectorized_map(member, WEIGHTS))

    def test_jax(self):
        jax = support.require("jax")
        self.assertEqual(self.looped(ss.ArraySummary, jax.numpy, jax.numpy.asarray), self.expected)

        @functools.partial(jax.jit, static_argnums=0)
        def train(summary, all_weights):
            def step(weights, x):
                differentiate = jax.grad(
                    lambda w: (w.sum(), model(summary, jax.numpy, w, x)), has_aux=True
                )
                return weights, differentiate(weights)[1]

            return jax.vmap(lambda weights: jax.lax.scan(step, weights, INPUTS)[1])(all_weights)

        self.check_mapped(train(ss.ArraySummary(), WEIGHTS))

    def test_pytorch(self):
        torch, summary = support.require("torch"), ss.ArraySummary()
        self.assertEqual(self.looped(ss.ArraySummary, torch, torch.tensor), self.expected)
        over_steps = torch.func.vmap(functools.partial(model, summary, torch), (None, 0))
        self.check_mapped(
            torch.func.vmap(over_steps, (0, None))(torch.tensor(WEIGHTS), torch.tensor(INPUTS))
        )

    @parameterized.parameters(False, True)
    def test_deep_in_a_pytorch_module(self, is_compiled):
        torch, summary = support.require("torch"), ss.ArraySummary()

        class Probe(torch.nn.Linear):
            def forward(self, x):
                summary.tensor("weight", self.weight)
                summary.scalar("sum", x.sum())
                return super().forward(x)

        net = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Sequential(probe := Probe(1, 1)))
        forward = torch.compile(net, backend="aot_eager") if is_compiled else net
        for number in (1.0, 2.0, 3.0):
            before, x = probe.weight.item(), torch.full([1], number, requires_grad=True)
            forward(x).backward()
            torch.optim.SGD(net.parameters(), 1).step()
            x = weakref.ref(x)
            self.assertTrue(is_compiled or x() is None)
            found = testing.parse(summary.collect())
            self.assertEqual((found["weight"].item(), found["sum"]), (before, number))

    def test_in_a_flax_module_whose_arrays_are_donated(self):
        jax, nn = support.require("jax"), support.require("flax.linen")

        class Net(nn.Module):
            summary: ss.ArraySummary

            @nn.compact
            def __call__(self, x):
                self.summary.scalar("sum", x.sum())
                return nn.Dense(1, bias_init=nn.initializers.ones)(x)

        net = Net(summary := ss.ArraySummary())
        params = net.init(jax.random.key(0), np.ones(2))
        stats.model(summary, params["params"])
        step = jax.jit(lambda p, x: (p, net.apply(p, x), summary.collect()), donate_argnums=0)
        inside = step(params, np.ones(2) * 3)[2]
        self.assertEqual(testing.parse(inside), {"sum": 6})
        self.assertScalars(summary, {"sum": 2, "parameter/Dense_0/bias/norm": 1})

    def test_a_value_outlives_grad_within_one_jit(self):
        jax, summary = support.require("jax"), ss.ArraySummary()

        def loss(x):
            summary.scalar("loss", x * x)
            return x * x

        slope, values = jax.jit(lambda x: (jax.grad(loss)(x), summary.collect()))(3.0)
        self.assertEqual((slope, testing.parse(values)), (6, {"loss": 9}))

    @parameterized.parameters("jit", "constant", "grad", "torch", "tensorflow")
    def test_a_value_that_was_left_behind(self, where):
        summary = ss.ArraySummary()

        def declare(x):
            summary.scalar("left", 1 if where == "constant" else x)
            return x

        if where == "torch":
            torch = support.require("torch")
            torch.func.vmap(declare)(torch.ones(2))
        elif where == "tensorflow":
            tf.function(declare)(tf.constant(1.0))
        elif where == "grad":
            support.require("jax").grad(declare)(1.0)
        else:
            support.require("jax").jit(declare)(1.0)
        self.assertRaisesRegex(ValueError, "'left' was declared.*Call collect", summary.collect)
        self.assertEmpty(summary.collect())

    @parameterized.parameters("jit", "cond", "remat", "tensorflow")
    def test_one_that_was_left_in_an_inner_trace(self, where):
        summary = ss.ArraySummary()

        def declare():
            summary.scalar("left", 1.0)
            return 0.0

        if where == "tensorflow":
            outer, inner = tf.function, lambda x: tf.cond(x > 0, declare, declare)
        else:
            outer = (jax := support.require("jax")).jit
            inner = {
                "jit": lambda x: jax.jit(declare)(),
                "cond": lambda x: jax.lax.cond(x > 0, declare, declare),
                "remat": lambda x: jax.checkpoint(declare)(),
            }[where]
        with self.assertRaisesRegex(ValueError, "'left' was declared"):
            outer(lambda x: (inner(x), summary.collect()))(np.array(1.0))

    @parameterized.parameters("jax", "torch")
    def test_an_inner_collect_leaves_the_outer_values(self, framework):
        summary, module = ss.ArraySummary(), support.require(framework)

        def member(x):
            summary.scalar("constant", 7_000_000_000)
            return summary.collect()

        def outer(x):
            summary.scalar("rate", x[0])
            return module.vmap(member)(x), summary.collect()

        is_jax = framework == "jax"
        inner, own = module.jit(outer)(np.ones(2)) if is_jax else outer(module.ones(2))
        with ss.Writer(self.logdir) as writer:
            writer.write(inner, 0, members=[0.5, np.int8(2)])
            writer.write(own, 0)
        rows = ss.read(self.logdir).to_pandas()[["run", "tag", "value"]].to_numpy().tolist()
        self.assertEqual(rows, [[".", "rate", 1], ["0.5", "constant", 7e9], ["2", "constant", 7e9]])

    @parameterized.product(way=["jit", "torch", "tensorflow", "tf.function"], x=[2.0, -3.0, 0.0])
    def test_a_false_condition_keeps_the_earlier_value(self, way, x):
        summary = ss.ArraySummary()

        def declare(x):
            with summary.record_if(x > 0):
                summary.scalar("size", x)
            with summary.record_if(x < 0):
                summary.scalar("size", 3)
            return summary.collect()

        if way == "jit":
            found = support.require("jax").jit(declare)(x)
        elif way == "torch":
            found = declare(support.require("torch").tensor(x))
        else:
            found = (tf.function(declare) if way == "tf.function" else declare)(tf.constant(x))
        self.assertEqual(testing.parse(found), {"size": abs(x)} if x else {})

    def test_wide_host_values_pass_through_jit(self):
        summary, wide = ss.ArraySummary(), [2**40, 1]
        found = support.require("jax").jit(lambda: summary.tensor("t", wide) or summary.collect())()
        self.assertEqual(testing.parse(found)["t"].tolist(), wide)


if __name__ == "__main__":
    absltest.main()
