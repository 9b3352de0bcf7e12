"""`lemmata work`: runs copies of an agent program on leaf after leaf."""
