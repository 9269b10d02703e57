"""Files and frames into checked columns, outcomes and weights."""
