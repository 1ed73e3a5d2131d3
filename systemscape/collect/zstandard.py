"""The zstd module, which joined the standard library in 3.14. Most runs need none, so import this late."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["zstd"]
