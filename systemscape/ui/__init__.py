"""The screens: an urwid application whose frames are diffed as arrays. It knows no native log format."""
