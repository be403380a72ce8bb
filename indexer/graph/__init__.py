"""Who defines, calls and imports what, worked out on request from the outlines on the file points."""
