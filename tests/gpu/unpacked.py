"""Looks inside a file's zstd frames, without culprit's own reader."""

import ctypes
import re

zstd = ctypes.CDLL("libzstd.so.1")
for function in (zstd.ZSTD_findFrameCompressedSize, zstd.ZSTD_getFrameContentSize, zstd.ZSTD_decompress):
    function.restype = ctypes.c_ssize_t


def unpacked(path):
    """The file's bytes, and then those of each frame in it."""
    stored = path.read_bytes()
    parts = [stored]
    for magic in re.finditer(rb"\x28\xb5\x2f\xfd", stored):
        rest = stored[magic.start() :]
        length = zstd.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest)))
        size = zstd.ZSTD_getFrameContentSize(rest, ctypes.c_size_t(len(rest)))
        if length > 0 and size > 0:
            contents = ctypes.create_string_buffer(size)
            zstd.ZSTD_decompress(contents, ctypes.c_size_t(size), rest, ctypes.c_size_t(length))
            parts.append(contents.raw)
    return b"".join(parts)
