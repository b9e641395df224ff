"""Speech recognition: the front end as a whole, its training, and a recogniser that uses its variances."""
