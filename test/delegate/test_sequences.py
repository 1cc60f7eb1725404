"""Recurrent layers, signals, volumes, SSD post-processing and MediaPipe's landmark operators."""

import itertools

import numpy as np
from comparison import Comparison
from engines import Delegated, Engine, assert_same, run_program
from flatbuffers import flexbuffers
from models import RELU, RELU6, SAME, TANH, VALID, Model, codes, floats, ints, options, scales

ABSENT = -1
BATCH, STEPS, CHANNELS, UNITS = 2, 5, 7, 8


class Weights:
    """Hands out constants that all differ. With `step`, they are codes of about that scale."""

    def __init__(self, model, step=None):
        self.model, self.step, self.count = model, step, 0

    def reals(self, *shape):
        self.count += 1
        return floats(*shape, low=-0.5 - self.count / 100, high=0.5)

    def floats(self, *shape):
        return self.model.constant(self.reals(*shape))

    def coded(self, reals, step, dtype):
        return self.model.constant(np.round(reals / step).astype(dtype), scales(step))

    def filter(self, *shape):
        if self.step is None:
            return self.floats(*shape)
        return self.coded(self.reals(*shape), self.step * (1 + self.count / 50), np.int8)

    def scale_of(self, tensor):
        return float(self.model.graph.tensors[tensor].quantization.scale[0])

    def state(self, shape, dtype="float32", quantization=None):
        index = self.model.tensor(dtype, quantization, shape)
        self.model.graph.tensors[index].isVariable = True
        return index


def lstm_weights(weights, coupled=False, peepholes=False, outputs=None, diagonal=False):
    def for_gates(count, make, *shape):
        return [ABSENT if coupled and gate == 0 else make(*shape) for gate in range(count)]

    return [
        *for_gates(4, weights.filter, UNITS, CHANNELS),
        *for_gates(4, weights.filter, *([UNITS] if diagonal else [UNITS, outputs or UNITS])),
        *(for_gates(3, weights.filter, UNITS) if peepholes else [ABSENT] * 3),
        *for_gates(4, weights.floats, UNITS),
        *([weights.filter(outputs, UNITS), weights.floats(outputs)] if outputs else [ABSENT] * 2),
    ]


def sequence(time_major):
    return floats(STEPS, BATCH, CHANNELS) if time_major else floats(BATCH, STEPS, CHANNELS)


class Recurrent(Comparison):
    def compare_twice(self, model, **limits):
        """The second run starts from the state that the first left."""
        self.compare(model, **limits)
        theirs, ours = Engine(model), Delegated(model)
        for engine in (theirs, ours):
            engine.run(model.values)
            engine.interpreter.invoke()
        outputs = [[engine.interpreter.get_tensor(i) for i in model.graph.outputs] for engine in (ours, theirs)]
        assert_same(*outputs, **limits)

    def lstm(self, x, step=None, normalised=False, activation=TANH, time_major=True, **variant):
        model = Model()
        weights = Weights(model, step)
        inputs = [model.input(x), *lstm_weights(weights, **variant)]
        inputs += [weights.state([BATCH, variant.get("outputs") or UNITS]), weights.state([BATCH, UNITS])]
        inputs += [weights.floats(UNITS) if normalised and tensor != ABSENT else ABSENT for tensor in inputs[1:5]]
        common = {"fusedActivationFunction": activation, "cellClip": 0.7, "projClip": 0.4}
        if x.ndim == 2:
            model.add("LSTM", inputs, options("LSTM", **common))
        else:
            own = {"timeMajor": time_major, "diagonalRecurrentTensors": variant.get("diagonal", False)}
            model.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, options("UnidirectionalSequenceLSTM", **common, **own))
        return model

    def test_every_variant_of_a_float_lstm(self):
        for coupled, peepholes, outputs, normalised in itertools.product(
            [False, True], [False, True], [None, 3], [False, True]
        ):
            variant = {"coupled": coupled, "peepholes": peepholes, "outputs": outputs, "normalised": normalised}
            self.compare_twice(self.lstm(sequence(coupled), time_major=coupled, **variant))
        self.compare_twice(self.lstm(floats(BATCH, CHANNELS)))
        self.compare_twice(self.lstm(sequence(True), activation=RELU))
        self.compare_twice(self.lstm(sequence(True), diagonal=True))

    def test_an_lstm_with_quantised_weights(self):
        for variant in ({}, {"coupled": True, "peepholes": True, "outputs": 3}):
            self.compare_twice(self.lstm(sequence(True), step=1 / 100, **variant), tolerance=0.02)

    def test_an_integer_lstm(self):
        for coupled, outputs in ((False, None), (True, None), (False, 3)):
            model = Model()
            weights, hidden, inner = Weights(model, 1 / 100), scales(1 / 128, 5), scales(1 / 128, 0 if outputs else 5)
            inputs = [model.input(codes(BATCH, STEPS, CHANNELS), scales(0.04, -3))]
            inputs += lstm_weights(weights, coupled, outputs=outputs)
            for bias, own_filter, step in [*((12 + gate, 1 + gate, 0.04) for gate in range(4)), (17, 16, 1 / 128)]:
                if inputs[bias] != ABSENT:
                    size = model.graph.tensors[inputs[bias]].shape
                    inputs[bias] = weights.coded(
                        weights.reals(*size), step * weights.scale_of(inputs[own_filter]), np.int32
                    )
            inputs += [
                weights.state([BATCH, outputs or UNITS], "int8", hidden),
                weights.state([BATCH, UNITS], "int16", scales(2**-11)),
            ]
            parameters = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=10)
            model.add("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs + [ABSENT] * 4, parameters, [model.tensor("int8", hidden)])
            model.graph.operators[0].intermediates = [
                *(model.tensor(shape=[0]) for _ in range(4)),
                model.tensor("int8", inner, [0]),
            ]
            self.compare_twice(model, steps=3)

    def test_a_basic_lstm(self):
        model = Model()
        weights = Weights(model)
        x, hidden, cell = (
            model.input(floats(BATCH, size, high=high)) for size, high in ((CHANNELS, 2), (UNITS, 1), (UNITS, 2))
        )
        inputs = [x, hidden, weights.floats(4 * UNITS, CHANNELS + UNITS), weights.floats(4 * UNITS), cell]
        parameters = options("LSTM", fusedActivationFunction=TANH, kernelType=1)
        model.add("LSTM", inputs, parameters, [model.tensor() for _ in range(4)], version=2)
        self.compare(model)

    def test_a_bidirectional_lstm(self):
        for merged, auxiliary in itertools.product([False, True], [None, "input", "filters"]):
            model = Model()
            weights = Weights(model)
            inputs = [model.input(sequence(merged)), *lstm_weights(weights), *lstm_weights(weights, peepholes=True)]
            inputs += [weights.state([BATCH, UNITS]) for _ in range(4)]
            inputs += [model.input(-sequence(merged) / 2) if auxiliary else ABSENT]
            inputs += [weights.floats(UNITS, CHANNELS) if auxiliary == "filters" else ABSENT for _ in range(8)]
            parameters = options(
                "BidirectionalSequenceLSTM", fusedActivationFunction=TANH, mergeOutputs=merged, timeMajor=merged
            )
            model.add("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, parameters, [model.tensor() for _ in range(2 - merged)])
            self.compare_twice(model)

    def test_rnns(self):
        def direction(weights):
            return [
                weights.filter(UNITS, CHANNELS),
                weights.filter(UNITS, UNITS),
                weights.floats(UNITS),
                weights.state([BATCH, UNITS]),
            ]

        for activation, step in ((TANH, None), (RELU6, None), (0, None), (TANH, 1 / 100)):
            for name, table, x, fields in (
                ("RNN", "RNN", floats(BATCH, CHANNELS), {}),
                ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN", sequence(False), {"timeMajor": False}),
                (
                    "BIDIRECTIONAL_SEQUENCE_RNN",
                    "BidirectionalSequenceRNN",
                    sequence(True),
                    {"timeMajor": True, "mergeOutputs": True},
                ),
            ):
                if step and "mergeOutputs" in fields:
                    continue  # LiteRT crashes on it.
                model = Model()
                weights = Weights(model, step)
                inputs = [model.input(x), *direction(weights)]
                if "mergeOutputs" in fields:
                    inputs += [*direction(weights), ABSENT, ABSENT, ABSENT]
                model.add(name, inputs, options(table, fusedActivationFunction=activation, **fields))
                self.compare_twice(model, tolerance=0.05 if step else 2e-5)

    def test_svdf(self):
        rank, memory = 2, 3
        parameters = options("SVDF", rank=rank, fusedActivationFunction=RELU)
        for step in (None, 1 / 100):
            model = Model()
            weights = Weights(model, step)
            inputs = [
                model.input(floats(BATCH, CHANNELS)),
                weights.filter(UNITS * rank, CHANNELS),
                weights.filter(UNITS * rank, memory),
            ]
            model.add(
                "SVDF", [*inputs, weights.floats(UNITS), weights.state([BATCH, UNITS * rank * memory])], parameters
            )
            self.compare_twice(model, tolerance=0.02 if step else 2e-5)

        model = Model()
        weights = Weights(model, 1 / 100)
        inputs = [model.input(codes(BATCH, CHANNELS), scales(0.02, 3)), weights.filter(UNITS * rank, CHANNELS)]
        inputs += [
            weights.coded(weights.reals(UNITS * rank, memory), 1e-3, np.int16),
            weights.coded(weights.reals(UNITS), 1e-6, np.int32),
        ]
        inputs += [weights.state([BATCH, UNITS * rank * memory], "int16", scales(1e-3))]
        model.add("SVDF", inputs, parameters, [model.tensor("int8", scales(0.01, -128))], version=3)
        self.compare_twice(model, steps=1)


class Signals(Comparison):
    def test_real_transforms_and_their_parts(self):
        for shape, lengths in (((3, 1, 16), (1, 16)), ((2, 5, 6), (4, 8)), ((3, 11), (4, 8))):
            for part in ("REAL", "IMAG", "COMPLEX_ABS"):
                model = Model()
                spectrum = model.add(
                    "RFFT2D", [model.input(floats(*shape)), ints(*lengths)], outputs=[model.tensor("complex64")]
                )
                model.add(part, [spectrum], outputs=[model.tensor()])
                self.compare(model)

    def test_spectrogram_and_cepstrum(self):
        for squared in (False, True):
            model = Model()
            attributes = flexbuffers.Dumps({"window_size": 200, "stride": 90, "magnitude_squared": squared})
            spectrogram = model.add("AudioSpectrogram", [model.input(floats(700, 2))], attributes)
            self.compare(model, [floats(470, 1)], tolerance=1e-4)
            limits = {"lower_frequency_limit": 200, "upper_frequency_limit": 3600}
            attributes = flexbuffers.Dumps({**limits, "filterbank_channel_count": 20, "dct_coefficient_count": 9})
            model.add("Mfcc", [spectrogram, ints(8000)], attributes)
            model.graph.outputs = []
            self.compare(model, tolerance=1e-4)


class Volumes(Comparison):
    @staticmethod
    def parameters(padding, strides, dilations=(1, 1, 1)):
        fields = {f"stride{axis}": stride for axis, stride in zip("DHW", strides, strict=True)}
        fields |= {f"dilation{axis}Factor": dilation for axis, dilation in zip("DHW", dilations, strict=True)}
        return options("Conv3D", padding=padding, fusedActivationFunction=RELU6, **fields)

    def test_convolution(self):
        for padding, (strides, dilations) in itertools.product(
            (SAME, VALID), (((1, 1, 1), (2, 1, 2)), ((2, 1, 3), (1, 1, 1)))
        ):
            model = Model()
            inputs = [model.input(floats(2, 6, 5, 7, 3)), floats(3, 2, 3, 3, 4), floats(4)]
            model.add("CONV_3D", inputs, self.parameters(padding, strides, dilations))
            self.compare(model, [floats(1, 7, 4, 8, 3)])

    def test_transposed_convolution(self):
        for padding, strides, size in (
            (SAME, (2, 2, 1), (6, 7, 2)),
            (VALID, (2, 1, 3), (8, 5, 6)),
            (VALID, (4, 2, 1), (11, 8, 4)),
        ):
            model = Model()
            inputs = [ints(2, *size, 4), floats(3, 2, 3, 4, 5), model.input(floats(2, 3, 4, 2, 5)), floats(4)]
            model.add("CONV_3D_TRANSPOSE", inputs, self.parameters(padding, strides), [model.tensor()])
            self.compare(model)

    def test_pooling(self):
        x = floats(2, 4, 6, 4, 3)
        attributes = {"data_format": "NDHWC", "padding": "VALID", "ksize": [1, 2, 3, 2, 1], "strides": [1, 2, 3, 2, 1]}
        for name, reduce in (("MaxPool3D", np.max), ("AveragePool3D", np.mean)):
            model = Model()
            model.add(name, [model.input(x)], flexbuffers.Dumps(attributes))
            assert_same(run_program(model, [x]), [reduce(x.reshape(2, 2, 2, 2, 3, 2, 2, 3), (2, 4, 6))])


class Detection(Comparison):
    def test_ssd_post_processing(self):
        anchors = np.concatenate([floats(40, 2, low=0, high=1), floats(40, 2, low=0.2, high=0.5)], 1)
        for by_class, per_box, threshold in itertools.product([False, True], [1, 2], [0.0, 0.97]):
            attributes = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0, "num_classes": 3}
            attributes |= {"max_detections": 7, "max_classes_per_detection": per_box, "detections_per_class": 4}
            attributes |= {"use_regular_nms": by_class, "nms_score_threshold": threshold, "nms_iou_threshold": 0.3}
            model = Model()
            inputs = [model.input(floats(1, 40, 4)), model.input(floats(1, 40, 4, low=0, high=1)), anchors]
            model.add(
                "TFLite_Detection_PostProcess",
                inputs,
                flexbuffers.Dumps(attributes),
                [model.tensor() for _ in range(4)],
            )
            wanted = self.by_litert(model)
            # LiteRT leaves the unused entries as they were.
            used = int(wanted[3][0]) * (1 if by_class else per_box)
            self.assertGreater(used, 0)
            for table in wanted[:3]:
                table[:, used:] = 0
            assert_same(run_program(model, model.values), wanted)

    def test_a_crop_around_landmarks(self):
        """Each pixel holds its own coordinates, so the crop must show where the transform takes its pixels."""
        image = np.stack(np.meshgrid(np.arange(20), np.arange(16)), -1)[None].astype(np.float32) + 0.5
        landmarks = np.array([[[8, 4, 1], [8, 12, 2], [6, 8, 3], [10, 8, 4]]], np.float32)
        size = {"output_height": 2, "output_width": 4}
        attributes = {"left_rotation_idx": 0, "right_rotation_idx": 1, "target_rotation_radians": 0.0, **size}
        attributes |= {"subset_idxs": [0, 1, 2, 3], "scale_x": 1.0, "scale_y": 2.0}
        centres = np.array([[[x + 0.5, y + 0.5, 7] for y in range(2) for x in range(4)]], np.float32)
        model = Model()
        transform = model.add(
            "Landmarks2TransformMatrix", [model.input(landmarks)], flexbuffers.Dumps(attributes), version=2
        )
        crop = model.add("TransformTensorBilinear", [model.input(image), transform], flexbuffers.Dumps(size), version=2)
        model.graph.outputs = [crop, model.add("TransformLandmarks", [model.input(centres), transform], version=2)]
        # The crop's x runs down the image in steps of 2, and its y leftwards in steps of 4.
        wanted = np.array([[[10 - 4 * y, 5 + 2 * x, 7] for y in range(2) for x in range(4)]], np.float32)
        assert_same(run_program(model, model.values), [wanted[..., :2].reshape(1, 2, 4, 2), wanted])
