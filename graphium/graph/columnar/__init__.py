"""Operations on Arrow and NumPy columns, with a module for each shape of data."""
