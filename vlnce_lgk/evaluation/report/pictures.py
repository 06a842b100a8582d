"""What the page loads for a drawn episode. It is a script, as a page opened from disk may not fetch."""

import base64
import io
import json
from dataclasses import asdict
from pathlib import Path

from PIL import Image

from vlnce_lgk.evaluation.report.course import Course
from vlnce_lgk.evaluation.report.page import pictures_file
from vlnce_lgk.evaluation.report.scenery import Scenery
from vlnce_lgk.evaluation.report.steps import steps_of
from vlnce_lgk.files import atomic


def write_pictures(folder: Path, course: Course, scenery: Scenery | None) -> None:
    """Without `scenery` there are no images, but the decisions can still be stepped through."""
    steps = []
    for step in steps_of(course):
        steps.append(shown := asdict(step) | {"walked": course.positions[: step.action + 1]})
        if scenery:
            shown["panorama"] = _inline(scenery.panorama(step.pose))
            for candidate in shown["candidates"]:
                candidate["at"] = scenery.in_panorama(step.pose, candidate["position"])
    content = {
        "id": course.id,
        "steps": steps,
        "tokens": course.notes.get("tokens", []),
        "plans": {each: _inline(scenery.plan(each, course.bounds())) for each in course.storeys}
        if scenery
        else {},
    }
    with atomic(pictures_file(folder, course)) as partial:
        partial.write_text(
            f"receive({json.dumps(content, default=lambda array: array.round(3).tolist())});\n"
        )


def _inline(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
