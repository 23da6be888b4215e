"""From a reply to a mark: find the answer, then compare it with the key."""
