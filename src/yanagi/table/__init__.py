"""Files and frames in; a schema, formulas and arrays out."""
