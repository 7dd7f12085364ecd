"""Problems that a user's Python file defines."""
