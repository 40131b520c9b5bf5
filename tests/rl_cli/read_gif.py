"""For each GIF, prints how many frames Pillow finds, and how many of them differ."""

import sys

from PIL import Image, ImageSequence

for file in sys.argv[1:]:
    frames = [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(Image.open(file))]
    print(len(frames), len(set(frames)))
