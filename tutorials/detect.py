"""detect.py BUNDLE DEVICE PHOTO...: prints what each holds, with a few frames in flight."""

import collections
import sys
from concurrent.futures import Future

import numpy as np
from PIL import Image

import ferrule

IN_FLIGHT = 3

bundle, device, *photos = sys.argv[1:]
pending: collections.deque[tuple[str, Future[list[ferrule.Detection]]]] = collections.deque()


def report_oldest() -> None:
    photo, future = pending.popleft()
    print(photo, "holds", ", ".join(str(found.label) for found in future.result()))


with ferrule.load(bundle, device) as model:
    for photo in photos:
        frame = np.asarray(Image.open(photo).convert("RGB"))
        pending.append((photo, model.submit_frame(frame, "rgb", min_score=0.7)))
        if len(pending) == IN_FLIGHT:
            report_oldest()
    while pending:
        report_oldest()
