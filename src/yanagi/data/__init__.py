"""From any frame to numbers, by a schema that is learned once."""
