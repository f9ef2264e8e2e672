"""What training leaves: a `Model`, and the `Run` that scored it."""
