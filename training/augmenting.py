"""Random changes that make daytime photos of a few towns stand in for other frames, hours and seasons."""

import cv2
import numpy as np

from training.head_photos import LABEL

Labelled = tuple[np.ndarray, np.ndarray]


def _is(labels: np.ndarray, *names: str) -> np.ndarray:
    """A soft-edged mask of shape (height, width, 1)."""
    return cv2.GaussianBlur(np.isin(labels, [LABEL[name] for name in names]).astype(np.float32), (0, 0), 1)[
        ..., None
    ]


def _clouds(shape: tuple[int, ...], cells: int, random: np.random.Generator) -> np.ndarray:
    coarse = random.standard_normal((2 * cells, cells)).astype(np.float32)
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None]


def reframed(pixels: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> Labelled:
    """A crop from upright to twice as wide as high, a little turned and perhaps mirrored, at 320 by 320."""
    height, width = labels.shape
    shape = np.exp(random.uniform(np.log(0.85), np.log(2.1)))
    zoom = 1 - 0.5 * random.random() ** 1.5
    crop_width = min(width, height * shape) * zoom
    size = np.array([crop_width, crop_width / shape])
    centre = size / 2 + random.random(2) * (np.array([width, height]) - size)
    turn = np.radians(random.normal(0, 2.5))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = rotation * size / 320 * [random.choice([-1, 1]), 1]
    matrix = np.column_stack([linear, centre - linear @ [160, 160]])
    back = cv2.WARP_INVERSE_MAP
    return (
        cv2.warpAffine(
            pixels, matrix, (320, 320), flags=cv2.INTER_CUBIC | back, borderMode=cv2.BORDER_REFLECT
        ),
        cv2.warpAffine(labels, matrix, (320, 320), flags=cv2.INTER_NEAREST | back),
    )


def behind_dashboard(photo: Labelled, dashboard: Labelled, random: np.random.Generator) -> Labelled:
    """Lay another photo's bonnet or dashboard over the foot of this one."""
    pixels, labels = photo
    car, outline = (
        cv2.resize(a, labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for a in dashboard
    )
    if random.random() < 0.5:
        car, outline = car[:, ::-1], outline[:, ::-1]
    cover = _is(outline, "camera_car")
    blended = (pixels * (1 - cover) + car * cover).astype(np.uint8)
    return blended, np.where(cover[..., 0] > 0.5, LABEL["camera_car"], labels).astype(np.uint8)


def _at_night(light: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    sky = _is(labels, "sky", "rough sky")
    lamps = np.exp(0.6 * _clouds(light.shape, 3, random))
    tint = np.array([1, random.uniform(0.65, 1), random.uniform(0.3, 0.9)])
    lit = light ** random.uniform(1.2, 1.8) * lamps * tint * random.uniform(0.3, 0.8)
    night = lit * (1 - sky) + sky * random.uniform(0.01, 0.13) * random.uniform(0.6, 1.2, 3)
    rows, columns = np.indices(labels.shape) / len(labels)
    for _ in range(random.integers(6)):
        distance = np.hypot(rows - random.uniform(0.1, 0.6), columns - random.random())
        night += tint * 1.5 / (1 + (distance[..., None] / random.uniform(0.005, 0.02)) ** 2)
    return night


def _in_snow(light: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    drifts = _clouds(light.shape, 6, random) + 0.4 * _clouds(light.shape, 30, random)
    cover = _is(labels, "sidewalk", "grass") * np.clip(2 * drifts + 2, 0, 1)
    cover += _is(labels, "road", "paving") * np.clip(drifts + random.uniform(-1, 0.5), 0, 0.8)
    snow = (random.uniform(0.6, 0.8) + 0.05 * drifts + 0.2 * light) * [0.95, 0.98, 1.03]
    # Winter trees are brown or grey.
    bare = light.mean(2, keepdims=True) * [1.08, 1, 0.94]
    trees = _is(labels, "tree", "vegetation", "rough vegetation")
    return (light * (1 - trees) + bare * trees) * (1 - cover) + snow * cover


def relit(pixels: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another hour, season, exposure, white balance and camera."""
    light = pixels.astype(np.float32) / 255
    weather = random.random()
    if weather < 0.12:
        light = _at_night(light, labels, random)
    elif weather < 0.22:
        light = _in_snow(light, labels, random)
    else:
        light = light ** np.exp(random.normal(0, 0.3)) * random.uniform(0.65, 1.25)
    grey = light.mean(2, keepdims=True)
    light = (grey + (light - grey) * random.uniform(0.6, 1.4)) * random.normal(1, 0.05, 3)
    haze = 0.25 * random.random() ** 3
    light = (light * (1 - haze) + 0.7 * haze).astype(np.float32)
    if random.random() < 0.25:
        light = cv2.GaussianBlur(light, (0, 0), random.uniform(0.5, 1.3))
    changed = (255 * light.clip(0, 1)).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", changed, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 95))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
