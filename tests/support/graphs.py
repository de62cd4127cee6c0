"""Small graphs that between them use every rule for shapes. Each has one output, y."""

import numpy as np
from support.models import make_model


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def ints(*values):
    return np.array(values, np.int64)


def graph(inputs, body, **weights):
    return make_model(f"({inputs}) => (float[] y) {{ {body} }}", **weights)


IMAGE = "float[N,4,13,10] x"
GRAPHS = {
    "convolutions": graph(
        IMAGE,
        """a = Conv<strides=[2,1], pads=[1,0,2,1], dilations=[1,2]>(x, w)
           b = Conv<group=6, auto_pad="SAME_UPPER", strides=[2,2]>(a, d)
           y = ConvTranspose<strides=[2,3], pads=[1,1,0,1], output_padding=[1,0], group=2>(b, t)""",
        w=zeros(6, 4, 3, 3),
        d=zeros(6, 1, 3, 3),
        t=zeros(6, 5, 2, 4),
    ),
    "pools": graph(
        IMAGE,
        """a = MaxPool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)
           b = AveragePool<kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(a)
           g = GlobalAveragePool(x)  y = Mul(b, g)""",
    ),
    "padding as in TensorFlow": graph(
        IMAGE,
        """s = Shape(x)  d = Sub(s, eleven)  c = Clip(d, zero)  m = Mul(c, sides)
           pads = Concat<axis=0>(m, m)  y = Pad(x, pads)""",
        eleven=np.int64(11),
        zero=np.int64(0),
        sides=ints(0, 0, 1, 1),
    ),
    "shape arithmetic": graph(
        IMAGE,
        """s = Shape(x)  n = Gather(s, zero)  u = Unsqueeze(n, first)
           h = Slice(s, two, three)  half = Div(h, two)  f = Cast<to=1>(half)  c = Cast<to=7>(f)
           m = Mod(c, four)  shape = Concat<axis=0>(u, m, rest)  r = Reshape(x, shape)
           y = Transpose<perm=[2,0,1]>(r)""",
        zero=np.int64(0),
        first=ints(0),
        two=ints(2),
        three=ints(3),
        four=ints(4),
        rest=ints(-1),
    ),
    "expand as PyTorch exports it": graph(
        "float[N,1,5] x",
        """s = Shape(want)  ones = ConstantOfShape<value=int64[1] {1}>(s)  minus = Neg(ones)
           open = Equal(want, minus)  shape = Where(open, ones, want)  e = Expand(x, shape)
           y = Tile(e, times)""",
        want=ints(-1, 7, -1),
        times=ints(1, 2, 3),
    ),
    "slices": graph(
        IMAGE,
        """a = Slice(x, starts, ends, axes, steps)  p, q = Split<axis=1>(a, sizes)
           r = Pad(q, pads)  s = Squeeze(p, axis)  t = Flatten<axis=2>(r)
           u = ReduceMean<axes=[0], keepdims=0>(t)  v = ReduceSum(s)  y = Add(u, v)""",
        starts=ints(-2, 1),
        ends=ints(-(2**63), 2**63 - 1),
        axes=ints(-1, 2),
        steps=ints(-3, 5),
        sizes=ints(1, 3),
        pads=ints(0, 0, 1, 2, 0, 1, 3, 0),
        axis=ints(1),
    ),
    "resizing": graph(
        IMAGE,
        """a = Resize(x, , scales)  b = DepthToSpace<blocksize=2>(a)
           y = SpaceToDepth<blocksize=2>(b)""",
        scales=np.array([1, 1, 1.5, 0.75], np.float32),
    ),
    "products": graph(
        "float[N,3,8] x",
        """a = MatMul(x, w)  k = Transpose<perm=[0,2,1]>(a)  s = MatMul(a, k)  p = Softmax(s)
           e = Einsum<equation="bij,bjk->bik">(p, a)  f = Flatten(e)  y = Gemm<transB=1>(f, g)""",
        w=zeros(8, 16),
        g=zeros(5, 48),
    ),
    "tokens": graph(
        "int64[N,6] x",
        """e = Gather(table, x)  r = Range(zero, six, one)  p = Gather(table, r)  a = Add(e, p)
           n = LayerNormalization(a, scale)  o, h, c = LSTM<hidden_size=3>(n, w, u)
           y, i = TopK(o, two)""",
        table=zeros(50, 8),
        scale=zeros(8),
        w=zeros(1, 12, 8),
        u=zeros(1, 12, 3),
        zero=np.int64(0),
        one=np.int64(1),
        six=np.int64(6),
        two=ints(2),
    ),
    "quantized": graph(
        "float[N,64] x",
        """q = QuantizeLinear(x, s, z)  d = DequantizeLinear(q, s, z)  w = DequantizeLinear(b, s, z)
           y = MatMul(d, w)""",
        s=np.float32(0.1),
        z=np.int8(0),
        b=zeros(64, 32, dtype=np.int8),
    ),
}
