"""Graphs with SAM's inputs and outputs, for which an object is an area of one colour.

The embedding is the picture, with a fourth channel of 1, any more of which is added to the scores.
The four masks are the colour inside a box, the colour left of the point, the whole colour, and a
faint strip.
"""

import re

import numpy as np
from support.models import write_model

SIDE = 64
SCORES = (0.99, 0.5, 0.95, 0.9)
MAP = f"4,{SIDE},{SIDE}"
PLACES = np.float32(np.mgrid[:SIDE, :SIDE][None, ::-1])
CONSTANTS = {
    **{f"i{n}": np.int64([n]) for n in range(5)},
    **{f"f{n}": np.float32(n) for n in (0, 1, 2, 8, 20, 1000)},
    "quarter": np.float32(0.25),
    "hundredth": np.float32(0.01),
    "plane": np.int64([2, 3]),
    "singles": np.int64([-1, 1, 1, 1]),
    "pairs": np.int64([-1, 2, 1, 1]),
    "column": np.int64([-1, 1]),
    "places": PLACES,
    "xs": PLACES[:, :1],
    "strip": np.float32(np.where(PLACES[:, 1:] < 2, 0.5, -0.5)),
    "fourth": np.float32([0, 0, 0, 1]).reshape(1, 4, 1, 1),
}

DECODE = """
    twice = Concat<axis=1>(point_coords, point_coords)
    first = Slice(twice, i0, i1, i1)  a = Reshape(first, pairs)
    second = Slice(twice, i1, i2, i1)  b = Reshape(second, pairs)
    label = Slice(point_labels, i0, i1, i1)  kind = Reshape(label, singles)
    is_box = Equal(kind, f2)  no_box = Not(is_box)
    centre = Mean(a, b)  spot = Where(is_box, centre, a)  cell = Floor(spot)
    equal = Equal(places, cell)  equals = Cast<to=1>(equal)  hit = ReduceMin<axes=[1]>(equals)
    rgb = Slice(image_embeddings, i0, i3, i1)  under = Mul(rgb, hit)  seen = ReduceSum(under, plane)
    is_none = Less(kind, f0)  colour = Where(is_none, f0, seen)
    offset = Sub(rgb, colour)  distance = ReduceSumSquare<axes=[1]>(offset)
    same = Less(distance, quarter)

    after = GreaterOrEqual(places, a)  before = Less(places, b)  between = And(after, before)
    betweens = Cast<to=1>(between)  within = ReduceMin<axes=[1]>(betweens)
    in_box = Greater(within, f0)  allowed = Or(no_box, in_box)  boxed = And(same, allowed)
    x = Slice(cell, i0, i1, i1)  is_left = Less(xs, x)  part = And(same, is_left)
    three = Concat<axis=1>(boxed, part, same)  low = Neg(high)  sure = Where(three, high, low)
    sames = Cast<to=1>(same)  blank = Mul(sames, f0)  faint = Add(blank, strip)
    masks = Concat<axis=1>(sure, faint)

    extra = Slice(image_embeddings, i3, i4, i1)  bonus = ReduceMax<keepdims=0>(extra)
    flat = Flatten(spot)  told = MatMul(flat, telling)  scores = Sum(usual, bonus, told)
"""
FOR_TRACKING = """
    size = ReduceSum(sames, plane)  spare = Sub(size, f20)  presence = Reshape(spare, column)
    pointers = Unsqueeze(scores, i2)
"""
HINTS = f"float[1,1,{SIDE},{SIDE}] mask_input, float[1] has_mask_input"


def write_graph(path, inputs, outputs, body, **own):
    used = set(re.findall(r"\w+", body))
    weights = {name: value for name, value in (CONSTANTS | own).items() if name in used}
    return write_model(path, f"({inputs}) => ({outputs}) {{ {body} }}", **weights)


def write_encoder(sam2=False):
    outputs, body = f"float[N,{MAP}] embedding", "embedding = Pad(pixel_values, margins, f1)"
    if sam2:
        outputs = f"float[N,4,?,?] fine, float[N,4,?,?] middle, {outputs}"
        body += " middle = Concat<axis=3>(embedding, embedding)"
        body += " fine = Concat<axis=3>(middle, embedding)"
    margins = np.int64([0, 0, 0, 0, 0, 1, 0, 0])
    return write_graph(
        "encoder.onnx", f"float[N,3,{SIDE},{SIDE}] pixel_values", outputs, body, margins=margins
    )


def decoder_weights(single=10, telling=(0, 0)):
    """`single` is the first mask's logit. `telling` weighs the point's x and y into the scores."""
    return {
        "high": np.float32([single, 10, 10]).reshape(1, 3, 1, 1),
        "usual": np.float32([SCORES]) - 1,
        "telling": np.float32(telling).reshape(2, 1),
    }


def write_decoder(sam2=False, prompts="B", **options):
    """For `prompts="1"` as Meta exports it, which also gives the masks at the picture's size."""
    inputs = f"float[{prompts},P,2] point_coords, float[{prompts},P] point_labels, {HINTS}"
    inputs = f"float[1,{MAP}] image_embeddings, {inputs}"
    outputs, body = "float[?,4,?,?] masks, float[?,4] scores", DECODE
    if prompts == "1":
        inputs, outputs = f"{inputs}, float[2] orig_im_size", f"float[1,4,?,?] large, {outputs}"
        body += """sides = Cast<to=7>(orig_im_size)  sizes = Concat<axis=0>(i1, i4, sides)
                   large = Resize(masks, , , sizes)"""
    if sam2:
        inputs += f", float[1,4,{SIDE},{2 * SIDE}] feats_1, float[1,4,{SIDE},{3 * SIDE}] feats_0"
        outputs += ", float[?,1] presence, float[?,4,1] pointers"
        body += FOR_TRACKING
    return write_graph("decoder.onnx", inputs, outputs, body, **decoder_weights(**options))


def write_hugging_face_decoder(boxes):
    """It has one more axis, integer labels, boxes apart or not at all, and three masks."""
    inputs = f"float[1,{MAP}] image_embeddings, float[1,B,P,2] input_points"
    inputs += ", int64[1,B,P] input_labels"
    body = "points = Squeeze(input_points, i0)  whole = Squeeze(input_labels, i0)"
    if boxes:
        inputs += ", float[1,C,4] input_boxes"
        body += """
            corners = Reshape(input_boxes, one_prompt)
            point_coords = Concat<axis=1>(corners, points)
            each = ReduceMax<axes=[2], keepdims=0>(corners)
            none = Mul(each, f0)  twos = Add(none, f2)
            labels = Cast<to=1>(whole)  point_labels = Concat<axis=1>(twos, labels)"""
    else:
        body += " point_coords = Identity(points)  point_labels = Cast<to=1>(whole)"
    body += f"""{DECODE}
        last_masks = Slice(masks, i1, i4, i1)  pred_masks = Unsqueeze(last_masks, i0)
        last_scores = Slice(scores, i1, i4, i1)  iou_scores = Unsqueeze(last_scores, i0)"""
    outputs = "float[1,?,3] iou_scores, float[1,?,3,?,?] pred_masks"
    weights = decoder_weights() | {"one_prompt": np.int64([1, -1, 2])}
    return write_graph("decoder.onnx", inputs, outputs, body, **weights)


def write_memory_graphs():
    """A memory is the object's colour, and the latest counts. The ages' sums go into the scores."""
    write_graph(
        "memory_encoder.onnx",
        f"float[1,{MAP}] image, float[1,1,{SIDE},{SIDE}] logits, "
        "float[1] is_prompted, float[1] is_present",
        "float[1,1,4] memory",
        """inside = Greater(logits, f0)  mask = Cast<to=1>(inside)  kept = Mul(image, mask)
           total = ReduceSum(kept, plane)  size = ReduceSum(mask)  count = Max(size, f1)
           colour = Div(total, count)  both = Mul(colour, is_present)
           memory = Reshape(both, shape)""",
        shape=np.int64([1, 1, 4]),
    )
    write_graph(
        "memory_attention.onnx",
        f"float[1,{MAP}] image, float[M,1,4] memories, float[M] memory_ages, "
        "float[K,1] pointers, float[K] pointer_ages",
        f"float[1,{MAP}] recalled",
        """is_first = Equal(memory_ages, f0)  ages = Where(is_first, f8, memory_ages)
           weights = Pow(hundredth, ages)  rows = Flatten(memories)  mixed = MatMul(weights, rows)
           total = Slice(mixed, i3, i4)  mean = Div(mixed, total)  colour = Reshape(mean, shape)
           of_memories = ReduceSum(memory_ages)  thousands = Mul(of_memories, f1000)
           of_pointers = ReduceSum(pointer_ages)  sum = Sum(thousands, of_pointers, f1)
           bonus = Mul(fourth, sum)  offset = Sub(image, colour)  recalled = Add(offset, bonus)""",
        shape=np.int64([1, 4, 1, 1]),
    )
