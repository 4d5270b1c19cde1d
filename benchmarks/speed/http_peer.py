"""The peer: an in-memory FastAPI service, with numpy window statistics and a river learner.

It has the product's routes, so one load measures both. The variable PEER names the learner.
"""

import os
from collections import defaultdict

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from river.forest import AMFClassifier, ARFClassifier
from river.naive_bayes import GaussianNB

LEARNERS = {"amf": lambda: AMFClassifier(seed=1), "arf": lambda: ARFClassifier(seed=1), "gnb": GaussianNB}
WINDOW = 1.0

app = FastAPI()
learners = defaultdict(lambda: LEARNERS[os.environ["PEER"]]())
buffers, windows, window_ends = defaultdict(dict), defaultdict(list), {}


class Columns(BaseModel):
    t: list[float]
    v: list[float]


class Samples(BaseModel):
    sensors: dict[str, Columns]
    complete_until: float


class Range(BaseModel):
    start: float
    end: float
    label: str


class Row(BaseModel):
    x: dict[str, float]
    y: str | None = None


def close_window(held, end):
    features = {}
    for sensor, (times, values) in held.items():
        count = times.searchsorted(end)
        window, held[sensor] = values[:count], (times[count:], values[count:])
        features |= {
            f"{sensor} low": float(window.min()),
            f"{sensor} high": float(window.max()),
            f"{sensor} mean": float(window.mean()),
            f"{sensor} deviation": float(window.std()),
        }
    return features


@app.post("/v1/models/{model}/streams/{stream}/samples")
async def post_samples(model: str, stream: str, body: Samples):
    held = buffers[model, stream]
    for sensor, columns in body.sensors.items():
        times, values = held.get(sensor, ((), ()))
        held[sensor] = np.concatenate([times, columns.t]), np.concatenate([values, columns.v])
    end = window_ends.get((model, stream)) or float(min(times[0] for times, _ in held.values())) + WINDOW
    predictions = []
    while end <= body.complete_until:
        features = close_window(held, end)
        windows[model, stream].append((end, features))
        predictions.append({"end": end, "label": learners[model].predict_one(features)})
        end += WINDOW
    window_ends[model, stream] = end
    return {"predictions": predictions}


@app.post("/v1/models/{model}/learn")
async def learn(model: str, row: Row):
    learners[model].learn_one(row.x, row.y)


@app.post("/v1/models/{model}/predict")
async def predict(model: str, row: Row):
    return {"label": learners[model].predict_one(row.x)}


@app.post("/v1/models/{model}/streams/{stream}/labels")
async def post_label(model: str, stream: str, labelled: Range):
    for end, features in windows[model, stream]:
        if labelled.start + WINDOW <= end <= labelled.end:
            learners[model].learn_one(features, labelled.label)


@app.put("/v1/models/{model}")
@app.get("/v1/models/{model}")
async def summary(model: str):
    return {}
