"""An always-on terminal scene of what your coding agents are doing."""

__version__ = "0.1.0"
