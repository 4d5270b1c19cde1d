"""An export that comes as a request's body: `reading` reads or replays it, and `inward` is its client's way in."""
