"""Publishing what changed, and replaying it to readers that reconnect."""
