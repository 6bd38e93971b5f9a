"""What a summary call makes, and where it is kept until it is collected."""
