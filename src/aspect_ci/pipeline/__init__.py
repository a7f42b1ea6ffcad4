"""Joins the stages. It is the only code that knows more than one of them."""
