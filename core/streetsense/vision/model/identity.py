"""Which encoder made an embedding. Embeddings of different encoders cannot be compared."""

REPOSITORY = "timm/vit_base_patch16_clip_224.openai"
# Pinned, so that a later upload to the hub cannot shift new photos against stored anchors.
REVISION = "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d"
ENCODER = f"hf-hub:{REPOSITORY}"

EMBEDDING_SIZE = 512
# The whole frame is squeezed into a square of this many pixels: a centre crop would drop both footways.
FRAME_SIZE = 224
# The encoder sees the frame as this many patches across and down.
GRID = 14
# A class map is this many pixels across and down, and a saliency map half as many.
MAP_SIZE = 112

# What finds the people and vehicles to blur, and the width and height of the frame that it is shown.
DETECTOR_REPOSITORY = "facebook/detr-resnet-50"
DETECTOR_REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
DETECTOR_SIZE = (768, 576)
