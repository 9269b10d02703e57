"""An interactive page on the fit. State and logic are here, and `page/` only draws."""
