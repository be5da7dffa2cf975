"""The one permutation engine. A test supplies a statistic; everything else is here."""
