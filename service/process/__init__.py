"""Starting, warming up and stopping a server process."""
