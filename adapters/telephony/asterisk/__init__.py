"""An Asterisk PBX: chan_websocket for media, and ARI for placing and ending calls."""
