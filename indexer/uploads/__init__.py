"""The indexer's side of uploads. moorings/host/uploader.py is the laptop's."""
