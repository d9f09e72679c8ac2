"""Lists the names of element types, and the other ways in which people spell them."""

import re

_ALIASES = {
    "float32": ("float", "fp32", "f32", "single"),
    "float64": ("double", "fp64", "f64"),
    "float16": ("half", "fp16", "f16"),
    "bfloat16": ("bf16",),
    "int8": ("i8",),
    "int16": ("i16",),
    "int32": ("i32",),
    "int64": ("i64", "long"),
    "uint8": ("u8",),
    "uint16": ("u16",),
    "uint32": ("u32",),
    "uint64": ("u64",),
    "bool": ("boolean",),
    "string": ("str",),
    "complex64": (),
    "complex128": (),
    "float8_e4m3fn": ("e4m3fn",),
    "float8_e4m3fnuz": (),
    "float8_e5m2": ("e5m2",),
    "float8_e5m2fnuz": (),
    "float8_e8m0fnu": ("float8e8m0",),
    "float4_e2m1fn": ("float4e2m1",),
    "float6_e2m3fn": ("float6e2m3",),
    "float6_e3m2fn": ("float6e3m2",),
    "int4": ("i4",),
    "uint4": ("u4",),
    "int2": (),
    "uint2": (),
}
DTYPES = list(_ALIASES)
_BY_SPELLING = {
    spelling.replace("_", ""): name for name, aliases in _ALIASES.items() for spelling in (name, *aliases)
}


def dtype_name(text: str) -> str | None:
    """Return the proper name of an element type, such as `float32` for `FP32`, or None if the text names
    none.
    """
    bare = re.sub(r"^(np|numpy|torch|ml_dtypes|tensorproto)\.|[_\s]", "", text.strip().lower())
    return _BY_SPELLING.get(bare)
