"""Running protocols: sessions, one party, all parties on one machine, and the cost."""
