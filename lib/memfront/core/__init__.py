"""What two or more papers need. Internal: nothing here is a public interface."""

__all__: list[str] = []
