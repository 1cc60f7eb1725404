"""Seeded programs of layers, branches and loops, whose number of rows changes with shapes and with data."""

import itertools
from typing import NamedTuple

import numpy as np
from models import ints

MOST_DEPTH = 3
MOST_ROWS = 12  # Of what a loop carries.
MOST_ELEMENTS_IN_A_ROW = 200
SIDES = (1, 2, 3, 5, 8, 17)


class Tensor(NamedTuple):
    """Tensors with the same `rows` have equally many, and 0 stands for one row."""

    value: object
    rows: int
    width: int
    channels: int

    @property
    def shape(self):
        return [None, self.width, self.channels]


class Block:
    """The statements of one graph. Each is a method that takes a tensor and makes another."""

    new_rows = itertools.count(1)

    def __init__(self, dialect, random, tensors, counts=(), depth=0):
        self.write, self.random, self.tensors, self.counts, self.depth = dialect, random, tensors, counts, depth

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def recent(self):
        return self.pick(self.tensors[-3:] if self.random.random() < 0.7 else self.tensors)

    def floats(self, *shape):
        return self.random.uniform(-1, 1, shape).astype(np.float32)

    def run(self, count):
        layers = [self.activation, self.arithmetic, self.dense, self.convolution, self.pooling, self.norm]
        layers += [self.attention, self.reduction, self.swap, self.join, self.fold, self.repeat, self.pad]
        layers += [self.crop, self.choose_rows]
        for _ in range(count):
            nests = self.depth < MOST_DEPTH and self.random.random() < 0.25 / (1 + self.depth)
            made = self.pick([self.branch, self.loop] if nests else layers)(self.recent())
            if made.width * made.channels > MOST_ELEMENTS_IN_A_ROW:
                made = self.fitted(made, 3, 8)
            self.tensors.append(made)

    def activation(self, x):
        operation = self.pick(["abs", "negate", "relu", "sigmoid", "tanh", "silu", "softmax"])
        if operation == "silu":
            return x._replace(value=self.write.apply("multiply", x.value, self.write.apply("sigmoid", x.value)))
        return x._replace(
            value=self.write.softmax(x.value) if operation == "softmax" else self.write.apply(operation, x.value)
        )

    def arithmetic(self, x):
        def broadcasts(other):
            return other.rows in (0, x.rows) and other.width in (1, x.width) and other.channels in (1, x.channels)

        others = [other.value for other in self.tensors if broadcasts(other)]
        others += [self.floats(), self.floats(x.channels), self.floats(x.width, 1)]
        operation = self.pick(["add", "subtract", "multiply", "maximum", "minimum"])
        return x._replace(value=self.write.apply("tanh", self.write.apply(operation, x.value, self.pick(others))))

    def dense(self, x, channels=None):
        channels = channels or self.pick(SIDES)
        weights = self.floats(channels, x.channels) / np.float32(x.channels**0.5)
        return x._replace(value=self.write.dense(x.value, weights, self.floats(channels)), channels=channels)

    def convolution(self, x):
        channels, size, stride = self.pick(SIDES), self.pick([1, 3, 3]), self.pick([1, 1, 2])
        weights = self.floats(channels, size, size, x.channels) / np.float32(size * x.channels**0.5)
        value = self.write.convolve(x.value, weights, self.floats(channels), stride)
        return Tensor(value, x.rows if stride == 1 else next(self.new_rows), x.width, channels)

    def pooling(self, x):
        return x._replace(value=self.write.max_pool(x.value, self.pick([2, 3])))

    def norm(self, x):
        apply, reduce = self.write.apply, self.write.reduce
        centred = apply("subtract", x.value, reduce("mean", x.value, [2]))
        variance = reduce("mean", apply("multiply", centred, centred), [2])
        normal = apply("divide", centred, apply("sqrt", apply("add", variance, np.array(0.1, np.float32))))
        return x._replace(value=apply("multiply", normal, self.floats(x.channels)))

    def attention(self, x):
        """Over the rows, with a head for each column."""
        heads = self.write.transpose(x.value, [1, 0, 2])
        scores = self.write.matmul(heads, self.write.transpose(x.value, [1, 2, 0]))
        weights = self.write.softmax(self.write.apply("multiply", scores, np.array(0.25, np.float32)))
        return x._replace(value=self.write.transpose(self.write.matmul(weights, heads), [1, 0, 2]))

    def reduction(self, x):
        axis = self.pick([0, 1, 2])
        value = self.write.reduce(self.pick(["mean", "max"]), x.value, [axis])
        return x._replace(value=value, **[{"rows": 0}, {"width": 1}, {"channels": 1}][axis])

    def swap(self, x):
        return Tensor(self.write.transpose(x.value, [0, 2, 1]), x.rows, x.channels, x.width)

    def join(self, x):
        if self.random.random() < 0.5:
            other = self.fitted(self.pick(self.tensors), x.width, x.channels)
            return x._replace(value=self.write.concatenate([x.value, other.value], 0), rows=next(self.new_rows))
        other = self.pick([t for t in self.tensors if (t.rows, t.width) == (x.rows, x.width)])
        value = self.write.concatenate([x.value, other.value], 2)
        return x._replace(value=value, channels=x.channels + other.channels)

    def fold(self, x):
        channels = x.width * x.channels
        return Tensor(self.write.reshape(x.value, [-1, 1, channels]), x.rows, 1, channels)

    def repeat(self, x):
        return x._replace(value=self.write.tile(x.value, [1, 2, 1]), width=2 * x.width)

    def pad(self, x):
        before, after = ([self.pick([0, 1]), self.pick([0, 1]), 0] for _ in range(2))
        value = self.write.pad(x.value, before, after)
        return Tensor(value, next(self.new_rows), before[1] + x.width + after[1], x.channels)

    def count(self, x):
        """From 1 to 3: a constant, an input, or one that follows from a shape."""
        from_shape = self.write.apply("minimum", self.write.row_count(x.value), ints(self.pick([2, 3])))
        return self.pick([from_shape, self.write.constant(ints(2)), *self.counts])

    def first_rows(self, x, count):
        value = self.write.first_rows(x.value, self.write.apply("minimum", self.write.row_count(x.value), count))
        return x._replace(value=value, rows=next(self.new_rows))

    def crop(self, x):
        return self.first_rows(x, self.count(self.pick(self.tensors)))

    def exceeds_threshold(self, x, axes):
        means = self.write.reshape(self.write.reduce("mean", x.value, axes), [-1])
        return self.write.greater(means, self.floats(1) / 4)

    def choose_rows(self, x):
        """It may choose none, so one row is added."""
        chosen = self.write.rows_where(x.value, self.exceeds_threshold(x, [1, 2]))
        value = self.write.concatenate([chosen, self.floats(1, x.width, x.channels)], 0)
        return x._replace(value=value, rows=next(self.new_rows))

    def fitted(self, x, width, channels):
        if x.width != width:
            x = self.swap(self.dense(self.swap(x), width))
        return x if x.channels == channels else self.dense(x, channels)

    def call(self, control, selector, x, body_count):
        """The bodies give tensors like the first few arguments, but for their rows."""
        arguments = [x, self.pick(self.tensors), self.pick(self.tensors)]
        results = arguments[: self.pick([1, 2])]

        def body(dialect, values):
            tensors = [t._replace(value=v, rows=next(self.new_rows)) for t, v in zip(arguments, values, strict=True)]
            inner = Block(dialect, self.random, tensors[::-1], depth=self.depth + 1)
            inner.run(self.pick([0, 1, 3, 5]))
            fitted = [inner.fitted(inner.recent(), like.width, like.channels) for like in results]
            return [inner.first_rows(t, ints(MOST_ROWS)).value if body_count == 1 else t.value for t in fitted]

        bodies = body if body_count == 1 else [body] * body_count
        values = control(selector, [t.value for t in arguments], [t.shape for t in arguments], len(results), bodies)
        made = [t._replace(value=v, rows=next(self.new_rows)) for t, v in zip(results, values, strict=True)]
        self.tensors += made[1:]
        return made[0]

    def branch(self, x):
        on_data = self.exceeds_threshold(self.pick(self.tensors), [0, 1, 2])
        on_count = self.write.greater(self.count(self.pick(self.tensors)), ints(self.pick([1, 2])))
        return self.call(self.write.branch, self.pick([on_data, on_count]), x, 2)

    def loop(self, x):
        turns = self.write.apply("subtract", self.count(self.pick(self.tensors)), ints(self.pick([0, 1])))
        return self.call(self.write.loop, turns, x, 1)


def random_program(dialect, seed):
    """The bytes of a file, and several lists of inputs. Every dialect gives the same program for a seed."""
    random = np.random.default_rng(seed)
    sides = [[int(side) for side in random.choice(SIDES, 2)] for _ in range(2)]
    tensors = [Tensor(dialect.input(np.float32, [None, *row]), next(Block.new_rows), *row) for row in sides]
    block = Block(dialect, random, tensors, counts=[dialect.input(np.int32, [1])])
    block.run(block.pick([4, 8, 16]))
    file = dialect.file([block.tensors[-1].value, block.recent().value, block.pick(block.tensors).value])

    def inputs():
        return [*(block.floats(block.pick([1, 2, 3, 6, 19]), *row) for row in sides), ints(block.pick([1, 2, 3]))]

    feeds = [inputs() for _ in range(5)]
    return file, [*feeds, feeds[0]]
