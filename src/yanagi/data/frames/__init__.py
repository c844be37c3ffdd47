"""Tables and columns of any library, brought to one form and back."""
