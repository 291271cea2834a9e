"""Turns an examined case into a verdict, by the model cascade or offline."""
