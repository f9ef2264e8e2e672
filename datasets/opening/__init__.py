"""From a path to its bytes or text: encodings, compression and archives."""
