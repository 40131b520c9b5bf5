"""Prints what Pillow reads from a trial's media files, and TensorBoard from its events."""

import io
import json
import sys
from pathlib import Path

from PIL import Image, ImageSequence
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def frames_of(data):
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    return [
        {"pixels": list(f.convert("RGB").tobytes()), "ms": f.info.get("duration")} for f in frames
    ]


media = Path(sys.argv[1], "media")
events = EventAccumulator(str(media), size_guidance={"images": 0}).Reload()
files = {f.name: frames_of(f.read_bytes()) for f in media.iterdir() if f.suffix != ".rung"}
shown = {
    tag: [
        [e.step, e.height, e.width, len(frames_of(e.encoded_image_string))]
        for e in events.Images(tag)
    ]
    for tag in events.Tags()["images"]
}
print(json.dumps({"files": files, "shown": shown}))
