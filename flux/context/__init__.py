"""What the model is shown, and how much room that takes."""
