"""How people spell numbers, dates, booleans and missing values."""
