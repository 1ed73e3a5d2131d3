"""The city: sessions, a time and a size in; terminal cells out. Nothing here knows urwid, files or the clock."""
