"""The HTTP front end. A request passes `gate`, then `shortcut` or FastAPI, then a function in `routes`."""
