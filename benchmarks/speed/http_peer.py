"""The peer: a plain in-memory FastAPI service, with numpy window statistics and river's AMF."""

import gc
import socket
from collections import defaultdict

import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from river.forest import AMFClassifier

WINDOW = 1.0

app = FastAPI()
forests = defaultdict(lambda: AMFClassifier(seed=1))
buffers = defaultdict(dict)
window_ends = {}


class Columns(BaseModel):
    t: list[float]
    v: list[float]


class Samples(BaseModel):
    sensors: dict[str, Columns]
    complete_until: float


class Row(BaseModel):
    x: dict[str, float]
    y: str | None = None


def answer(model, features):
    probabilities = forests[model].predict_proba_one(features)
    return {"label": max(probabilities, key=probabilities.get, default=None), "probabilities": probabilities}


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
async def post_samples(model: str, stream: str, body: Samples, label: str | None = None):
    held = buffers[model, stream]
    for sensor, columns in body.sensors.items():
        times, values = held.get(sensor, ((), ()))
        held[sensor] = np.concatenate([times, columns.t]), np.concatenate([values, columns.v])
    end = window_ends.get((model, stream)) or min(times[0] for times, _ in held.values()) + WINDOW
    predictions = []
    while end <= body.complete_until:
        features = close_window(held, end)
        predictions.append({"end": float(end), **answer(model, features)})
        if label:
            forests[model].learn_one(features, label)
        end += WINDOW
    window_ends[model, stream] = end
    return {"predictions": predictions}


@app.post("/v1/models/{model}/learn")
async def learn(model: str, row: Row):
    forests[model].learn_one(row.x, row.y)
    return {"learned": 1}


@app.post("/v1/models/{model}/predict")
async def predict(model: str, row: Row):
    return answer(model, row.x)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    gc.freeze()
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])
