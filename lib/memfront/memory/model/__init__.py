"""The torch side: a frozen model that is scored, fitted and asked."""
