"""Trains the shapes classifier on generated pictures, and writes it with its samples beside this script."""

import math
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from tflite_micro.python.tflite_micro import runtime

HERE = Path(__file__).parent
SEED = 1
SIDE = 32
OVERSAMPLING = 4
LABELS = ["circle", "square", "triangle", "cross"]
TRAINING_PICTURES, CALIBRATION_PICTURES, HELD_OUT_PICTURES = 12_000, 400, 2_000
EPOCHS, BATCH = 8, 32

# The corners of each outline as (angle, radius) pairs, on a unit circle.
OUTLINES = {
    "circle": [(corner * math.tau / 48, 0.9) for corner in range(48)],
    "square": [(corner * math.tau / 4, 1.0) for corner in range(4)],
    "triangle": [(corner * math.tau / 3, 1.0) for corner in range(3)],
    "cross": [
        (arm * math.tau / 4 + math.atan2(y, x), math.hypot(x, y))
        for arm in range(4)
        for x, y in [(0.96, -0.28), (0.96, 0.28), (0.28, 0.28)]
    ],
}


def draw(label: str, rng: np.random.Generator) -> NDArray[np.uint8]:
    """A light shape on a dark ground, with random size, place, rotation, brightness and noise."""
    radius, rotation = rng.uniform(8, 14), rng.uniform(0, math.tau)
    x, y = rng.uniform(radius, SIDE - radius, 2)
    corners = [
        (x + radius * reach * math.cos(rotation + angle), y + radius * reach * math.sin(rotation + angle))
        for angle, reach in OUTLINES[label]
    ]
    canvas = Image.new("L", (SIDE * OVERSAMPLING, SIDE * OVERSAMPLING), int(rng.integers(0, 90)))
    ImageDraw.Draw(canvas).polygon((np.ravel(corners) * OVERSAMPLING).tolist(), fill=int(rng.integers(160, 256)))
    noisy = np.asarray(canvas.reduce(OVERSAMPLING)) + rng.normal(0, rng.uniform(0, 20), (SIDE, SIDE))
    return np.asarray(noisy.round().clip(0, 255), np.uint8)


def generate(count: int, rng: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Pictures of shape (count, SIDE, SIDE, 1), cycling through the labels, and their classes."""
    classes = np.arange(count, dtype=np.int64) % len(LABELS)
    return np.stack([draw(LABELS[index], rng) for index in classes])[..., np.newaxis], classes


def to_real(pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Maps pixels to 0..1, which quantises to exactly `pixel - 128`."""
    return (pictures / 255).astype(np.float32)


def normalised(features: keras.KerasTensor) -> keras.KerasTensor:
    """Batch normalisation and ReLU, both of which the converter folds into the layer before."""
    return layers.ReLU()(layers.BatchNormalization(momentum=0.9)(features))


def build() -> keras.Model:
    """A small convolutional network with one depthwise-separable residual block."""
    picture = keras.Input((SIDE, SIDE, 1), name="picture")
    x = layers.MaxPool2D()(normalised(layers.Conv2D(8, 3, padding="same", name="stem")(picture)))
    x = normalised(layers.Conv2D(16, 3, strides=2, padding="same", name="shrink")(x))
    branch = normalised(layers.DepthwiseConv2D(3, padding="same", name="depthwise")(x))
    x = layers.Add()([x, normalised(layers.Conv2D(16, 1, name="pointwise")(branch))])
    x = normalised(layers.Conv2D(32, 3, strides=2, padding="same", name="head")(x))
    x = layers.Flatten()(layers.AveragePooling2D(4)(x))
    return keras.Model(picture, layers.Dense(len(LABELS), activation="softmax", name="classes")(x), name="shapes")


def train(model: keras.Model, pictures: NDArray[np.uint8], classes: NDArray[np.int64]) -> None:
    """Fits the model with a learning rate that decays to zero."""
    rate = keras.optimizers.schedules.CosineDecay(0.01, EPOCHS * len(pictures) // BATCH)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(to_real(pictures), classes, batch_size=BATCH, epochs=EPOCHS, verbose=2)


def quantise(model: keras.Model, pictures: NDArray[np.uint8]) -> bytes:
    """The model as a .tflite file: int8 throughout, with a fixed batch of one."""

    def calibration() -> Iterator[list[NDArray[np.float32]]]:
        return ([picture[np.newaxis]] for picture in to_real(pictures))

    single = keras.models.clone_model(model, keras.Input((SIDE, SIDE, 1), batch_size=1, name="picture"))
    single.set_weights(model.get_weights())
    converter = tf.lite.TFLiteConverter.from_keras_model(single)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = calibration
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def run_tflm(flatbuffer: bytes, cases: NDArray[np.int8]) -> NDArray[np.int8]:
    """TensorFlow Lite Micro's output for each case."""
    interpreter = runtime.Interpreter.from_bytes(flatbuffer)
    quantisation = interpreter.get_input_details(0)["quantization_parameters"]
    assert np.allclose(quantisation["scales"], 1 / 255) and quantisation["zero_points"] == -128
    outputs = []
    for case in cases:
        interpreter.set_input(case, 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).copy())
    return np.stack(outputs)


def main() -> None:
    """Trains, quantises, measures and writes everything."""
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.experimental.enable_op_determinism()
    keras.utils.set_random_seed(SEED)
    training_rng, held_out_rng = np.random.default_rng(SEED).spawn(2)

    pictures, classes = generate(TRAINING_PICTURES, training_rng)
    model = build()
    train(model, pictures, classes)
    flatbuffer = quantise(model, pictures[:CALIBRATION_PICTURES])

    pictures, classes = generate(HELD_OUT_PICTURES, held_out_rng)
    inputs = (pictures[:, np.newaxis].astype(np.int16) - 128).astype(np.int8)
    outputs = run_tflm(flatbuffer, inputs)
    correct = np.count_nonzero(outputs[:, 0].argmax(axis=1) == classes)
    print(f"{len(flatbuffer)} bytes; {correct} of {len(classes)} held-out pictures right")

    # A saturated softmax hides arithmetic errors, so the least certain pictures join the samples.
    least_certain = outputs[:, 0].max(axis=1).argsort(kind="stable")[:4]
    cases = [*range(len(LABELS)), *least_certain]
    (HERE / "shapes.tflite").write_bytes(flatbuffer)
    (HERE / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    np.save(HERE / "input0.npy", inputs[cases])
    np.save(HERE / "output0.npy", outputs[cases])
    for label, picture in zip(LABELS, pictures, strict=False):
        Image.fromarray(picture[..., 0]).save(HERE / f"{label}.png")


if __name__ == "__main__":
    main()
