"""The HTTP front end. A request comes over one of `connections`, passes `gate`, and reaches one of `routes`."""
