"""What a state is and how it may move, whatever its energy. The protocol is `base.Space`."""
